"""Which columns a source's `drop` names."""

from collections.abc import Sequence

from knotary.formats.json_children import PARENT
from knotary.formats.table_header import column_names
from knotary.model.names import fold


def dropped_path(name: str, columns: Sequence[str], each: str | None) -> str:
    """The dotted path from the outermost row to a dropped field, given the columns of an import with this `each`.

    A name means a field of the outer row or, if that has none, of the rows in the array.
    """
    if name.startswith(PARENT) and each:
        return name.removeprefix(PARENT)
    inner, outer = (any(_is_under(column, path) for column in columns) for path in (name, PARENT + name))
    return f"{each}.{name}" if each and inner and not outer else name


def dropped_positions(drop: Sequence[str], columns: Sequence[str], each: str | None = None) -> set[int]:
    """The positions of the columns that `drop` empties. A name that the header has twice means both."""
    if not drop:
        return set()
    paths = [dropped_path(name, columns, each) for name in drop]
    return {
        position
        for names in (columns, column_names(columns))
        for position, name in enumerate(names)
        if any(_is_under(_path_of(name, each), path) for path in paths)
    }


def _path_of(column: str, each: str | None) -> str:
    if not each:
        return column
    return column.removeprefix(PARENT) if column.startswith(PARENT) else f"{each}.{column}"


def _is_under(column: str, path: str) -> bool:
    return f"{fold(column)}.".startswith(f"{fold(path)}.")
