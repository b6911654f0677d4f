"""Stores a table that is another with a few rows changed. Whatever stays as it was is copied as bytes.

A row group that gains or loses rows is written anew. In one whose rows are only replaced, the columns that differ are.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knotary.tables.arrow_writing import GROUP_ROWS, THREADS, parquet_writer
from knotary.tables.row_groups import Footer, RowGroup
from knotary.tables.sql import commas, identifier, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Table

# Smaller row groups are written again with the added rows, or they would pile up.
SMALL_GROUP_ROWS = GROUP_ROWS // 2


def patched(bench: Workbench, table: Table, old: str, new: str, *, ordered: bool) -> Table:
    """A table without the rows `old`, and with the rows `new`.

    Both have its columns and `file_row_number`. A new row has that of the old one with its key, or else null. If the
    table is `ordered` by its key, it stays so.
    """
    patch = _Patch(bench, table, old, new, ordered=ordered)
    before, changing, after = patch.parted()
    if 2 * sum(len(group.rows) for group in changing) < table.rows:
        with suppress(_UnfitError):
            patch.replace_in([*before, *after])
            written = _groups_of(bench, bench.path(table), patch.rewritten(changing))
            return _stored(bench, table, patch.footer, [*before, *written, *after])
    return bench.save(patch.rewritten(patch.footer.groups), table.properties, table.key)


def replaced(bench: Workbench, table: Table, old: str, new: str) -> Table | None:
    """A table in which each of the rows `new` has the place of the `old` one with its `file_row_number`.

    None if that takes another schema.
    """
    patch = _Patch(bench, table, old, new, ordered=False)
    with suppress(_UnfitError):
        patch.replace_in(patch.footer.groups)
        return _stored(bench, table, patch.footer, patch.footer.groups)
    return None


def appended(bench: Workbench, table: Table, rows: str) -> Table:
    """A table with the rows of a query after its own."""
    footer, own = Footer(path := bench.path(table)), bench.scan(table)
    if staying := list(dropwhile(_is_small, reversed(footer.groups)))[::-1]:
        with suppress(_UnfitError):
            last = f"from {own} where file_row_number >= {staying[-1].rows.stop} union all ({rows})"
            return _stored(bench, table, footer, [*staying, *_groups_of(bench, path, last)])
    return bench.save(f"from {own} union all ({rows})", table.properties, table.key)


class _UnfitError(Exception):
    """New chunks cannot be written as the table's schema describes them."""


class _Patch:
    def __init__(self, bench: Workbench, table: Table, old: str, new: str, *, ordered: bool) -> None:
        self._bench, self._old, self._new, self._ordered = bench, old, new, ordered
        self._path, self._rows, self._key = bench.path(table), bench.scan(table), commas(map(value, table.key))
        self._removed = f"(select file_row_number from {old} anti join {new} using (file_row_number))"
        self.footer = Footer(self._path)

    def parted(self) -> tuple[Sequence[RowGroup], Sequence[RowGroup], Sequence[RowGroup]]:
        """The groups that stay first, those that are written anew with the added rows, and those that stay last."""
        groups = self.footer.groups
        if not self._ordered:
            changing = self._holding(self._removed) | {one.rows for one in groups if _is_small(one)}
            return [g for g in groups if g.rows not in changing], [g for g in groups if g.rows in changing], []
        key, removed = f"row({self._key})", self._removed
        [(start, end)] = self._bench.rows(f"""
            select least(count(*) filter ({key} < low or low is null), (select min(file_row_number) from {removed})),
                greatest(count(*) filter ({key} < high), (select max(file_row_number) + 1 from {removed}))
            from {self._rows},
                (select min({key}) as low, max({key}) as high from {self._new} where file_row_number is null)""")
        before = [group for group in groups if group.rows.stop <= start]
        after = [group for group in groups[len(before) :] if group.rows.start >= end]
        while before and _is_small(before[-1]):
            before.pop()
        while after and _is_small(after[0]):
            after.pop(0)
        return before, groups[len(before) : len(groups) - len(after)], after

    def rewritten(self, groups: Sequence[RowGroup]) -> str:
        """A query for the rows of some groups as they are to be, and the added rows."""
        selects = [f"from {self._new} where file_row_number is null"]
        for span in reversed(_spans(groups)):
            staying = f"select *, file_row_number from {self._rows} where {_within(span)}"
            selects[:0] = [
                f"from ({staying}) anti join {self._old} using (file_row_number)",
                f"from {self._new} where {_within(span)}",
            ]
        order = f"order by {self._key}" if self._ordered else ""
        return f"select * exclude (file_row_number) from ({' union all by name '.join(selects)}) {order}"

    def replace_in(self, groups: Sequence[RowGroup]) -> None:
        """Gives some groups new chunks, with their replaced rows."""
        holding = self._holding(self._new)
        if not (groups := [group for group in groups if group.rows in holding]):
            return
        if not (columns := self._differing(pq.read_schema(self._path).names)):
            return
        numbers = {group.rows: number for number, group in enumerate(self.footer.groups)}
        new = self._bench.arrow(f"""select {commas(map(identifier, columns))}, file_row_number
            from {self._new} where file_row_number is not null order by file_row_number""")

        def write(thread: int) -> None:
            own, path = groups[thread::THREADS], self._bench.folder / f"patched-columns-{thread}.parquet"
            with pq.ParquetFile(self._path) as file:
                parts = (
                    self._replaced(file.read_row_group(numbers[one.rows], columns, use_threads=False), one.rows, new)
                    for one in own
                )
                for group, written in zip(own, _fitted(path, self._path, columns, parts), strict=True):
                    group.chunks.update(written.chunks)

        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(write, range(min(THREADS, len(groups)))))

    def _replaced(self, rows: pa.Table, span: range, new: pa.Table) -> pa.Table:
        self._bench.check_cancelled()
        start, stop = pc.search_sorted(new["file_row_number"], pa.array([span.start, span.stop])).to_pylist()
        new = new[start:stop].combine_chunks()
        from_new = pc.inverse_permutation(pc.subtract(new["file_row_number"], span.start), max_index=len(span))
        picks = pc.coalesce(pc.add(from_new[: len(span)], len(span)), pa.arange(0, len(span)))
        return pa.concat_tables([rows, new.select(rows.column_names).cast(rows.schema)]).take(picks)

    def _differing(self, columns: Sequence[str]) -> list[str]:
        differs = (f"bool_or(old.{name} is distinct from new.{name})" for name in map(identifier, columns))
        [flags] = self._bench.rows(
            f"select {commas(differs)} from {self._old} old join {self._new} new using (file_row_number)"
        )
        return [name for name, flag in zip(columns, flags, strict=True) if flag]

    def _holding(self, rows: str) -> set[range]:
        """The rows of each group that has one of some rows."""
        spans = {group.rows.start: group.rows for group in self.footer.groups}
        starts = f"(select unnest([{commas(map(str, spans))}]::bigint[]) as start)"
        found = self._bench.rows(f"select distinct start from {rows} asof join {starts} on file_row_number >= start")
        return {spans[start] for (start,) in found}


def _stored(bench: Workbench, table: Table, footer: Footer, groups: Sequence[RowGroup]) -> Table:
    footer.write_file(draft := bench.folder / "patched.parquet", groups)
    return bench.keep(draft, sum(len(group.rows) for group in groups), table.properties, table.key)


def _groups_of(bench: Workbench, model: Path, query: str) -> list[RowGroup]:
    """Writes a query's rows as groups that can join those of the file `model`."""
    draft, _ = bench.draft(query)
    with pq.ParquetFile(draft) as file:
        parts = (file.read_row_group(number, use_threads=False) for number in range(file.num_row_groups))
        written = _fitted(bench.folder / "patched-rows.parquet", model, file.schema_arrow.names, parts)
    draft.unlink()
    return written


def _fitted(path: Path, model: Path, columns: Sequence[str], parts: Iterable[pa.Table]) -> list[RowGroup]:
    """Writes a row group of each part, with the schema that the file `model` has for its columns.

    Arrow does that, since DuckDB declares a column as never null whenever it can tell so from the query.
    """
    schema = pa.schema(map(pq.read_schema(model).field, columns))
    try:
        with parquet_writer(path, schema) as out:
            for part in parts:
                out.write_table(part.cast(schema), row_group_size=len(part))
    except (ValueError, pa.ArrowException):  # Such a column has its first null.
        raise _UnfitError from None
    if not _encodings(path) <= _encodings(model):
        raise _UnfitError
    return Footer(path).groups


def _encodings(path: Path) -> set[tuple[object, ...]]:
    """All that a reader goes by to decode the chunks of each column."""
    return {
        (one.path, one.physical_type, one.length, one.max_definition_level, one.max_repetition_level)
        for one in pq.read_metadata(path).schema
    }


def _is_small(group: RowGroup) -> bool:
    return len(group.rows) < SMALL_GROUP_ROWS


def _within(span: range) -> str:
    return f"file_row_number >= {span.start} and file_row_number < {span.stop}"


def _spans(groups: Sequence[RowGroup]) -> list[range]:
    """The rows of each run of groups."""
    spans: list[range] = []
    for group in groups:
        start = spans.pop().start if spans and spans[-1].stop == group.rows.start else group.rows.start
        spans.append(range(start, group.rows.stop))
    return spans
