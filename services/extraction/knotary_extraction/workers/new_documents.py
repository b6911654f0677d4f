"""Parses the documents that have not been parsed before into the state's tables."""

import hashlib
import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa

from knotary.formats.unpacking import compression_of
from knotary.ledger.records import Entry
from knotary.model.sources import Source
from knotary.pipeline.steps import Step
from knotary.tables.sql import literal
from knotary.v1.extraction_pb2 import ParsedBatch
from knotary.v1.state_pb2 import ExtractionState, ImportSummary
from knotary_extraction.formats.files import documents_in
from knotary_extraction.parsing.document_rows import Copy, Parsed, hashed_bytes
from knotary_extraction.workers.grown_mailbox import End, end_of_mailbox
from knotary_extraction.workers.known_copies import KnownCopies
from knotary_extraction.workers.pool import read_all
from knotary_extraction.workers.remote_parsing import RemoteParsing

_BATCH_ROWS = 10_000
_BATCH_BYTES = 64 * 2**20
_MOVED = "_record, _line, source, path, member, copy, part"


class Parser:
    def __init__(
        self, step: Step, state: ExtractionState, sources: Mapping[str, Source], on_batch: Callable[[], None]
    ) -> None:
        self._step, self._state, self._sources, self._on_batch = step, state, sources, on_batch
        self._parsed, self._unchanged = Parsed(), Counter[str]()
        self._from_workers: list[pa.Table] = []
        # Where the new versions of files have the copies that were known.
        self._moved: list[dict[str, object]] = []
        # Queries for more such rows: the messages of grown mailboxes that were not read.
        self._passed_over: list[str] = []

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
        known = KnownCopies(self._step.bench, self._state.batches)
        for copy in self._copies(entries, known):
            # A mailbox that has grown is a new record, but the messages that it had are not new evidence.
            if known.has(copy):
                self._unchanged[copy.source] += 1
                self._moved.append(copy.origin)
                self._parsed.rows += [] if copy.raw.format == "mbox" else [copy.origin]
            else:
                self._parsed.rows += [copy.origin | {"completes": one} for one in known.beginnings_of(copy)]
                known.add(copy)
                yield copy

    def _copies(self, entries: Iterable[Entry], known: KnownCopies) -> Iterator[Copy]:
        bench = self._step.bench
        for entry in entries:
            record, source, path = entry.envelope.index, entry.envelope.source, entry.envelope.path
            reading = self._sources[source]
            end = self._pass_over_known_messages(entry) if known.load(source, path) else None
            chosen, lines_before = ("mbox", end.lines_before) if end else (reading.format, 0)
            with self._opened(entry, end) as file:
                for raw in documents_in(path, file, chosen, reading.encoding, bench.folder):
                    bench.check_cancelled()
                    sha256 = hashlib.sha256(hashed_bytes(raw)).hexdigest()
                    yield Copy(record, source, path, sha256, raw._replace(line=lines_before + raw.line))

    def _pass_over_known_messages(self, entry: Entry) -> End | None:
        """If a file is a mailbox that has only grown, counts its earlier messages as known, and gives the rest."""
        bench, records, envelope, state = self._step.bench, self._step.records, entry.envelope, self._state
        if len(entry.record.chunks) < 2 or compression_of(envelope.path):
            return None
        tables = [state.batches, [state.moved]] if state.moved.rows else [state.batches]
        rows = " union ".join(
            f"select {_MOVED} from {bench.scan(*one)} where part = 0"
            f" and source = {literal(envelope.source)} and path = {literal(envelope.path)}"
            for one in tables
        )
        held = bench.temporary(f"from ({rows}) qualify _record = max(_record) over ()")
        [(record, first_line, last_line)] = bench.rows(f"select max(_record), min(_line), max(_line) from {held}")
        # Only the messages of a mailbox start below the first line.
        if first_line == 1 or not (end := end_of_mailbox(records, records.entry(record), entry, last_line)):
            return None
        earlier = f"{held} where _line <= {end.lines_before}"
        self._unchanged[envelope.source] += bench.count(earlier)
        self._passed_over.append(f"select * replace ({envelope.index}::bigint as _record) from {earlier}")
        return end

    def _opened(self, entry: Entry, end: End | None) -> IO[bytes]:
        if not entry.record.chunks:
            return io.BytesIO(entry.record.content)
        file = tempfile.TemporaryFile(dir=self._step.bench.folder)  # noqa: SIM115 The caller closes it.
        file.writelines(end.pieces if end else self._step.records.pieces(entry))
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
        bench, before, queries = self._step.bench, self._state.moved, self._passed_over
        if self._moved:
            queries.append(f"select {_MOVED} from {bench.append(None, pa.Table.from_pylist(self._moved))}")
        if queries:
            every = " union ".join([*queries, f"from {bench.scan(before)}"] if before.rows else queries)
            last = "_record = max(_record) over (partition by source, path)"
            before.CopyFrom(bench.save(f"from ({every}) qualify {last} order by all"))

    def _save(self, tables: list[pa.Table]) -> None:
        if any(map(len, tables)):
            bench = self._step.bench
            table = bench.append(None, pa.concat_tables(tables))
            self._state.batches.append(bench.save(f"from {table}"))
            bench.drop(table)
            self._on_batch()
