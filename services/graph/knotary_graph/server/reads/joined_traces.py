"""The part of a trace that says why rows are one node, which values lost, and what was decided."""

from collections.abc import MutableSequence, Sequence

from knotary.errors import BadRequestError, NotFoundError
from knotary.model.names import ALL_KEYS, KEY_SEPARATOR
from knotary.tables.joined_rows import keys_of_node, member_keys, text_list
from knotary.tables.sql import commas, key_as_text, origin, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import State
from knotary.v1.trace_pb2 import PropertyTrace, TracedValue, TraceRequest, TraceResponse
from knotary.v1.value_pb2 import Value
from knotary.values.messages import to_value
from knotary_graph.server.reading import Reading
from knotary_graph.server.reads.key_conditions import is_key
from knotary_graph.server.reads.node_keys import typed_key
from knotary_graph.server.reads.origins import MAX_LISTED
from knotary_graph.server.reads.row_origins import RowOrigins
from knotary_graph.snapshot.layout import naming_of


def with_node_keys(state: State, bench: Workbench, request: TraceRequest) -> TraceRequest:
    """The request, with each key of a joined row replaced by that of its node."""
    asked = TraceRequest()
    asked.CopyFrom(request)
    _replace_key(state, bench, asked.entity, asked.key)
    for edges in state.edges:
        if edges.from_entity == asked.entity and asked.relationship in (edges.relationship, edges.label):
            _replace_key(state, bench, edges.to_entity, asked.to_key)
    return asked


def _replace_key(state: State, bench: Workbench, name: str, key: MutableSequence[Value]) -> None:
    if name not in state.entities or not (entity := state.entities[name]).resolution.members.rows:
        return
    try:
        condition = is_key(entity.nodes, typed_key(state, name, key))
    except (BadRequestError, NotFoundError):  # The trace itself says what is wrong, or tries another entity.
        return
    if found := bench.row(f"from {member_keys(bench, entity)} where {condition}"):
        del key[:]
        key.extend(map(to_value, found[len(entity.nodes.key) :]))


class JoinTracer:
    """Traces a node of an entity that has a resolution."""

    def __init__(
        self, reading: Reading, bench: Workbench, origins: RowOrigins, name: str, key: Sequence[object]
    ) -> None:
        self._reading, self._bench, self._origins, self._name, self._key = reading, bench, origins, name, key
        self._entity = reading.state.entities[name]
        self._is_node = is_key(self._entity.nodes, key)
        self._keys = keys_of_node(bench, self._entity, self._is_node)

    def add_to(self, response: TraceResponse) -> None:
        self._add_links(response)
        self._add_rows(response)
        keys = set(map(tuple, self._keys))
        decisions = self._entity.resolution.decisions
        for one in [one for one in decisions if {tuple(one.decision.key), tuple(one.decision.into)} & keys][
            -MAX_LISTED:
        ]:
            cited, author = self._origins.at(self._name, one.record, 0), self._reading.envelope(one.record).actor
            response.decisions.add(decision=one.decision, author=author, origin=cited)

    def _add_links(self, response: TraceResponse) -> None:
        if len(self._keys) < 2:
            return
        members, links = map(self._bench.scan, (self._entity.resolution.members, self._entity.resolution.links))
        for key, other, rule, shared, *place in self._bench.rows(f"""
            select key, other, rule, value, _record, _line from {links}
            where _node = (select _node from {members} where {self._is_node}) limit {MAX_LISTED}"""):
            response.joins.add(
                key=key, other=other, rule=rule, value=shared, origin=self._origins.at(self._name, *place)
            )

    def _add_rows(self, response: TraceResponse) -> None:
        """Cites each of `_keys`, and adds the values that sources give the node's rows and that it does not have."""
        bench, rows = self._bench, self._entity.resolution.rows
        listed = commas(map(text_list, self._keys[:MAX_LISTED]))
        its_rows = bench.temporary(f"from {bench.scan(rows)} where list_contains([{listed}], {key_as_text(rows.key)})")
        node = bench.temporary(f"from {bench.scan(self._entity.nodes)} where {self._is_node}")
        # The lists, counts and times of an extracted node add up, so none of them loses.
        extracted = naming_of(self._reading.state, self._name).extracted
        for one in rows.properties:
            if one.name not in rows.key and (one.type == "text" or not extracted):
                cell = value(one.name)
                differing = (
                    f"{its_rows} where {cell} is not null and {cell} is distinct from (select {cell} from {node})"
                )
                for key, traced in self._traced(one.name, differing):
                    response.lost.add(name=one.name, key=key, lost=traced)
        for trace in (one for one in response.properties if one.name == ALL_KEYS):
            del trace.earlier[:]  # No one place states those.
            all_keys = trace.current
            cited = {KEY_SEPARATOR.join(key): one.origin for key, one in self._traced(rows.key[0], its_rows)}
            del all_keys.items[:]
            all_keys.items.extend(TracedValue(value=to_value(key), origin=cited[key]) for key in sorted(cited))
            all_keys.origin.CopyFrom(all_keys.items[0].origin)

    def _traced(self, name: str, rows: str) -> list[tuple[list[str], TracedValue]]:
        """The key of each of some rows, and its value of a property."""
        source = f"coalesce({origin(name)}, (_record, _line)::{ORIGIN_TYPE})"
        found = self._bench.rows(f"select {key_as_text(self._entity.nodes.key)}, {value(name)}, {source} from {rows}")
        traces = [
            PropertyTrace(
                name=name, current=TracedValue(value=to_value(cell), origin=self._origins.at(self._name, *at.values()))
            )
            for _, cell, at in found
        ]
        self._origins.complete(self._name, self._key, traces)
        return [(key, trace.current) for (key, _, _), trace in zip(found, traces, strict=True)]
