"""Which column of a file feeds which property."""

from collections.abc import Sequence

from knotary.formats.table_header import unnamed_column
from knotary.model.entities import Import
from knotary.model.names import fold, property_name
from knotary_staging.readers.files import File


def match_columns(header: Sequence[str], line: int | None, file: File, rules: Import) -> dict[str, int]:
    """The position of each property's column, for the properties that this file has."""
    names = [property_name(cell) or unnamed_column(position) for position, cell in enumerate(header)]
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(fold(name), []).append(position)

    matched = {}
    for name, known_as in (rules.columns or {name: [name] for name in names}).items():
        found = next((positions[fold(column)] for column in known_as if fold(column) in positions), [])
        if len(found) > 1:
            raise file.error(
                line,
                f"columns {found[0] + 1} and {found[1] + 1} are both called {names[found[0]]!r}, case and spacing"
                " aside. Rename one, or leave both out of the import's `columns`.",
            )
        if found:
            matched[name] = found[0]
    return matched
