"""Durable appends of 200-byte records, against awaited one-record publishes to the same synced JetStream.

A producer with a writer's token sends each record as a JSON Lines batch of its own, with a random request id, through
AppendStream. Making the messages is part of the time. The ledger grows from each round to the next. For comparison, it
also sends the same bytes as the rows of larger batches, which then share an envelope, a request id and a proof.
"""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.measure import Bench, Run, report, services, timed
from knotary.access.keys import Role
from knotary.runtime.bus import Bus
from knotary.runtime.nats_names import ledger_subject
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import open_channel
from knotary.settings import Settings
from knotary.v1.ledger_pb2 import AppendStreamRequest
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.record_pb2 import RecordKind

_MODEL = "sources: {events: {push: true}}\nentities: {Event: {from: events, key: id}}\n"
_RECORD_BYTES = 200
_PER_REQUEST = 500


def run(bench: Bench) -> None:
    (bench.folder / "knotary.yaml").write_text(_MODEL)
    records, published, packed, single, rows = _records(), [], [], [], []
    with services(bench.folder) as addresses:
        process = Process("ledger", Settings(bench.folder, "default", addresses))
        with closing(Bus(process)) as bus:
            ledger = LedgerServiceStub(open_channel(addresses["ledger"], process.keys.issue("producer", Role.WRITER)))
            subject = ledger_subject("default", 0)  # The ledger's own generations start at 1.
            bus.make_stream("baseline", subject)
            for _ in range(bench.rounds):
                published.append(bus.run(_publish(bus, subject, records, bench.scaled(10_000))))
                packed.append(_append(ledger, records, bench.scaled(700) * _PER_REQUEST, _PER_REQUEST))
                single.append(_append(ledger, records, bench.scaled(20_000), 1))
                batched = _append(ledger, _batches(records), bench.scaled(1000), 1)
                rows.append(Run(batched.seconds / _PER_REQUEST, batched.peak_bytes))
    baseline = "awaited publish"
    report(f"Durable append of a record, {_PER_REQUEST} to a request", packed, baseline, published, "0.05")
    report("The same, one to a request", single, baseline, published)
    report(f"The same as a row, {_PER_REQUEST} to a batch", rows)


def _records() -> Iterator[tuple[str, bytes]]:
    rng = random.Random(1)
    for number in itertools.count():
        request_id = rng.randbytes(16).hex()
        row = f'{{"id": {number}, "sku": "{request_id[:8]}", "amount": {number % 9973}.50, "note": "{request_id * 6}'
        yield request_id, f'{row[: _RECORD_BYTES - 3]}"}}\n'.encode()


def _batches(records: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    while True:
        request_ids, rows = zip(*itertools.islice(records, _PER_REQUEST), strict=True)
        yield request_ids[0], b"".join(rows)


async def _publish(bus: Bus, subject: str, records: Iterator[tuple[str, bytes]], count: int) -> Run:
    started = time.perf_counter()
    for _, content in itertools.islice(records, count):
        await bus.jetstream.publish(subject, content)
    return Run((time.perf_counter() - started) / count)


def _append(ledger: LedgerServiceStub, records: Iterator[tuple[str, bytes]], count: int, per_request: int) -> Run:
    def requests() -> Iterator[AppendStreamRequest]:
        for _ in range(count // per_request):
            request = AppendStreamRequest()
            for request_id, content in itertools.islice(records, per_request):
                record = request.records.add()
                header, record.content = record.header, content
                header.kind, header.source, header.request_id = RecordKind.RECORD_KIND_BATCH, "events", request_id
            yield request

    run = timed(lambda: len({index for reply in ledger.AppendStream(requests()) for index in reply.indexes}))
    assert run.result == count
    return Run(run.seconds / count, run.peak_bytes)
