"""Edges whose ends are joined nodes. Any row finds its node, and edges that become the same are one."""

from collections.abc import Sequence

from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import Property


def with_values_of_members(bench: Workbench, own: str, members: str, width: int) -> str:
    """A table of the values that nodes join on, with `_own`; and once each, those that only their other rows have."""
    table, same = (
        bench.temporary(f"select *, true as _own from ({own})"),
        commas(["_rank", *(f"v{n}" for n in range(width))]),
    )
    bench.run(f"""insert into {table} by name select {same}, min(_origin) as _origin, false as _own
        from ({members}) anti join {table} using ({same}) group by {same}""")
    return table


def without_repeats(edges: str) -> str:
    """Edges from link rows, less those that repeat another only because their ends were joined.

    `_via` has what a link row calls its ends, and `_values` the rest of it. Equal rows that name the same ends were
    parallel edges before the join, and stay so.
    """
    nth = "row_number() over (partition by _from, _to, _values, _via order by _record, _line)"
    return f"""(with edges as materialized (from {edges})
        from edges where not _joined union all
        select * exclude (_nth) from (select *, {nth} as _nth from edges where _joined)
        qualify row_number() over (partition by _from, _to, _values, _nth order by _via, _record, _line) = 1)"""


def added_up(edges: str, properties: Sequence[Property]) -> str:
    """Edges that extraction found, with one for each pair of ends. Counts add up, and the first place is cited."""
    values = (
        f"sum({value(one.name)})::bigint as {value(one.name)}"
        if one.type == "integer"
        else f"max({value(one.name)}) as {value(one.name)}"
        for one in properties
    )
    first = ["min(_record) as _record", "arg_min(_line, (_record, _line)) as _line"]
    return f"(select _from, _to, {commas([*first, *values])} from {edges} group by _from, _to)"
