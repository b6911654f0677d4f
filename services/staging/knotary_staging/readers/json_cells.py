"""JSON and JSON Lines as Arrow columns of text."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import listed
from knotary.formats.file import File
from knotary.formats.json_children import child_items
from knotary.formats.json_columns import JsonCells, JsonColumns
from knotary.formats.json_items import Document, Item, line_items
from knotary.formats.layout import BadRow, Block, Opened, Wanted
from knotary.formats.native import marked, plain_numbers
from knotary.formats.text import Text
from knotary.model.sources import Source


def open_json(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    document = Document(Text(path, file, source), file, source.keyed_by, () if wanted.each else wanted.required)

    def advice() -> str:
        outline = document.outline()
        if outline.keyed and not source.keyed_by:
            place = f", with `at: {at}`" if (at := next(iter(outline.keyed))) else ""
            return f", or, if the names of the objects are the keys, set {file.option('keyed_by')}{place}"
        arrays = listed(outline.arrays)
        return f", or set {file.option('at')} to the array that holds the rows: {arrays}" if arrays else ""

    items = child_items(document.items(source.at), wanted.each, file, partial=False)
    return _opened(JsonColumns(file, wanted), items, advice)


def open_json_lines(path: Path, file: File, source: Source, wanted: Wanted) -> Opened:
    items = child_items(line_items(Text(path, file, source), file), wanted.each, file, partial=source.push)
    return _opened(JsonColumns(file, wanted), items, str)


def _opened(columns: JsonColumns, items: Iterator[Item | BadRow], advice: Callable[[], str]) -> Opened:
    blocks = [
        (pa.array(lines, pa.int64()), {name: _texts(cells) for name, cells in block.items()})
        for lines, block in columns.blocks(items)
    ]
    layout = columns.layout(advice)

    def read(_positions: Collection[int]) -> Iterator[Block | BadRow]:
        while blocks:
            lines, texts = blocks.pop(0)
            absent = pa.nulls(len(lines), pa.string())
            yield Block(lines, {position: texts.get(name, absent) for position, name in enumerate(layout.names)})
        yield from columns.bad

    return Opened(layout, read)


def _texts(cells: JsonCells) -> pa.Array:
    if cells.kind is bool:
        return pa.array(cells.values, pa.bool_()).cast(pa.string())
    texts = pa.array(cells.values, pa.string())
    if cells.kind is bytes:
        return marked(plain_numbers(texts))
    return pc.utf8_trim_whitespace(texts) if cells.kind is str else texts
