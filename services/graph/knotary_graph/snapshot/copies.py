"""The copies of a state's documents as they were parsed, and where today's files hold them."""

import pyarrow as pa

from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.current_files import current_records


def parsed_copies(bench: Workbench, state: State) -> str:
    """Every copy of every document, with its `places`, as a relation. Empty if there are none."""
    batches = [table for table in state.extraction.batches if table.rows]
    return bench.scan(*batches) if batches else ""


def copies_today(bench: Workbench, state: State, condition: str = "true") -> str:
    """The `_record`, `_line` and `member` of some parsed files or messages, and where their bytes are today.

    That is `now_record` and `now_line`: in the same file if it still has them, or else in one that came later, as when
    it was renamed. They are null if there is no such file.
    """
    copies, columns = parsed_copies(bench, state), "_record, _line, member, source, path, copy"
    records = [record for source in state.extraction.reading for record in current_records(state, source)]
    current = bench.append(None, pa.table({"_record": pa.array(records, pa.int64())}))
    held = [copies, *([bench.scan(state.extraction.moved)] if state.extraction.moved.rows else [])]
    today = " union ".join(f"select {columns} from {one} semi join {current} using (_record)" for one in held)
    same = "source, member, copy"
    return f"""(with today as materialized ({today})
        select _record, _line, member, now.record as now_record, now.line as now_line from (
            select was.*, case when _record in (from {current}) then {{record: _record, line: _line}}
                else coalesce(here, if(elsewhere.record > _record, elsewhere, null)) end as now
            from (select distinct {columns} from {copies} where id is not null and {condition}) was
            left join (select {same}, path, min({{record: _record, line: _line}}) as here from today group by all)
                using ({same}, path)
            left join (select {same}, max({{record: _record, line: _line}}) as elsewhere from today group by all)
                using ({same})))"""
