"""Where the values of a node, or its edges to another, came from."""

from collections.abc import Sequence
from typing import Any

from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.model.names import fold
from knotary.tables.keys import key_properties
from knotary.tables.sql import commas, literal, origin, ranked, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState, Property, Table
from knotary.v1.trace_pb2 import EdgeTrace, Origin, PropertyTrace, Span, TracedValue, TraceRequest, TraceResponse
from knotary.values.messages import from_value, to_value
from knotary_graph.server.reading import Reading
from knotary_graph.server.reads.node_keys import no_such_node, typed_key

MAX_LISTED = 1000


class Tracer:
    def __init__(self, reading: Reading, bench: Workbench) -> None:
        self._reading, self._bench, self._snapshot, self._state = reading, bench, reading.number, reading.state

    def has_node(self, request: TraceRequest) -> bool:
        key = typed_key(self._state, request.entity, request.key)
        return self._rank(self._state.entities[request.entity].nodes, key) is not None

    def removed_by(self, request: TraceRequest) -> int:
        """The pin of the last build that removed the node; 0 if none did."""
        if request.entity not in self._state.superseded or not (
            tables := self._state.superseded[request.entity].tables
        ):
            return 0
        key = typed_key(self._state, request.entity, request.key)
        as_text = _key_as_text(self._state.entities[request.entity].nodes, key)
        removals = f"{self._bench.scan(*tables)} where key = {as_text} and property = ''"
        return int(self._bench.rows(f"select coalesce(max(pin), 0) from {removals}")[0][0])

    def trace(self, request: TraceRequest) -> TraceResponse:
        key = typed_key(self._state, request.entity, request.key)
        nodes = self._state.entities[request.entity].nodes
        if (rank := self._rank(nodes, key)) is None:
            raise no_such_node(self._snapshot, request.entity, key)
        response = self._reading.stamped(TraceResponse())
        if request.relationship:
            self._trace_edges(request, rank, key, response)
        else:
            response.properties.extend(self._properties(request.entity, _is_key(nodes, key)))
            response.spans.extend(self._spans(request.entity, key))
        return response

    def _rank(self, nodes: Table, key: Sequence[object]) -> int | None:
        """The row of the node with a key, by which edges know it; None if there is no such node."""
        if not nodes.rows:
            return None
        found = self._bench.row(f"select _rank from {ranked(self._bench.scan(nodes))} where {_is_key(nodes, key)}")
        return int(found[0]) if found else None

    def _properties(self, entity: str, condition: str) -> list[PropertyTrace]:
        table = self._state.entities[entity].nodes
        columns = commas(f"{value(one.name)}, {origin(one.name)}" for one in table.properties)
        found = self._bench.row(f"select _record, _line, {columns} from {self._bench.scan(table)} where {condition}")
        if found is None:
            return []
        record, line, *cells = found
        traces = []
        for one, cell, own in zip(table.properties, cells[::2], cells[1::2], strict=True):
            source = self._origin(own["record"], own["line"]) if own else self._origin(record, line)
            traces.append(PropertyTrace(name=one.name, current=TracedValue(value=to_value(cell), origin=source)))
        self._add_earlier(
            entity, [traces[[p.name for p in table.properties].index(part)] for part in table.key], traces
        )
        return traces

    def _add_earlier(self, entity: str, key: Sequence[PropertyTrace], traces: Sequence[PropertyTrace]) -> None:
        if entity not in self._state.superseded or not (tables := self._state.superseded[entity].tables):
            return
        as_text = _key_as_text(self._state.entities[entity].nodes, [from_value(part.current.value) for part in key])
        rows = self._bench.temporary(f"""from {self._bench.scan(*tables)} where key = {as_text}
            qualify row_number() over (partition by property order by pin desc) <= {MAX_LISTED}""")
        by_name, retracted = {fold(one.name): one for one in traces}, {one.record for one in self._state.retracted}
        found = [
            row
            for (kind,) in self._bench.rows(f"select distinct type from {rows}")
            for row in self._bench.rows(
                f"select pin, property, origin, value::{sql_type(kind)} from {rows} where type = {literal(kind)}"
            )
        ]
        for _, name, source, cell in sorted(found, key=lambda row: -row[0]):
            # A retraction can bring a value back, and it is then not one of its own forerunners.
            if (trace := by_name.get(name)) and source["record"] not in (*retracted, trace.current.origin.record):
                trace.earlier.add(value=to_value(cell), origin=self._origin(source["record"], source["line"]))

    def _link_properties(
        self, edges: EdgeState, cells: Sequence[object], record: int, line: int
    ) -> list[PropertyTrace]:
        """Traces an edge's values through the link row that it was made from. Nothing, if that row has gone."""
        properties = edges.edges.properties
        same_values = [
            _equals(one, cell) for one, cell in zip(properties, cells, strict=True) if not type_named(one.type).item
        ]
        for name, entity in sorted(self._state.entities.items()):
            if entity.link and entity.nodes.rows and all(one in entity.nodes.properties for one in properties):
                same_row = [f"_record = {record:d} and _line = {line:d}", *same_values]
                if found := self._properties(name, " and ".join(same_row)):
                    return [one for one in found if any(one.name == kept.name for kept in properties)]
        return []

    def _trace_edges(self, request: TraceRequest, rank: int, key: Sequence[object], response: TraceResponse) -> None:
        outgoing = [edges for edges in self._state.edges if edges.from_entity == request.entity]
        named = [edges for edges in outgoing if request.relationship in (edges.relationship, edges.label)]
        if not named:
            known = dict.fromkeys(edges.relationship for edges in outgoing)
            raise NotFoundError(
                f"No relationship {request.relationship!r} starts at {request.entity}."
                f"{suggest(request.relationship, known)}"
            )
        for edges in named:
            try:
                to_key = typed_key(self._state, edges.to_entity, request.to_key)
            except BadRequestError:
                if len(named) == 1:
                    raise
                continue  # Under a shared label, the key is that of another entity.
            to_rank = self._rank(self._state.entities[edges.to_entity].nodes, to_key)
            if edges.edges.rows and to_rank is not None and (found := self._edges(edges, rank, to_rank)):
                response.edges.extend(found)
                if self._state.naming[request.entity].extracted == "Document":
                    response.spans.extend(self._spans(edges.to_entity, to_key, document=str(key[0])))
        if not response.edges:
            raise NotFoundError(f"Snapshot {self._snapshot} has no {request.relationship} edge between those nodes.")

    def _edges(self, edges: EdgeState, rank: int, to_rank: int) -> list[EdgeTrace]:
        properties = edges.edges.properties
        columns = commas(["_record", "_line", *(value(one.name) for one in properties)])
        rows = f"{self._bench.scan(edges.edges)} where _from = {rank:d} and _to = {to_rank:d} limit {MAX_LISTED}"
        traces = []
        for record, line, *cells in self._bench.rows(f"select {columns} from {rows}"):
            source = self._origin(record, line)
            values = (TracedValue(value=to_value(cell), origin=source) for cell in cells)
            traced = self._link_properties(edges, cells, record, line) or [
                PropertyTrace(name=one.name, current=now) for one, now in zip(properties, values, strict=True)
            ]
            traces.append(
                EdgeTrace(relationship=edges.relationship, to_entity=edges.to_entity, origin=source, properties=traced)
            )
        return traces

    def _spans(self, entity: str, key: Sequence[object], document: str | None = None) -> list[Span]:
        mentions = [table for table in self._state.extraction.mentions if table.rows]
        documents = [
            self._state.entities[n].nodes for n, naming in self._state.naming.items() if naming.extracted == "Document"
        ]
        if not (mentions and documents and documents[0].rows):
            return []
        as_text = _key_as_text(self._state.entities[entity].nodes, key)
        rows = self._bench.rows(f"""
            select document, property, start, "end", rule, mention._record, mention._line,
                if(property = 'name', {value("name")}, {value("text")})[start + 1 : "end"]
            from {self._bench.scan(*mentions)} mention join {self._bench.scan(documents[0])} on document = {value("id")}
            where entity = {literal(entity)} and key = {as_text}
                {f"and document = {literal(document)}" if document else ""}
            order by all limit {MAX_LISTED}""")
        return [
            Span(
                document=found,
                property=name,
                start=start,
                end=end,
                rule=rule,
                origin=self._origin(record, line),
                text=text,
            )
            for found, name, start, end, rule, record, line, text in rows
        ]

    def _origin(self, record: int, line: int) -> Origin:
        envelope = self._reading.envelope(record)
        return Origin(
            record=record,
            source=envelope.source,
            file=envelope.path,
            line=line,
            time=envelope.time,
            sha256=envelope.sha256.hex(),
        )


def _constant(kind: str, given: Any) -> str:
    return f"try_cast({'null' if given is None else literal(str(given))} as {sql_type(kind)})"


def _key_as_text(nodes: Table, key: Sequence[object]) -> str:
    parts = zip(key_properties(nodes), key, strict=True)
    return f"[{commas(f'{_constant(part.type, given)}::varchar' for part, given in parts)}]"


def _is_key(nodes: Table, key: Sequence[object]) -> str:
    parts = zip(key_properties(nodes), key, strict=True)
    return " and ".join(_equals(part, given) for part, given in parts)


def _equals(one: Property, given: object) -> str:
    return f"{value(one.name)} is not distinct from {_constant(one.type, given)}"
