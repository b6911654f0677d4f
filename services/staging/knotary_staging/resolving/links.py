"""The links that rules and merges make between rows.

A link is a row of a temporary table: the ranks `a` and `b` of two rows, the `rule`, the `value` that they share, and
the `_record` and `_line` that say so. A group of rows is linked to its least, so it costs one link for each row.
"""

from collections.abc import Sequence

from knotary.errors import listed, quoted
from knotary.model.identity import Same
from knotary.tables.sql import caseless, commas, literal, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import Property
from knotary_staging.resolving.decisions import Decided

_EXAMPLES = 5


class Links:
    def __init__(self, bench: Workbench, entity: str, decided: Decided) -> None:
        """Starts with the links that merges make."""
        self._bench, self._entity = bench, entity
        self.notes: list[str] = []
        self._split = bench.temporary(f"select unnest({sorted(decided.split)}::bigint[]) as _rank")
        self.table = bench.temporary("""select 0::bigint as a, 0::bigint as b, '' as rule, '' as value,
            0::bigint as _record, 0::bigint as _line where false""")
        if decided.merges:
            merges = commas(f"({a}, {b}, 'merge', null, {record}, 0)" for a, b, record in decided.merges)
            bench.run(f"insert into {self.table} values {merges}")

    def add_equal_values(self, rule: Same, rows: str, by: Sequence[Property]) -> None:
        """Links the entity's rows that have equal values."""
        source = f"coalesce({origin(by[0].name)}, (_record, _line)::{ORIGIN_TYPE})"
        columns = commas(["_rank", f"{source} as _origin", *(value(one.name) for one in by)])
        self.add_shared(rule, f"(select {columns} from {rows})", by)

    def add_shared(self, rule: Same, rows: str, by: Sequence[Property]) -> None:
        """Links the rows that share a value, unless too many do. `rows` has `_rank`, `_origin` and those of `by`."""
        lists = "".join(f", unnest({value(one.name)}) list{n}(item)" for n, one in enumerate(by) if _is_list(one))
        parts = [f"v{n}" for n in range(len(by))]
        cells = commas(f"{_comparable(rule, n, one)} as v{n}" for n, one in enumerate(by))
        present = " and ".join(f"{part} is not null" for part in parts)
        hashed = f"*, hash({commas(parts)}) as _hash"
        values = self._bench.temporary(
            f"select {hashed} from (select _rank, _origin, {cells} from {rows}{lists}) where {present}"
        )
        # Most values are a single row's, and sorting hashes is the quickest way to put those aside.
        repeated = f"(select _hash from {values} qualify _hash = lag(_hash) over (order by _hash))"
        sharing = self._bench.temporary(f"""
            select _rank, {commas(parts)}, min(_origin) as _origin, concat_ws(', ', {commas(parts)}) as value,
                count(*) over (partition by {commas(parts)}) as sharing
            from {values} semi join {repeated} using (_hash) group by _rank, {commas(parts)}""")
        self.add_groups(rule, f"(from {sharing} where sharing <= {rule.max_shared:d})", parts)
        common = f"(select distinct {commas(parts)}, value, sharing from {sharing} where sharing > {rule.max_shared:d})"
        if count := self._bench.count(common):
            examples = self._bench.rows(f"select value, sharing from {common} order by 2 desc, 1 limit {_EXAMPLES}")
            self.notes.append(
                f"{self._entity}: `same` {rule.label} ignores each value that over {rule.max_shared:,} rows share,"
                f" {count:,} in all: {listed(f'{quoted(text)} ({rows:,} rows)' for text, rows in examples)}."
                " `max_shared` raises the limit."
            )
        self._bench.drop(values, sharing)

    def add_groups(self, rule: Same, rows: str, group: Sequence[str]) -> None:
        """Links the rows of each group. `rows` has `_rank`, `_origin`, `value` and the columns of `group`."""
        self._bench.run(f"""insert into {self.table}
            select _rank as a, min(_rank) over (partition by {commas(group)}) as b, {literal(rule.label)}, value,
                _origin.record, _origin.line
            from {rows} anti join {self._split} using (_rank) qualify a <> b""")


def _is_list(one: Property) -> bool:
    return bool(type_named(one.type).item)


def _comparable(rule: Same, position: int, one: Property) -> str:
    cell = f"list{position}.item" if _is_list(one) else value(one.name)
    if type_named(one.type).joins_as != "text":
        return cell
    return f"nullif({caseless(cell) if rule.match == 'caseless' else cell}, '')"
