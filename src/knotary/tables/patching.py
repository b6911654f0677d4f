"""Stores a table that is another with a few rows changed. Only the row groups that change are written anew."""

from collections.abc import Sequence

from knotary.tables.row_groups import Footer, RowGroup
from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Table

# DuckDB fills a row group with twice as many. Smaller ones are written again with the new rows, or they would pile up.
SMALL_GROUP_ROWS = 61_440


def patched(bench: Workbench, table: Table, gone: str, come: str, *, ordered: bool) -> Table:
    """A table without the rows whose `file_row_number` is in `gone`, and with the rows `come`, which have its columns.

    If it is `ordered` by its key, it stays so. Otherwise the rows that come are last.
    """
    footer = Footer(bench.path(table))
    before, changing, after = (_around_keys if ordered else _around_rows)(bench, table, footer.groups, gone, come)

    def rewritten(groups: Sequence[RowGroup]) -> str:
        selects = [
            f"""select * exclude (file_row_number) from (select *, file_row_number from {bench.scan(table)}
                where file_row_number >= {first} and file_row_number < {end})
                anti join {gone} using (file_row_number)"""
            for first, end in _spans(groups)
        ]
        order = f"order by {commas(map(value, table.key))}" if ordered else ""
        return f"from ({' union all by name '.join([f'from {come} where false', *selects, f'from {come}'])}) {order}"

    draft, rows = bench.draft(rewritten(changing))
    if not (before or after):
        return bench.keep(draft, rows, table.properties, table.key)
    middle, whole = Footer(draft), draft.with_suffix(".whole")
    if middle.schema != footer.schema:  # Another release wrote the table.
        return bench.save(rewritten(footer.groups), table.properties, table.key)
    groups = [*before, *middle.groups, *after]
    middle.write_file(whole, groups)
    draft.unlink()
    return bench.keep(whole, sum(group.rows for group in groups), table.properties, table.key)


_Parted = tuple[Sequence[RowGroup], Sequence[RowGroup], Sequence[RowGroup]]


def _around_rows(bench: Workbench, _table: Table, groups: Sequence[RowGroup], gone: str, _come: str) -> _Parted:
    """The groups that stay first, those that are written anew, and those that stay last."""
    starts = f"(select unnest([{commas(str(group.first) for group in groups)}]::bigint[]) as start)"
    losing = bench.rows(f"select distinct start from {gone} asof join {starts} on file_row_number >= start")
    changing = {start for (start,) in losing} | {group.first for group in groups if group.rows < SMALL_GROUP_ROWS}
    return [one for one in groups if one.first not in changing], [one for one in groups if one.first in changing], []


def _around_keys(bench: Workbench, table: Table, groups: Sequence[RowGroup], gone: str, come: str) -> _Parted:
    """As `_around_rows`, where the rows that come must lie between the groups that stay."""
    key = f"row({commas(map(value, table.key))})"
    [(start, end)] = bench.rows(f"""
        select least(count(*) filter ({key} < lowest or lowest is null), (select min(file_row_number) from {gone})),
            greatest(count(*) filter ({key} <= highest), (select max(file_row_number) + 1 from {gone}))
        from {bench.scan(table)}, (select min({key}) as lowest, max({key}) as highest from {come})""")
    before = [group for group in groups if group.first + group.rows <= start]
    after = [group for group in groups if group.first >= end]
    while before and before[-1].rows < SMALL_GROUP_ROWS:
        before.pop()
    while after and after[0].rows < SMALL_GROUP_ROWS:
        after.pop(0)
    return before, groups[len(before) : len(groups) - len(after)], after


def _spans(groups: Sequence[RowGroup]) -> list[tuple[int, int]]:
    """The first row of each run of groups, and the row after it."""
    spans: list[tuple[int, int]] = []
    for group in groups:
        first = spans.pop()[0] if spans and spans[-1][1] == group.first else group.first
        spans.append((first, group.first + group.rows))
    return spans
