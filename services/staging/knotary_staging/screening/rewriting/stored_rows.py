"""The rows of a database or a plug-in. One that goes leaves a row of nulls, which is passed over."""

from pathlib import Path

from knotary.formats.file import File
from knotary_staging.readers.stored_rows import HEAD_LINES, decode_row, encode_row
from knotary_staging.screening.cut import Cut


def rewrite_stored_rows(file: File, cut: Cut, scratch: Path, left: Path) -> None:
    nulls, dropping = [None] * len(cut.layout.names), bool(cut.dropped_positions)
    with file.saved(scratch).open("rb") as rows, left.open("wb") as out:
        for line, row in enumerate(rows, 1):
            changes = line in cut.lines or (dropping and line > HEAD_LINES)
            out.write(encode_row(cut.applied(line, decode_row(row)) or nulls) if changes else row)
