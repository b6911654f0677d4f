"""Parses the documents that have not been parsed before into the state's tables."""

import hashlib
import io
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa

from knotary.ledger.records import Entry
from knotary.model.sources import Source
from knotary.pipeline.steps import Step
from knotary.tables.workbench import Workbench
from knotary.v1.extraction_pb2 import ParsedBatch
from knotary.v1.state_pb2 import ExtractionState, ImportSummary, Table
from knotary_extraction.formats.files import documents_in
from knotary_extraction.parsing.document_rows import Copy, Parsed, hashed_bytes
from knotary_extraction.workers.pool import read_all
from knotary_extraction.workers.remote_parsing import RemoteParsing

_BATCH_ROWS = 10_000
_BATCH_BYTES = 64 * 2**20


class _KnownCopies:
    """The copies that have been parsed, by where they were."""

    def __init__(self, bench: Workbench, batches: Sequence[Table]) -> None:
        self._parsed: set[tuple[str, ...]] = set()
        self._sizes = defaultdict[tuple[object, ...], dict[str, int]](dict)
        query = "select source, path, member, _line, copy, size, unread from {} where part = 0 and id is not null"
        for *file, line, sha256, size, unread in bench.rows(query.format(bench.scan(*batches))) if batches else ():
            self._sizes[*file, line][sha256] = size
            # A file that failed is read again, so that the rejects name the record that is current.
            if not unread or line > 1:
                self._parsed.add((*file, sha256))

    def has(self, copy: Copy) -> bool:
        return (copy.source, copy.path, copy.raw.member, copy.sha256) in self._parsed

    def add(self, copy: Copy) -> None:
        self._parsed.add((copy.source, copy.path, copy.raw.member, copy.sha256))
        self._sizes_at(copy)[copy.sha256] = len(hashed_bytes(copy.raw))

    def beginnings_of(self, copy: Copy) -> list[str]:
        """The earlier copies in a mail's place that were only its first bytes."""
        content = memoryview(hashed_bytes(copy.raw))
        earlier = self._sizes_at(copy).items() if copy.raw.format in (None, "eml", "mbox", "msg") else ()
        return [
            sha256
            for sha256, size in earlier
            if size < len(content) and hashlib.sha256(content[:size]).hexdigest() == sha256
        ]

    def _sizes_at(self, copy: Copy) -> dict[str, int]:
        return self._sizes[copy.source, copy.path, copy.raw.member, copy.raw.line]


class Parser:
    def __init__(self, step: Step, state: ExtractionState, sources: Mapping[str, Source]) -> None:
        self._step, self._state, self._sources = step, state, sources
        self._parsed, self._unchanged = Parsed(), Counter[str]()
        self._from_workers: list[pa.Table] = []
        # Where the new versions of files have the copies that were known.
        self._moved: list[dict[str, object]] = []

    def parse(self, entries: Iterable[Entry], remote: RemoteParsing | None) -> None:
        check_cancelled, copies = self._step.bench.check_cancelled, self._unknown(entries)
        with ExitStack() as stack:
            if remote:
                copies = stack.enter_context(closing(remote.share(copies, self._add_table, check_cancelled)))
            outcomes = stack.enter_context(closing(read_all(((one, one.raw) for one in copies), check_cancelled)))
            for copy, outcome in outcomes:
                self._parsed.add(copy, outcome)
                if len(self._parsed.rows) >= _BATCH_ROWS or self._parsed.characters >= _BATCH_BYTES:
                    self._save([self._parsed.take_table()])
        self._save([self._parsed.take_table(), *self._from_workers])
        self._save_moved()

    def summary(self, source: str) -> ImportSummary:
        parsed = self._parsed
        return ImportSummary(
            added=parsed.added[source], skipped=parsed.skipped[source], unchanged=self._unchanged[source]
        )

    def _unknown(self, entries: Iterable[Entry]) -> Iterator[Copy]:
        known = _KnownCopies(self._step.bench, self._state.batches)
        for copy in self._copies(entries):
            # A mailbox that has grown is a new record, but the messages that it had are not new evidence.
            if known.has(copy):
                self._unchanged[copy.source] += 1
                self._moved.append(copy.origin)
                self._parsed.rows += [] if copy.raw.format == "mbox" else [copy.origin]
            else:
                self._parsed.rows += [copy.origin | {"completes": one} for one in known.beginnings_of(copy)]
                known.add(copy)
                yield copy

    def _copies(self, entries: Iterable[Entry]) -> Iterator[Copy]:
        bench = self._step.bench
        for entry in entries:
            record, source, path = entry.envelope.index, entry.envelope.source, entry.envelope.path
            reading = self._sources[source]
            with self._opened(entry) as file:
                for raw in documents_in(path, file, reading.format, reading.encoding, bench.folder):
                    bench.check_cancelled()
                    yield Copy(record, source, path, hashlib.sha256(hashed_bytes(raw)).hexdigest(), raw)

    def _opened(self, entry: Entry) -> IO[bytes]:
        if not entry.record.chunks:
            return io.BytesIO(entry.record.content)
        file = tempfile.TemporaryFile(dir=self._step.bench.folder)  # noqa: SIM115 The caller closes it.
        file.writelines(self._step.records.pieces(entry))
        return file

    def _add_table(self, table: pa.Table, answer: ParsedBatch) -> None:
        self._parsed.added.update(answer.added)
        self._parsed.skipped.update(answer.skipped)
        tables = self._from_workers
        tables.append(table)
        if sum(map(len, tables)) >= _BATCH_ROWS or sum(one.nbytes for one in tables) >= _BATCH_BYTES:
            self._save(tables)
            tables.clear()

    def _save_moved(self) -> None:
        """Keeps only what the last version of each file says, or a mailbox would be listed once for each night."""
        if self._moved:
            bench, before = self._step.bench, self._state.moved
            rows = f"from {bench.append(None, pa.Table.from_pylist(self._moved))}"
            both = f"{rows} union by name from {bench.scan(before)}" if before.rows else rows
            last = "_record = max(_record) over (partition by source, path)"
            before.CopyFrom(bench.save(f"from ({both}) qualify {last} order by all"))

    def _save(self, tables: list[pa.Table]) -> None:
        if any(map(len, tables)):
            bench = self._step.bench
            table = bench.append(None, pa.concat_tables(tables))
            self._state.batches.append(bench.save(f"from {table}"))
            bench.drop(table)
