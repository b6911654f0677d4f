"""Writes a state's text index. It grows from an earlier one where it can, so that only new documents are indexed."""

import hashlib
import re
import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tantivy

from knotary.errors import UnavailableError
from knotary.model.names import value_column
from knotary.storage.state import table_path
from knotary.storage.store import Store
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.checksums import files_in
from knotary_graph.snapshot.columns import raw_bytes
from knotary_graph.snapshot.index.arrays import Arrays, ArrayWriter
from knotary_graph.snapshot.layout import document_entity
from knotary_graph.snapshot.text import DOCUMENTS, PASSAGES
from knotary_graph.snapshot.text.cutting import Kind, cut
from knotary_graph.snapshot.text.passages import stored_weight
from knotary_graph.snapshot.text.terms import folded, open_index

_COLUMNS = {"document": "I", "start": "I", "end": "I", "first_word": "I", "kind": "B", "entry": "q"}
_ARROW = {"I": pa.uint32(), "B": pa.uint8(), "q": pa.int64()}
_HASH_BYTES = 16
_BATCH_ROWS = 256
_WRITER_BYTES = 128 * 2**20
_WORD = re.compile(r"[^\W_]")


class _Document(NamedTuple):
    """All that a document's passages follow from."""

    id: str
    name: str
    title: str
    format: str
    text: str


def write_text(
    store: Store, state: State, folder: Path, earlier: Iterable[Path], sound: Callable[[Path], bool]
) -> None:
    """Writes the index into a new folder, which stays empty if there are no documents.

    `earlier` are indexes to grow from, best first. One is taken only if this state has every document that it holds:
    what Tantivy deletes stays in its files and in its statistics.
    """
    folder.mkdir()
    described = state.entities[name].nodes if (name := document_entity(state)) else None
    if not (described and described.rows):
        return
    from knotary_graph.snapshot.text.write_places import write_places  # DuckDB is slow to import.

    with pq.ParquetFile(table_path(store, described)) as table:
        hashes = b"".join(_hash(*document)[:_HASH_BYTES] for document in _documents(table))
        known = _grow_from(earlier, sound, _as_hashes(hashes), folder)
        try:
            added = _add(folder, enumerate(_documents(table)), known)
        except ValueError as error:  # All that Tantivy raises, for a full disk too.
            raise UnavailableError(f"The text index could not be written: {error}") from error
        dates = table.read([value_column("date")]).column(0).cast(pa.int64())
    (folder / DOCUMENTS).write_bytes(hashes)
    passages = pa.concat_tables([known, added]).sort_by([(name, "ascending") for name in ("document", "start", "end")])
    with (folder / PASSAGES).open("wb") as file:
        out = ArrayWriter(file)
        _write_passages(out, passages, dates)
        write_places(out, store, state, passages, folder.parent)
        out.finish()


def _documents(table: pq.ParquetFile) -> Iterator[_Document]:
    columns = list(map(value_column, _Document._fields))
    for batch in table.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
        yield from map(_Document, *(batch[column].fill_null("").to_pylist() for column in columns))


def _hash(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode()).digest()  # No stored text holds that character.


def _as_array(kind: pa.DataType, content: object) -> pa.Array:
    buffer = pa.py_buffer(content)
    return pa.Array.from_buffers(kind, buffer.size // kind.byte_width, [None, buffer])


def _as_hashes(content: bytes) -> pa.Array:
    return _as_array(pa.binary(_HASH_BYTES), content)


def _as_table(column: Callable[[str], object]) -> pa.Table:
    return pa.table({name: _as_array(_ARROW[code], column(name)) for name, code in _COLUMNS.items()})


def _grow_from(earlier: Iterable[Path], sound: Callable[[Path], bool], hashes: pa.Array, folder: Path) -> pa.Table:
    """Links Tantivy's files of an earlier index into the folder. Gives its passages, with their documents' new rows.

    Tantivy never writes into a file that exists, so both indexes can share them.
    """
    for index in earlier:
        with suppress(OSError):  # It has no documents, or is being deleted, or this disk has no hard links.
            rows = pc.index_in(_as_hashes((index / DOCUMENTS).read_bytes()), hashes)
            if rows.null_count or not sound(index):
                continue
            passages = _as_table(Arrays(index / PASSAGES).__getitem__)
            for file in files_in(index):
                if file.name not in (DOCUMENTS, PASSAGES):
                    (folder / file.name).hardlink_to(file)
            if sound(index):  # So no file went meanwhile.
                return passages.set_column(0, "document", rows.cast(pa.uint32()).take(passages["document"]))
        shutil.rmtree(folder)
        folder.mkdir()
    return _as_table(lambda _: b"")


def _add(folder: Path, documents: Iterable[tuple[int, _Document]], known: pa.Table) -> pa.Table:
    """Indexes the documents that have no passages yet, and gives theirs."""
    columns = {name: array(code) for name, code in _COLUMNS.items()}
    done, entries = set(known["document"].unique().to_pylist()), set(known["entry"].to_pylist())
    writer = open_index(folder).writer(_WRITER_BYTES, 1)
    for row, document in documents:
        if row in done:
            continue
        heading = _heading(document)
        for start, end, kind in cut(document.text, is_mail=document.format == "eml"):
            # Only what a document says itself goes under its title. So a footer or a quotation is one entry everywhere.
            title = heading if kind == Kind.OWN else ""
            words = " ".join(document.text[start:end].replace(">", " ").split())
            entry = int.from_bytes(_hash(kind.name, title, words)[:8], signed=True)
            # A line with only a rule or a quotation mark on it has no place of its own.
            first_word = found.start() if (found := _WORD.search(document.text, start, end)) else start
            for column, value in zip(columns.values(), (row, start, end, first_word, kind, entry), strict=True):
                column.append(value)
            if entry not in entries:
                entries.add(entry)
                writer.add_document(_entry(entry, kind, title, words))
    writer.commit()
    writer.wait_merging_threads()
    return _as_table(columns.__getitem__)


def _heading(document: _Document) -> str:
    """A document's title, and its file's name if that has words."""
    if document.format == "eml" or document.name == document.title:
        return document.title
    stem = PurePath(document.name).stem
    return document.title if stem.isdigit() else f"{document.title} {stem}"


def _entry(entry: int, kind: Kind, title: str, words: str) -> tantivy.Document:
    made = tantivy.Document()
    made.add_text("words", folded(title))
    made.add_text("words", folded(words))
    made.add_integer("entry", entry)
    made.add_float("weight", stored_weight(kind))
    return made


def _write_passages(out: ArrayWriter, passages: pa.Table, dates: pa.ChunkedArray) -> None:
    """Writes the passages, which are in reading order, and the orders in which they and the documents are looked up."""
    stored = {name: passages[name].combine_chunks() for name in _COLUMNS}
    # Of an entry's copies, the earliest is the original.
    dated = passages.append_column("date", dates.take(passages["document"]))
    by_entry = pc.sort_indices(dated, [("entry", "ascending"), ("date", "ascending")])
    counts = pc.value_counts(passages["document"]).field("counts")
    columns = {name: (code, stored[name]) for name, code in _COLUMNS.items()} | {
        "first": ("I", pc.cumulative_sum(pa.concat_arrays([pa.array([0]), counts]))),
        "by_entry": ("I", by_entry),
        "by_entry/entry": ("q", stored["entry"].take(by_entry)),
        "by_date": ("I", pc.sort_indices(dates)),
        "date_order": ("I", pc.rank(dates.fill_null(-(2**63)), tiebreaker="first")),
    }
    for name, (code, column) in columns.items():
        out.add(name, code, [raw_bytes(column.cast(_ARROW[code]))])
