"""Where the values of a node, or its edges to another, came from."""

from collections.abc import Iterator, Sequence
from typing import Any

from knotary.errors import BadRequestError, NotFoundError, suggest
from knotary.model.names import fold
from knotary.tables.sql import commas, literal, origin, ranked, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState, Table
from knotary.v1.trace_pb2 import EdgeTrace, Origin, PropertyTrace, Span, TracedValue, TraceRequest, TraceResponse
from knotary.values.messages import from_value, to_value
from knotary_graph.server.reading import Reading
from knotary_graph.server.reads.document_origins import DocumentOrigins
from knotary_graph.server.reads.joined_traces import JoinTracer, with_node_keys
from knotary_graph.server.reads.key_conditions import equals, is_key, key_in_text
from knotary_graph.server.reads.node_keys import no_such_node, typed_key
from knotary_graph.server.reads.origins import MAX_LISTED, Origins
from knotary_graph.server.reads.row_origins import RowOrigins
from knotary_graph.snapshot.layout import naming_of


class Tracer:
    def __init__(self, reading: Reading, bench: Workbench) -> None:
        self._reading, self._bench, self._snapshot, self._state = reading, bench, reading.number, reading.state
        origins = Origins(reading)
        self._rows = RowOrigins(bench, reading.state, origins)
        self._documents = DocumentOrigins(bench, reading.state, origins)

    def has_node(self, request: TraceRequest) -> bool:
        request = with_node_keys(self._state, self._bench, request)
        key = typed_key(self._state, request.entity, request.key)
        return self._rank(self._state.entities[request.entity].nodes, key) is not None

    def removed_by(self, request: TraceRequest) -> int:
        """The pin of the last build that removed the node; 0 if none did."""
        if request.entity not in self._state.superseded or not (
            tables := self._state.superseded[request.entity].tables
        ):
            return 0
        key = typed_key(self._state, request.entity, request.key)
        as_text = key_in_text(self._state.entities[request.entity].nodes, key)
        removals = f"{self._bench.scan(*tables)} where key = {as_text} and property = ''"
        return int(self._bench.rows(f"select coalesce(max(pin), 0) from {removals}")[0][0])

    def trace(self, request: TraceRequest) -> TraceResponse:
        request = with_node_keys(self._state, self._bench, request)
        key = typed_key(self._state, request.entity, request.key)
        nodes = self._state.entities[request.entity].nodes
        if (rank := self._rank(nodes, key)) is None:
            raise no_such_node(self._snapshot, request.entity, key)
        response = self._reading.stamped(TraceResponse())
        if request.relationship:
            self._trace_edges(request, rank, key, response)
        else:
            response.properties.extend(self._properties(request.entity, is_key(nodes, key)))
            response.spans.extend(self._documents.spans(request.entity, key))
            if self._state.entities[request.entity].HasField("resolution"):
                JoinTracer(self._reading, self._bench, self._rows, request.entity, key).add_to(response)
        self._documents.add_latest(response)
        return response

    def _rank(self, nodes: Table, key: Sequence[object]) -> int | None:
        """The row of the node with a key, by which edges know it; None if there is no such node."""
        if not nodes.rows:
            return None
        found = self._bench.row(f"select _rank from {ranked(self._bench.scan(nodes))} where {is_key(nodes, key)}")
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
            source = self._rows.at(entity, *(own.values() if own else (record, line)))
            traces.append(PropertyTrace(name=one.name, current=TracedValue(value=to_value(cell), origin=source)))
        by_name = {one.name: one.current.value for one in traces}
        key = [from_value(by_name[part]) for part in table.key]
        self._add_earlier(entity, key, traces)
        if naming_of(self._state, entity).extracted:
            self._documents.complete(entity, key[0], traces)
        else:
            self._rows.complete(entity, key, traces)
        return traces

    def _add_earlier(self, entity: str, key: Sequence[object], traces: Sequence[PropertyTrace]) -> None:
        if entity not in self._state.superseded or not (tables := self._state.superseded[entity].tables):
            return
        as_text = key_in_text(self._state.entities[entity].nodes, key)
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
                trace.earlier.add(value=to_value(cell), origin=self._rows.at(entity, source["record"], source["line"]))

    def _link_properties(
        self, edges: EdgeState, cells: Sequence[object], record: int, line: int
    ) -> list[PropertyTrace]:
        """Traces the link row that an edge was made from. Nothing, if that row has gone."""
        properties = edges.edges.properties
        same_values = [
            equals(one, cell) for one, cell in zip(properties, cells, strict=True) if not type_named(one.type).item
        ]
        for name, entity in sorted(self._state.entities.items()):
            if entity.link and entity.nodes.rows and all(one in entity.nodes.properties for one in properties):
                same_row = [f"_record = {record:d} and _line = {line:d}", *same_values]
                if found := self._properties(name, " and ".join(same_row)):
                    return found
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
            if not edges.edges.rows or to_rank is None:
                continue
            columns = commas(["_record", "_line", *(value(one.name) for one in edges.edges.properties)])
            rows = self._bench.rows(f"""select {columns} from {self._bench.scan(edges.edges)}
                where _from = {rank:d} and _to = {to_rank:d} limit {MAX_LISTED}""")
            from_document = naming_of(self._state, request.entity).extracted == "Document"
            spans = self._documents.spans(edges.to_entity, to_key, str(key[0]) if from_document else None)
            if rows and from_document:
                response.spans.extend(spans)
            if any(one.relationship == edges.relationship for one in self._state.extraction.edges):
                response.edges.extend(self._found_edge(edges, row, spans) for row in rows)
            elif rows:
                ends = [(edges.from_entity, key), (edges.to_entity, to_key)]
                response.edges.extend(self._joined_edges(edges, rows, ends))
        if not response.edges:
            raise NotFoundError(f"Snapshot {self._snapshot} has no {request.relationship} edge between those nodes.")

    def _found_edge(self, edges: EdgeState, row: Sequence[Any], spans: Sequence[Span]) -> EdgeTrace:
        """Traces an edge that extraction found. `spans` are the mentions of its end."""
        record, line, *cells = row
        whole = edges.relationship in ("ATTACHED_TO", "SUPERSEDES")
        edge = _edge_trace(edges, cells, self._documents.at_line(record, line, spans, whole=whole))
        for hits in (one.current for one in edge.properties if one.name == "hits"):
            # Keywords make an edge of their own. Two rules that find one thing in one place are one hit.
            about = edges.relationship == "ABOUT"
            counted = {(one.property, one.end): one for one in spans if (one.rule == "keyword") == about}
            hits.items.extend(TracedValue(value=to_value(one.text), origin=one.origin) for one in counted.values())
        return edge

    def _joined_edges(
        self, edges: EdgeState, rows: Sequence[Sequence[Any]], ends: Sequence[tuple[str, Sequence[object]]]
    ) -> Iterator[EdgeTrace]:
        """Traces edges that a join made: through a link row, or from a value of one of their ends."""
        for record, line, *cells in rows:
            link = self._link_properties(edges, cells, record, line)
            behind = link or [
                one
                for name, key in ends
                for one in self._properties(name, is_key(self._state.entities[name].nodes, key))
            ]
            # An edge does not say which value it was joined on, so it has a `latest` only if all of them have.
            same_row = [one.current.origin for one in behind if one.current.value.WhichOneof("kind")]
            same_row = [one for one in same_row if (one.record, one.line) == (record, line)]
            source = min(same_row, key=lambda one: one.HasField("latest"), default=None)
            edge = _edge_trace(edges, cells, source or self._rows.at(edges.from_entity, record, line))
            traced = {one.name: one for one in link}
            for one in edge.properties:
                one.CopyFrom(traced.get(one.name, one))
            yield edge


def _edge_trace(edges: EdgeState, cells: Sequence[object], source: Origin) -> EdgeTrace:
    properties = (
        PropertyTrace(name=one.name, current=TracedValue(value=to_value(cell), origin=source))
        for one, cell in zip(edges.edges.properties, cells, strict=True)
    )
    return EdgeTrace(relationship=edges.relationship, to_entity=edges.to_entity, origin=source, properties=properties)
