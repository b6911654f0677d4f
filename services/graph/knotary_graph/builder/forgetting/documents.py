"""The documents that forgetting leaves, and that a receipt must list."""

from collections.abc import Collection, Sequence
from typing import Any

from knotary.screening.subject_words import SubjectWords
from knotary.tables.sql import commas, literal
from knotary.tables.workbench import Workbench
from knotary.v1.forget_pb2 import Remaining
from knotary.v1.state_pb2 import State

_MAX_LISTED = 1000


def places_of(bench: Workbench, state: State, documents: Collection[str]) -> list[Remaining]:
    """Where the ledger has the documents that name a namesake."""
    found = _first_copies(bench, state, f"id in ({commas(map(literal, documents))})") if documents else []
    return [_remaining(place, "names a namesake") for *place, _ in found]


def documents_naming(bench: Workbench, state: State, words: SubjectWords) -> list[Remaining]:
    """The documents whose text, as it was read, has any of a subject's words."""
    having = " or ".join(f"contains(lower(words), {literal(word.text.lower())})" for word in words.words)
    return [
        _remaining(place, f"the subject's {' and '.join(kinds)}, in a document")
        for *place, text in (_first_copies(bench, state, having) if having else [])
        if (kinds := words.found_in(text))
    ]


def _first_copies(bench: Workbench, state: State, condition: str) -> list[tuple[Any, ...]]:
    if not (batches := [table for table in state.extraction.batches if table.rows]):
        return []
    return bench.rows(f"""
        select _record, path, _line, id, concat_ws(' ', name, title, text) as words from {bench.scan(*batches)}
        where id is not null and ({condition})
        qualify row_number() over (partition by id order by _record, _line) = 1
        order by _record, _line, id limit {_MAX_LISTED}""")


def _remaining(place: Sequence[Any], what: str) -> Remaining:
    record, path, line, document = place
    return Remaining(record=record, path=path, line=line, document=document, what=what)
