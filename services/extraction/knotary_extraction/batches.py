"""Parses the documents that have not been parsed before into tables, one row for each copy."""

import hashlib
import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import IO, Any

import pyarrow as pa

from knotary.ledger.records import Entry
from knotary.model.sources import Source
from knotary.steps import Step
from knotary.v1.state_pb2 import ExtractionState, ImportSummary
from knotary_extraction.document import Document, Outcome, UnreadableError, person_id
from knotary_extraction.formats.files import Raw, documents_in
from knotary_extraction.rules.domains import domain_of
from knotary_extraction.workers import read_all

_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 64 * 2**20
_TIME = pa.timestamp("us")


def _texts(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.string()) for name in names]


# The fields of a Mention, in their order.
MENTION = pa.struct(
    [
        *((name, pa.int64()) for name in ("start", "end")),
        *_texts("rule", "entity"),
        ("key", pa.list_(pa.string())),
        ("property", pa.string()),
        ("about", pa.bool_()),
        *_texts("name", "email", "domain", "role", "phone", "kind"),
        ("date", _TIME),
        *((name, pa.int64()) for name in ("revision", "standing")),
    ]
)
SCHEMA = pa.schema(
    [
        # `part` tells a message from its attachments.
        *((name, pa.int64()) for name in ("_record", "_line", "part")),
        # `copy` is the hash of the bytes, or null for a file that failed as a whole.
        # What cannot be read has a `problem` and no `id`.
        *_texts("source", "path", "copy", "problem"),
        *_texts("id", "version", "format", "name", "text", "parent", "attached_to"),
        ("date", _TIME),
        ("people", pa.list_(pa.struct(_texts("field", "id", "email", "name", "domain")))),
        ("found", pa.list_(MENTION)),
    ]
)

_Row = dict[str, Any]


class Parser:
    def __init__(self, step: Step, state: ExtractionState, sources: Mapping[str, Source]) -> None:
        self._step, self._state, self._sources = step, state, sources
        self._rows: list[_Row] = []
        self._characters = 0
        self.summaries = defaultdict[str, ImportSummary](ImportSummary)

    def parse(self, entries: Iterable[Entry]) -> None:
        with closing(read_all(self._unknown(entries), self._step.bench.check_cancelled)) as outcomes:
            for (origin, in_mailbox), outcome in outcomes:
                self._add(origin if outcome.documents or in_mailbox else origin | {"copy": None}, outcome)
        self._flush()

    def _unknown(self, entries: Iterable[Entry]) -> Iterator[tuple[tuple[_Row, bool], Raw]]:
        bench, batches = self._step.bench, self._state.batches
        known = set(bench.rows(f"select source, path, copy from {bench.scan(*batches)}") if batches else ())
        for entry in entries:
            envelope, source = entry.envelope, self._sources[entry.envelope.source]
            origin = {"_record": envelope.index, "_line": 1, "source": envelope.source, "path": envelope.path}
            try:
                with self._opened(entry) as file:
                    for raw in documents_in(envelope.path, file, source.format, source.encoding, bench.folder):
                        bench.check_cancelled()
                        in_mailbox = raw.format == "mbox"
                        copy = hashlib.sha256(raw.content.strip() if in_mailbox else raw.content).hexdigest()
                        # A mailbox that has grown is a new record, but the messages that it had are not new evidence.
                        if (envelope.source, envelope.path, copy) in known:
                            self.summaries[envelope.source].unchanged += 1
                        else:
                            known.add((envelope.source, envelope.path, copy))
                            yield (origin | {"_line": raw.line, "copy": copy}, in_mailbox), raw
            except UnreadableError as problem:
                self._add(origin, Outcome(problems=[str(problem)]))

    def _opened(self, entry: Entry) -> IO[bytes]:
        if not entry.record.chunks:
            return io.BytesIO(entry.record.content)
        file = tempfile.TemporaryFile(dir=self._step.bench.folder)  # noqa: SIM115 The caller closes it.
        file.writelines(self._step.records.pieces(entry))
        return file

    def _add(self, origin: _Row, outcome: Outcome) -> None:
        summary = self.summaries[origin["source"]]
        summary.added += len(outcome.documents)
        summary.skipped += outcome.passed_over
        parts: list[_Row] = [*map(_columns, outcome.documents), *({"problem": one} for one in outcome.problems)]
        self._rows += [origin | {"part": number} | part for number, part in enumerate(parts)]
        self._characters += sum(len(document.text) for document in outcome.documents)
        if len(self._rows) >= _BATCH_ROWS or self._characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            bench = self._step.bench
            table = bench.append(None, pa.Table.from_pylist(self._rows, SCHEMA))
            self._state.batches.append(bench.save(f"from {table}"))
            bench.drop(table)
        self._rows, self._characters = [], 0


def _columns(document: Document) -> _Row:
    people = [
        (field, person_id(document.id, mailbox), *mailbox, mailbox.address and domain_of(mailbox.address))
        for field, mailbox in document.people
    ]
    return vars(document) | {"people": people, "text": document.text or None}
