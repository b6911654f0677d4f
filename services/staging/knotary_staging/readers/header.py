"""Refuses a file whose header lacks the key."""

from collections.abc import Sequence

from knotary.errors import listed, quoted, suggest
from knotary.formats.table_header import Row
from knotary_staging.readers.files import File
from knotary_staging.readers.layout import Wanted


def checked_header(row: Row | None, file: File, wanted: Wanted, advice: str) -> Row:
    if row is None:
        raise file.error(None, "it has no header row. An export that failed may have left it empty.")
    require_key(row.cells, row.line, file, wanted, f", or set {file.option('header')}{advice}")
    return row


def require_key(names: Sequence[str], line: int | None, file: File, wanted: Wanted, advice: str = "") -> None:
    if lacking := wanted.lacking(names):
        shown = [name.strip() for name in names if name.strip()]
        nearest = suggest(lacking[0], shown)
        raise file.error(
            line,
            f"it lacks the key column {lacking[0]!r}. It has {listed(quoted(name, 40) for name in shown) or 'none'}."
            f"{nearest if 'Did you mean' in nearest else ''} Check the entity's `key` or `columns` in knotary.yaml"
            f"{advice}.",
        )
