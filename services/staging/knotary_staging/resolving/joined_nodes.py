"""Makes an entity's nodes of its grouped rows: one for each group, with the values that win."""

from collections.abc import Mapping
from dataclasses import dataclass

from knotary.model.names import ALL_KEYS, KEY_SEPARATOR, fold
from knotary.tables.keys import same_key
from knotary.tables.sql import commas, key_as_text, literal, micros, on_key, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import Property, Resolution, Table
from knotary_staging.resolving.compounding import Compounded
from knotary_staging.resolving.grouping import Grouping
from knotary_staging.resolving.import_order import CORRECTED

KEYS_PROPERTY = Property(name=ALL_KEYS, type="list")
# More than any rank, so that a place among the imports outweighs it.
_RANKS = 2**33


@dataclass(frozen=True)
class JoinedNodes:
    bench: Workbench
    table: Table
    grouping: Grouping
    # Whether the nodes get `_keys`.
    keyed: bool
    # By folded property: an aggregate of the rows that takes the place of choosing one of their values.
    compounded: Mapping[str, Compounded]
    # A taxonomy's property that names the broader term.
    parent: str | None

    def save(self, into: Resolution, before: Table, time_micros: int) -> None:
        """Stores the nodes, their rows and the links. `before` has the nodes of the last build."""
        bench, touched, key = self.bench, self.grouping.touched, self.table.key
        keys = f", [{self._key_text}] as {value(ALL_KEYS)}" if self.keyed else ""
        no_origin = f", null::{ORIGIN_TYPE} as {origin(ALL_KEYS)}" if self.keyed else ""
        rest = f"select *{keys} from {self.grouping.rows} anti join {touched} using (_rank)"
        nodes = f"({rest} union all by name from {self._stamped(self._chosen(), before, time_micros)})"
        properties = [*self.table.properties, *([KEYS_PROPERTY] if self.keyed else [])]
        into.nodes.CopyFrom(
            bench.save(f"select * exclude (_rank){no_origin} from {nodes} order by _rank", properties, key)
        )

        # A node's row number is its head's rank, less the rows before that which are no heads.
        among_all, among_heads = (
            f"row_number() over ({partition} order by _rank)" for partition in ("", "partition by _rank = _head")
        )
        numbers = f"""(select _head, _head - ({among_all} - {among_heads}) as _node
            from {touched} qualify _rank = _head and _size > 1)"""
        members = bench.temporary(f"select * exclude (_head, _size, _from) from {touched} join {numbers} using (_head)")
        into.members.CopyFrom(
            bench.save(f"select * exclude (_rank) from {members} order by _rank", self.table.properties, key)
        )
        into.links.CopyFrom(
            bench.save(f"""
                select one._node, {key_as_text(key, "one.")} as key, {key_as_text(key, "other.")} as other,
                    rule, value, link._record, link._line
                from {self.grouping.links.table} link
                join {members} one on a = one._rank join {members} other on b = other._rank
                order by one._node, a, b, rule, link._record, link._line, value""")
        )

    @property
    def _key_text(self) -> str:
        return f"concat_ws({literal(KEY_SEPARATOR)}, {commas(f'{value(part)}::varchar' for part in self.table.key)})"

    def _chosen(self) -> str:
        """One row for each group. Every value has its origin, and the latest of those is the row's."""
        columns = []
        for position, one in enumerate(self.table.properties, 1):
            source, order = f"coalesce({origin(one.name)}, (_record, _line)::{ORIGIN_TYPE})", self._order(position, one)
            cell, is_corrected = value(one.name), f"max(_from[{position}]) = {CORRECTED}"
            chosen, cited = f"arg_min_null({cell}, {order})", f"arg_min({source}, {order})"
            if compounded := self.compounded.get(fold(one.name)):
                chosen = f"if({is_corrected}, {chosen}, {compounded.value})"
                if compounded.extreme:
                    its_source = f"arg_{compounded.extreme}({source}, ({cell}, _rank)) filter ({cell} is not null)"
                    cited = f"if({is_corrected} or count({cell}) = 0, {cited}, {its_source})"
            columns += [f"{chosen} as {cell}", f"{cited} as {origin(one.name)}"]
        if self.keyed:
            columns.append(f"list_sort(list({self._key_text})) as {value(ALL_KEYS)}")
        latest = f"greatest({commas(origin(one.name) for one in self.table.properties)})"
        return f"""(select *, {latest}.record as _record, {latest}.line as _line from (
            select _head as _rank, {commas(columns)}, sum(_records)::bigint as _records,
                min(_first_seen) as _first_seen, max(_last_changed) as _last_changed,
                if(count(_missing_since) = count(*), max(_missing_since), null) as _missing_since
            from {self._rows()} group by _head))"""

    def _rows(self) -> str:
        """The rows to choose from. A term's parent that has become the term itself is none."""
        touched = self.grouping.touched
        if not self.parent or fold(self.parent) not in {fold(one.name) for one in self.table.properties}:
            return touched
        parent, key = value(self.parent), value(self.table.key[0])
        return f"""(select term.* replace (if(above._rank is null, term.{parent}, null) as {parent})
            from {touched} term left join {touched} above
            on term._size > 1 and above._head = term._head and above.{key}::varchar = term.{parent}::varchar)"""

    def _order(self, position: int, one: Property) -> str:
        """SQL that is least for the row whose value wins.

        That is the latest correction; then, of the values that are not null, that of the import that comes first; and
        within an import, that of the node's own row, and then of the least key.
        """
        own_first = "if(_rank = _head, 0, _rank + 1)"
        if one.name in self.table.key:
            return own_first
        imports = self.grouping.imports.precedence(one.name)
        place = f"coalesce(list_position({imports}::int[], _from[{position}]), {len(imports) + 1})::bigint"
        return f"""case when _from[{position}] = {CORRECTED} then -{origin(one.name)}.record
            when {value(one.name)} is null then {(len(imports) + 2) * _RANKS} + {own_first}
            else {place} * {_RANKS} + {own_first} end"""

    def _stamped(self, nodes: str, before: Table, time_micros: int) -> str:
        """The nodes, with the time of this build as `_last_changed` where a join or a decision has changed them."""
        if not (before.rows and same_key(before, self.table)):
            return nodes
        cells = [value(one.name) for one in self.table.properties]
        same = " and ".join(f"old.{cell}::varchar is not distinct from new.{cell}::varchar" for cell in cells)
        return f"""(select new.* replace (
                case when old._record is null then new._last_changed when {same} then old._last_changed
                else {micros(time_micros)} end as _last_changed)
            from {nodes} new left join {self.bench.entity_rows(before, self.table.properties)} old
            on {on_key(self.table.key)})"""
