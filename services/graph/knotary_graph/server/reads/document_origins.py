"""Cites what came from documents: their own values, those of extracted nodes, mentions, and edges."""

from collections.abc import Iterable, Sequence

from knotary.tables.places import placed
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary.v1.trace_pb2 import Origin, PropertyTrace, Span, TracedValue
from knotary.values.messages import to_value
from knotary_graph.server.reads.key_conditions import key_in_text
from knotary_graph.server.reads.origins import MAX_LISTED, Origins, set_latest
from knotary_graph.snapshot.layout import document_entity


def parsed_copies(bench: Workbench, state: State) -> str:
    """Every copy of every document, with its `places`, as a relation. Empty if there are none."""
    batches = [table for table in state.extraction.batches if table.rows]
    none = "[]::struct(property varchar, start bigint, line bigint, page bigint, line_is varchar)[]"
    return f"(select *, {none} as places from {bench.scan(*batches)})" if batches else ""


class DocumentOrigins:
    def __init__(self, bench: Workbench, state: State, origins: Origins) -> None:
        self._bench, self._state, self._origins = bench, state, origins
        self._copies = parsed_copies(bench, state)

    def complete(self, entity: str, node: str, traces: Sequence[PropertyTrace]) -> None:
        """Gives the values of an extracted node their exact places, and its lists and counts their items."""
        if entity == document_entity(self._state):
            self._cite_document(node, traces)
        elif self._state.extraction.statements.rows:
            self._cite_statements(entity, node, traces)
        for traced in (one.current for one in traces):
            if not traced.value.WhichOneof("kind") or (traced.value.HasField("list") and not traced.value.list.values):
                traced.ClearField("origin")

    def spans(self, entity: str, key: Sequence[object], document: str | None = None) -> list[Span]:
        """The mentions of a node, in every document or in one."""
        mentions = [table for table in self._state.extraction.mentions if table.rows]
        if not (
            mentions and (name := document_entity(self._state)) and (nodes := self._state.entities[name].nodes).rows
        ):
            return []
        rows = self._bench.rows(f"""
            select document, property, start, "end", rule,
                if(property = 'name', {value("name")}, {value("text")})[start + 1 : "end"],
                mention._record, mention._line
            from {self._bench.scan(*mentions)} mention join {self._bench.scan(nodes)} on document = {value("id")}
            where entity = {literal(entity)} and key = {key_in_text(self._state.entities[entity].nodes, key)}
                {f"and document = {literal(document)}" if document else ""}
            order by all limit {MAX_LISTED}""")
        spans = [
            Span(
                document=found, property=name, start=start, end=end, rule=rule, text=text, origin=self._origins.at(*at)
            )
            for found, name, start, end, rule, text, *at in rows
        ]
        # An overwritten file is another document, which may have the same words.
        today = {(one.origin.file, one.text): one.origin for one in reversed(spans) if one.origin.HasField("latest")}
        for span in spans:
            set_latest(span.origin, today.get((span.origin.file, span.text), span.origin))
        return spans

    def of_edge(self, record: int, line: int, spans: Iterable[Span]) -> Origin:
        """The origin of an edge, which is stored as a record and a line: those of some words, or of a header."""
        if words := next((one.origin for one in spans if (one.origin.record, one.origin.line) == (record, line)), None):
            return words
        found = self._copies and self._bench.row(f"""
            select page, line_is from (
                select _line, unnest(places, recursive := true) from {self._copies}
                where _record = {record:d} and _line <= {line:d} qualify _line = max(_line) over ())
            where _line + line - 1 = {line:d} order by line_is, page""")
        return self._origins.at(record, line, *(found or ()))

    def follow_moves(self, origins: Iterable[Origin]) -> None:
        """Sets `latest` for places in mailboxes that have since changed. A message keeps its lines as it moves."""
        outdated = [one for one in origins if not one.HasField("latest")]
        if not (outdated and self._copies and (moved := self._state.extraction.moved).rows):
            return
        asked = commas(f"({number}, {one.record:d}, {one.line:d})" for number, one in enumerate(outdated))
        for number, record, line in self._bench.rows(f"""
            select number, now._record, now._line + asked.line - was._line
            from (values {asked}) asked(number, record, line)
            asof join (select _record, _line, source, path, copy from {self._copies}) was
                on asked.record = was._record and asked.line >= was._line
            join {self._bench.scan(moved)} now using (source, path, copy)"""):
            set_latest(outdated[number], self._origins.at(record, line, outdated[number].page))

    def _cite_document(self, node: str, traces: Sequence[PropertyTrace]) -> None:
        if not self._copies:
            return
        asked = commas(
            f"({literal(node)}, {one.current.origin.record:d}, {one.current.origin.line:d}, {literal(one.name)}, 0)"
            for one in traces
        )
        rows = f"(from (values {asked}) asked(document, _record, _line, property, start))"
        found = self._bench.rows(f"select property, _record, _line, page, line_is from {placed(self._copies, rows)}")
        places = {name: at for name, *at in found}
        for trace in traces:
            if trace.name in places:
                trace.current.origin.CopyFrom(self._origins.at(*places[trace.name]))

    def _cite_statements(self, entity: str, node: str, traces: Sequence[PropertyTrace]) -> None:
        by_name = {one.name: one.current for one in traces}
        for name, item, latest, *at in self._bench.rows(f"""
            select property, item, latest, _record, _line, page, line_is
            from {self._bench.scan(self._state.extraction.statements)}
            where entity = {literal(entity)} and id = {literal(node)}
            qualify row_number() over (partition by property order by _record, _line, item) <= {MAX_LISTED}
            order by property, item"""):
            origin, traced = self._origins.at(*at), by_name.get(name)
            if latest:
                set_latest(origin, self._origins.at(*latest.values()))
            if traced is None:
                continue
            if item is not None and (traced.value.HasField("integer") or to_value(item) in traced.value.list.values):
                traced.items.append(TracedValue(value=to_value(item), origin=origin))
            if (origin.record, origin.line) == (traced.origin.record, traced.origin.line):
                traced.origin.CopyFrom(origin)
