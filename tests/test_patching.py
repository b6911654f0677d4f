"""A table that is patched by copying row groups must read as one that was written whole, in DuckDB and in Arrow."""

import pyarrow.parquet as pq
import pytest

from knotary.storage.store import Store
from knotary.tables import patching, workbench
from knotary.tables.workbench import Workbench

ROWS = 16 * 2048


def rows_of(numbers):
    return f"""(select printf('%06d', n) as p_id, n % 3 as p_part, if(n % 5 = 0, {{'record': n}}, null) as o_id,
        [n::varchar] as p_list from {numbers} t(n))"""


@pytest.mark.parametrize("ordered", [True, False])
def test_only_the_groups_that_change_are_written_again(tmp_path, monkeypatch, ordered):
    monkeypatch.setattr(workbench, "_PARQUET", f"{workbench._PARQUET}, row_group_size 2048")
    monkeypatch.setattr(patching, "SMALL_GROUP_ROWS", 1024)
    with Workbench.opened(Store(tmp_path), tmp_path) as bench:
        numbers = list(range(2, 2 * ROWS + 2, 2))
        table = bench.save(f"from {rows_of(f'range(2, {2 * ROWS + 2}, 2)')}", key=["id", "part"])
        nights = [([], [99_001]), ([], [99_003]), ([], [1]), ([5000], []), ([9000], [9001, 9003]), ([0, ROWS], [30_001])]
        written, draft = [], bench.draft
        monkeypatch.setattr(bench, "draft", lambda query: written.append(draft(query)) or written[-1])
        for gone, come in [*nights, (list(range(4000, 9000)), [])]:
            leaving = bench.temporary(f"select unnest({gone}::bigint[]) as file_row_number")
            table = patching.patched(bench, table, leaving, rows_of(f"unnest({come}::bigint[])"), ordered=ordered)
            numbers = [*set(numbers) - {numbers[at] for at in gone}, *come]
            read = pq.read_table(bench.path(table))
            assert read.to_pydict() == bench.arrow(f"from {bench.scan(table)}").to_pydict()
            found = list(map(int, read["p_id"].to_pylist()))
            assert (found if ordered else sorted(found)) == sorted(numbers)
            assert table.rows == len(numbers)
            assert not bench.row(f"from {bench.scan(table)} except from {rows_of('range(100000)')}")
            numbers = found
        assert max(rows for _, rows in written[:4]) < 2 * 2048, written
