"""Cites what came from documents: their own values, those of extracted nodes, mentions, and edges."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from knotary.ledger.bundles import origins_in
from knotary.model.names import ALL_KEYS
from knotary.tables.joined_rows import mentions_of_nodes
from knotary.tables.places import COPY, PLACE, placed
from knotary.tables.sql import commas, literal, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import State
from knotary.v1.trace_pb2 import Origin, PropertyTrace, Span, TracedValue, TraceResponse
from knotary.values.messages import from_value, to_value
from knotary_graph.server.reads.key_conditions import key_in_text
from knotary_graph.server.reads.origins import MAX_LISTED, Origins, set_latest
from knotary_graph.snapshot.copies import copies_today, parsed_copies
from knotary_graph.snapshot.layout import document_entity


class DocumentOrigins:
    def __init__(self, bench: Workbench, state: State, origins: Origins) -> None:
        self._bench, self._state, self._origins = bench, state, origins
        self._copies = parsed_copies(bench, state)

    def complete(self, entity: str, node: str, traces: Sequence[PropertyTrace]) -> None:
        """Gives the values of an extracted node their exact places, and its lists and counts their items."""
        if entity == document_entity(self._state):
            self._cite_document(node, traces)
        if self._state.extraction.statements.rows:
            self._cite_statements(entity, node, traces)
        for earlier in (was for one in traces for was in one.earlier):
            earlier.origin.CopyFrom(self._of_earlier(earlier))
        for traced in (was for one in traces for was in (one.current, *one.earlier)):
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
                {PLACE}
            from {mentions_of_nodes(self._bench, self._state)}
            join (select * exclude (_record, _line) from {self._bench.scan(nodes)}) on document = {value("id")}
            where entity = {literal(entity)} and key = {key_in_text(self._state.entities[entity].nodes, key)}
                {f"and document = {literal(document)}" if document else ""}
            order by all limit {MAX_LISTED}""")
        return [
            Span(
                document=found, property=name, start=start, end=end, rule=rule, text=text, origin=self._origins.at(*at)
            )
            for found, name, start, end, rule, text, *at in rows
        ]

    def at_line(self, record: int, line: int, spans: Iterable[Span] = (), *, whole: bool = False) -> Origin:
        """The origin of what is stored as only a record and a line: that of one of the spans, or of a header.

        With `whole`, it is that of the document that starts there. A page or a sheet is given only if it is sure.
        """
        if words := next((one.origin for one in spans if (one.origin.record, one.origin.line) == (record, line)), None):
            return words
        found = self._copies and self._bench.row(f"""
            with on_line as (
                select page, sheet, line_is, member, (property = '') <> {whole} as is_other from (
                    select _line, member, unnest(places, recursive := true) from {self._copies}
                    where _record = {record:d} and _line <= {line:d}
                    qualify _line = max(_line) over (partition by member))
                where _line + line - 1 = {line:d})
            select if(min(page) = max(page), min(page), 0), if(min(sheet) = max(sheet), min(sheet), ''), line_is, member
            from on_line group by is_other, line_is, member order by is_other, line_is, member""")
        return self._origins.at(record, line, *(found or ()))

    def add_latest(self, trace: TraceResponse) -> None:
        """Sets `latest` where a file has changed since, but still has the message or the words."""
        self._follow_moves(origins_in(trace))
        # An overwritten file is another document, with mentions of its own.
        today = {(one.origin.file, one.text): one.origin for one in reversed(trace.spans) if _is_current(one.origin)}
        for span in trace.spans:
            set_latest(span.origin, today.get((span.origin.file, span.text), span.origin))

    def _of_earlier(self, earlier: TracedValue) -> Origin:
        """The origin of an earlier value. All of a PDF has one line, so its page is found by the value's words."""
        vague = self.at_line(earlier.origin.record, earlier.origin.line)
        texts = [literal(one.text) for one in earlier.value.list.values or [earlier.value] if one.text]
        if not (self._copies and texts):
            return vague
        rows = self._bench.temporary(f"""
            select id as document, {commas(COPY)}, 'text' as property, instr(text, words) - 1 as start
            from {self._copies}, unnest([{commas(texts[:MAX_LISTED])}]) wanted(words)
            where _record = {vague.record:d} and _line <= {vague.line:d} and contains(text, words)""")
        found = self._bench.row(f"""select {PLACE} from {placed(self._copies, rows, COPY)}
            where _line = {vague.line:d} order by member, part, start""")
        return self._origins.at(*found) if found else vague

    def _follow_moves(self, origins: Iterable[Origin]) -> None:
        """Sets `latest` for places in a file that was renamed, or a mailbox that has changed.

        A message keeps its lines as it moves.
        """
        reading = self._state.extraction.reading
        outdated = [one for one in origins if one.source in reading and not one.HasField("latest")]
        if not (outdated and self._copies):
            return
        asked = commas(f"({n}, {one.record:d}, {one.line:d}, {literal(one.member)})" for n, one in enumerate(outdated))
        cited = f"_record in ({commas({str(one.record) for one in outdated})})"
        for number, record, line in self._bench.rows(f"""
            select number, now_record, now_line + asked.line - was._line
            from (values {asked}) asked(number, record, line, in_zip)
            asof join {copies_today(self._bench, self._state, cited)} was
                on asked.record = was._record and in_zip = was.member and asked.line >= was._line
            where now_record is not null"""):
            was = outdated[number]
            now = self._origins.at(record, line, was.page, was.sheet, was.line_is, was.member)
            set_latest(was, now, [now.file])

    def _cite_document(self, node: str, traces: Sequence[PropertyTrace]) -> None:
        if not self._copies:
            return
        asked = commas(
            f"({literal(node)}, {one.current.origin.record:d}, {one.current.origin.line:d}, {literal(one.name)}, 0)"
            for one in traces
        )
        rows = f"(from (values {asked}) asked(document, _record, _line, property, start))"
        found = self._bench.rows(f"select property, {PLACE} from {placed(self._copies, rows)}")
        places = {name: at for name, *at in found}
        for trace in traces:
            if trace.name in places:
                trace.current.origin.CopyFrom(self._origins.at(*places[trace.name]))

    def _cite_statements(self, entity: str, node: str, traces: Sequence[PropertyTrace]) -> None:
        values = {one.name: one.current for one in traces}
        # A node that decisions have merged has the statements of all its rows.
        ids = [node, *(from_value(values[ALL_KEYS].value) or () if ALL_KEYS in values else ())]
        items = defaultdict[str, dict[str, Origin]](dict)
        for name, item, latest, *at in self._bench.rows(f"""
            select property, item, latest, {PLACE} from {self._bench.scan(self._state.extraction.statements)}
            where entity = {literal(entity)} and id in ({commas(map(literal, ids))})
            qualify row_number() over (partition by property order by _record, _line, item) <= {MAX_LISTED}
            order by _record, _line, item"""):
            origin = self._origins.at(*at)
            if latest:
                set_latest(origin, self._origins.at(*latest.values()))
            if item is not None:
                items[name].setdefault(item, origin)
            if name in values and (origin.record, origin.line) == (
                values[name].origin.record,
                values[name].origin.line,
            ):
                values[name].origin.CopyFrom(origin)
        for name, traced in values.items():
            listed = [one.text for one in traced.value.list.values] if traced.value.HasField("list") else items[name]
            traced.items.extend(
                TracedValue(value=to_value(item), origin=items[name].get(item, traced.origin))
                for item in islice(listed, MAX_LISTED)
            )


def _is_current(origin: Origin) -> bool:
    return origin.latest.record == origin.record
