"""The typed encoding of a database's rows in the ledger, as docs/sources.md defines it. It is kept for ever."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knotary.formats.file import File
from knotary.formats.layout import Block, Layout, Opened, Wanted, require_key
from knotary.formats.native import marked
from knotary.formats.table_header import MAX_ROW_BYTES
from knotary.types import type_named
from knotary_staging.readers.stand_ins import StandIns

_FIRST_LINE = b"knotary-rows 1\n"
HEAD_LINES = 3
_NULL = "%"
_ESCAPES = {"%": "%25", "\t": "%09", "\n": "%0A", "\r": "%0D", "\0": "%00", "\ufeff": "%EF%BB%BF"}
_TRANSLATION = str.maketrans(_ESCAPES)


def encode_head(names: Sequence[str], types: Sequence[str]) -> bytes:
    rows = encode_rows([pa.array(pair, pa.string()) for pair in zip(names, types, strict=True)])
    return _FIRST_LINE + "".join(f"{row}\n" for row in rows.to_pylist()).encode()


def encode_rows(columns: Sequence[pa.Array]) -> pa.Array:
    """One text for each row, without its line end."""
    return pc.binary_join_element_wise(*(pc.fill_null(_escaped(column), _NULL) for column in columns), "\t")


def encode_row(cells: Sequence[str | None]) -> bytes:
    """One row with its line end."""
    return "\t".join(_NULL if cell is None else cell.translate(_TRANSLATION) for cell in cells).encode() + b"\n"


def decode_row(line: bytes) -> list[str | None]:
    return [None if cell == _NULL else unquote(cell) for cell in line.decode().removesuffix("\n").split("\t")]


def open_stored_rows(path: Path, file: File, wanted: Wanted, nulls: Collection[str] = ()) -> Opened:
    with file.saved(path).open("rb") as stored:
        if stored.readline() != _FIRST_LINE:
            raise file.error(1, "these rows were stored by a later release of Knotary.")
        names, types = (_unescaped(pa.array(stored.readline()[:-1].decode().split("\t"))).to_pylist() for _ in "12")
        start = stored.tell()
    require_key(names, None, file, wanted)
    stand_ins = StandIns(path, types, nulls, _batches(path, start, len(names)))

    def read(_positions: Collection[int]) -> Iterator[Block]:
        line = HEAD_LINES + 1
        for batch in _batches(path, start, len(names)):
            columns = stand_ins.replaced(batch.columns)
            yield Block(pa.arange(line, line + len(batch)), dict(enumerate(map(_cells, columns, types))))
            line += len(batch)

    own_types = {at: kind for at, kind in enumerate(types) if kind}
    return Opened(Layout("rows", names, types=own_types, note=stand_ins.note(names)), read)


def _batches(path: Path, start: int, width: int) -> Iterator[pa.RecordBatch]:
    labels = [str(position) for position in range(width)]
    if size := path.stat().st_size - start:
        with pa.OSFile(str(path)) as text:
            yield from csv.open_csv(
                text.get_stream(start, size),
                csv.ReadOptions(column_names=labels, block_size=min(size, MAX_ROW_BYTES) + 1),
                csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(labels, pa.string()), null_values=[_NULL], strings_can_be_null=True
                ),
            )


def _cells(column: pa.Array, kind: str) -> pa.Array:
    column = pc.utf8_trim_whitespace(_unescaped(column))
    # SQLite lets a column hold text whatever its type. What is not spelt as its type is read as someone wrote it.
    spelling = kind and type_named(kind).database_spelling
    return pc.if_else(pc.match_substring_regex(column, spelling), marked(column), column) if spelling else column


def _escaped(column: pa.Array) -> pa.Array:
    held = bytes(column.buffers()[2] or b"")
    for character, escape in _ESCAPES.items():
        if character.encode() in held:
            column = pc.replace_substring(column, character, escape)
    return column


def _unescaped(column: pa.Array) -> pa.Array:
    if pc.match_substring(column, "%").true_count:
        for character, escape in reversed(_ESCAPES.items()):
            column = pc.replace_substring(column, escape, character)
    return column
