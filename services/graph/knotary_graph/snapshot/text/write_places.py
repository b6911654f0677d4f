"""Writes where each passage is in its file, so that a read need not look that up in the parsed documents."""

from pathlib import Path

import pyarrow as pa

from knotary.storage.store import Store
from knotary.tables.places import placed
from knotary.tables.sql import origin, ranked, value
from knotary.tables.workbench import ORIGIN_TYPE, Workbench
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.copies import copies_today, parsed_copies
from knotary_graph.snapshot.index.arrays import ArrayWriter
from knotary_graph.snapshot.index.write_arrays import write_column
from knotary_graph.snapshot.layout import document_entity
from knotary_graph.snapshot.text.passages import PLACE_TYPES


def write_places(out: ArrayWriter, store: Store, state: State, passages: pa.Table, scratch: Path) -> None:
    """Adds a column for each field of a PassagePlace. `passages` are in reading order."""
    numbered = passages.append_column("number", pa.arange(0, len(passages)))
    with Workbench.opened(store, scratch) as bench:
        documents = ranked(bench.scan(state.entities[document_entity(state)].nodes))
        its_copy = f"coalesce({origin('text')}, (_record, _line)::{ORIGIN_TYPE})"
        # A mail that has no words of its own has a passage for its subject.
        rows = bench.temporary(f"""
            select number, {value("id")} as document, {its_copy}.record as _record, {its_copy}.line as _line,
                if(start = "end", 'title', 'text') as property, first_word::bigint as start
            from {bench.append(None, numbered)} passage join {documents} on passage.document = _rank""")
        # A document that a decision has merged may have the text of another id. It is cited where its file starts.
        places = bench.arrow(f"""
            select coalesce(found._line, asked._line) as line, coalesce(page, 0) as page, sheet, found.member,
                coalesce(line_is, if(asked._line = 1, 'file', 'part')) as line_is,
                coalesce(now_record, 0) as now_record, coalesce(now_line + found._line - asked._line, 0) as now_line
            from {rows} asked left join {placed(parsed_copies(bench, state), rows)} found using (number)
            left join {copies_today(bench, state)} today
                on today._record = asked._record and today._line = asked._line and today.member = found.member
            order by number""")
    for name, kind in PLACE_TYPES.items():
        column = places[name].cast(pa.int64()) if kind == "integer" else places[name].fill_null("")
        write_column(out, f"place/{name}", kind, column.chunks)
