"""A table that is patched by copying bytes must read as one that was written whole, in DuckDB and in Arrow."""

import pyarrow.parquet as pq
import pytest

from knotary.storage.store import Store
from knotary.tables import patching, workbench
from knotary.tables.workbench import Workbench

GROUP = 2048
ROWS = """select printf('%06d', n) as p_id, n % 3 as p_part, if((n + v) % 5 = 0, {{'record': v}}, null) as o_id,
    if(n % 7 = 0, null, [v::varchar]) as p_list, (n + v / 4)::decimal({digits}, 2) as p_sum, 'v' || v as p_text,
    (n + v) % 2 = 0 as p_even, date '2026-01-01' + v::int as p_day, make_timestamp(v) as p_time, v / 3 as p_third,
    nullif(v, 5) as p_mostly from ({source})"""
# Each has the numbers that go, those that come, and those whose values change.
NIGHTS = [
    ([], [99_001], []),
    ([], [1], [20_000]),
    ([], [], [2, 4096, 4098, 50_000, 99_001]),
    ([10_000], [], [10_002, 60_000]),
    ([2], [3001], [44, 64_000]),
    (list(range(8000, 18_000, 2)), [], []),
]


@pytest.mark.parametrize(("ordered", "digits"), [(True, 12), (False, 12), (True, 30)])
def test_only_the_parts_that_change_are_written_again(tmp_path, monkeypatch, ordered, digits):
    monkeypatch.setattr(workbench, "_PARQUET", f"{workbench._PARQUET}, row_group_size {GROUP}")
    monkeypatch.setattr(patching, "SMALL_GROUP_ROWS", GROUP // 2)
    with Workbench.opened(Store(tmp_path), tmp_path) as bench:

        def rows(source):
            return f"({ROWS.format(source=source, digits=digits)})"

        first = f"select range as n, 0::bigint as v from range(2, {32 * GROUP + 2}, 2)"
        expected = bench.temporary(rows(first))
        table = bench.save(f"from {expected}", key=["id", "part"])
        assert not pq.read_schema(bench.path(table)).field("p_mostly").nullable  # Until the fifth night.
        written, draft = [], bench.draft
        monkeypatch.setattr(bench, "draft", lambda query: written.append(draft(query)) or written[-1])
        for night, (gone, come, changed) in enumerate(NIGHTS, 1):
            old = bench.temporary(f"""select *, file_row_number from {bench.scan(table)}
                where p_id::int in (select unnest({gone + changed}::int[]))""")
            fresh = rows(f"select unnest({come + changed}::bigint[]) as n, {night}::bigint as v")
            new = bench.temporary(f"from {fresh} left join (select p_id, file_row_number from {old}) using (p_id)")
            table = patching.patched(bench, table, old, new, ordered=ordered)

            expected = bench.temporary(f"from {expected} anti join {old} using (p_id) union all from {fresh}")
            wanted = bench.arrow(f"from {expected} order by p_id")
            for read in pq.read_table(bench.path(table)), bench.arrow(f"from {bench.scan(table)}"):
                assert (read if ordered else read.sort_by("p_id")).cast(wanted.schema).equals(wanted)
            assert table.rows == len(wanted)
            # A filter goes by the statistics of each chunk.
            assert bench.count(f"{bench.scan(table)} where p_time = make_timestamp({night})") == len(come + changed)
        assert digits > 18 or max(count for _, count in written[:4]) < 2 * GROUP


def test_appended_rows_come_last_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(workbench, "_PARQUET", f"{workbench._PARQUET}, row_group_size {GROUP}")
    monkeypatch.setattr(patching, "SMALL_GROUP_ROWS", GROUP // 2)
    with Workbench.opened(Store(tmp_path), tmp_path) as bench:

        def rows(start, stop):
            source = f"select range as n, 0::bigint as v from range({start}, {stop})"
            return f"from ({ROWS.format(source=source, digits=12)}) order by p_id"

        table, written, draft = bench.save(rows(0, 10)), [], bench.draft
        monkeypatch.setattr(bench, "draft", lambda query: written.append(draft(query)) or written[-1])
        for count in (5 * GROUP + 7, 5 * GROUP + 9, 8 * GROUP, 8 * GROUP + 1):
            table = patching.appended(bench, table, rows(table.rows, count))
            wanted = bench.arrow(rows(0, count))
            for read in pq.read_table(bench.path(table)), bench.arrow(f"from {bench.scan(table)}"):
                assert read.cast(wanted.schema).equals(wanted)
            assert table.rows == count
        assert written[-1][1] < GROUP
