"""Parses the documents that have not been parsed before into the state's tables."""

import hashlib
import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa

from knotary.ledger.records import Entry
from knotary.model.sources import Source
from knotary.pipeline.steps import Step
from knotary.v1.extraction_pb2 import ParsedBatch
from knotary.v1.state_pb2 import ExtractionState, ImportSummary
from knotary_extraction.document import Outcome, UnreadableError
from knotary_extraction.formats.files import Raw, documents_in
from knotary_extraction.parsing.document_rows import Copy, Parsed
from knotary_extraction.workers.pool import read_all
from knotary_extraction.workers.remote_parsing import RemoteParsing

_BATCH_ROWS = 10_000
_BATCH_BYTES = 64 * 2**20


class Parser:
    def __init__(self, step: Step, state: ExtractionState, sources: Mapping[str, Source]) -> None:
        self._step, self._state, self._sources = step, state, sources
        self._parsed, self._unchanged = Parsed(), Counter[str]()
        self._from_workers: list[pa.Table] = []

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

    def summary(self, source: str) -> ImportSummary:
        parsed = self._parsed
        return ImportSummary(
            added=parsed.added[source], skipped=parsed.skipped[source], unchanged=self._unchanged[source]
        )

    def _unknown(self, entries: Iterable[Entry]) -> Iterator[Copy]:
        bench, batches = self._step.bench, self._state.batches
        known = set(bench.rows(f"select source, path, copy from {bench.scan(*batches)}") if batches else ())
        for entry in entries:
            record, source, path = entry.envelope.index, entry.envelope.source, entry.envelope.path
            reading = self._sources[source]
            try:
                with self._opened(entry) as file:
                    for raw in documents_in(path, file, reading.format, reading.encoding, bench.folder):
                        bench.check_cancelled()
                        sha256 = hashlib.sha256(
                            raw.content.strip() if raw.format == "mbox" else raw.content
                        ).hexdigest()
                        # A mailbox that has grown is a new record, but the messages that it had are not new evidence.
                        if (source, path, sha256) in known:
                            self._unchanged[source] += 1
                        else:
                            known.add((source, path, sha256))
                            yield Copy(record, source, path, sha256, raw)
            except UnreadableError as problem:
                whole = Copy(record, source, path, "", Raw(path, None, reading.encoding, b""))
                self._parsed.add(whole, Outcome(problems=[str(problem)]))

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

    def _save(self, tables: list[pa.Table]) -> None:
        if any(map(len, tables)):
            bench = self._step.bench
            table = bench.append(None, pa.concat_tables(tables))
            self._state.batches.append(bench.save(f"from {table}"))
            bench.drop(table)
