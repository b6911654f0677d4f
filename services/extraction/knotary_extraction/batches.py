"""Parses the messages that have not been parsed before into tables, one row for each copy."""

import hashlib
import mmap
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from knotary.ledger.records import Entry
from knotary.steps import Step
from knotary.v1.state_pb2 import ExtractionState, ImportSummary
from knotary_extraction.mail import NotMailError, parse_mail
from knotary_extraction.mailbox import Bytes, is_mailbox, split_mailbox
from knotary_extraction.organisations import organisation_domain

_BATCH_MESSAGES = 10_000
_BATCH_BYTES = 64 * 2**20
_PERSON = pa.struct([(name, pa.string()) for name in ("field", "address", "name", "domain")])
SCHEMA = pa.schema(
    [
        ("_record", pa.int64()),
        ("_line", pa.int64()),
        # `copy` is the hash of the message's bytes. A message that cannot be read has a `problem` and no `id`.
        *((name, pa.string()) for name in ("source", "path", "copy", "problem")),
        *((name, pa.string()) for name in ("id", "version", "subject", "text", "parent")),
        ("date", pa.timestamp("us")),
        ("people", pa.list_(_PERSON)),
    ]
)


class Parser:
    def __init__(self, step: Step, state: ExtractionState) -> None:
        self._step, self._state = step, state
        self._rows: list[dict[str, Any]] = []
        self._bytes = 0
        self._known: set[tuple[str, str, str]] | None = None
        self.problems: list[str] = []

    def parse(self, entry: Entry, file_format: str | None, summary: ImportSummary) -> None:
        envelope, known = entry.envelope, self._known_copies()
        for line, content in self._messages(entry, file_format):
            self._step.bench.check_cancelled()
            summary.read += 1
            copy = hashlib.sha256(content.strip()).hexdigest()
            # A mailbox that has grown is a new record, but the messages that it had are not new evidence.
            if (envelope.source, envelope.path, copy) in known:
                summary.unchanged += 1
                continue
            known.add((envelope.source, envelope.path, copy))
            row = {
                "_record": envelope.index,
                "_line": line,
                "source": envelope.source,
                "path": envelope.path,
                "copy": copy,
            }
            try:
                self._rows.append(row | _columns(content))
                summary.added += 1
            except NotMailError as problem:
                self._rows.append(row | {"problem": str(problem)})
                self.problems.append(f"{envelope.path}, line {line}, was set aside: {problem}.")
                summary.rejected += 1
            self._bytes += len(self._rows[-1].get("text") or "")
            if len(self._rows) >= _BATCH_MESSAGES or self._bytes >= _BATCH_BYTES:
                self.flush()

    def flush(self) -> None:
        if self._rows:
            bench = self._step.bench
            table = bench.append(None, pa.Table.from_pylist(self._rows, SCHEMA))
            self._state.batches.append(bench.save(f"from {table}"))
            bench.drop(table)
        self._rows, self._bytes = [], 0

    def _known_copies(self) -> set[tuple[str, str, str]]:
        if self._known is None:
            bench, batches = self._step.bench, self._state.batches
            self._known = set(bench.rows(f"select source, path, copy from {bench.scan(*batches)}") if batches else ())
        return self._known

    def _messages(self, entry: Entry, file_format: str | None) -> Iterator[tuple[int, bytes]]:
        content = self._content(entry)
        named_mailbox = PurePosixPath(entry.envelope.path).suffix.lower() == ".mbox"
        if file_format == "mbox" or (file_format is None and (named_mailbox or is_mailbox(content))):
            yield from split_mailbox(content)
        else:
            yield 1, content[:]

    def _content(self, entry: Entry) -> Bytes:
        if not entry.record.chunks:
            return entry.record.content
        path = self._step.bench.folder / f"{entry.envelope.index}.mbox"
        with path.open("w+b") as file:
            path.unlink()
            file.writelines(self._step.records.pieces(entry))
            file.flush()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _columns(content: bytes) -> dict[str, Any]:
    mail = parse_mail(content)
    people = [
        {"field": field, "address": address, "name": name, "domain": organisation_domain(address.rpartition("@")[2])}
        for field, (address, name) in mail.people
    ]
    return vars(mail) | {"people": people}
