"""A small project, and producers and readers that use it without a pause and note what they were told.

Its graph has four forms: the files have two, and the pushed `Tick` has two. So each build has a known digest.
"""

import hashlib
import itertools
import threading
import time

from knotary.client.blocking import Client
from knotary.errors import LimitError, UnavailableError
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1 import ledger_pb2 as pb
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.record_pb2 import RecordKind

MODEL = """
sources: {vans: vans.csv, mail: note.eml, ticks: {push: true}, tocks: {push: true}}
entities:
  Van: {from: vans, key: id, name: id, mode: merge, columns: {id: id, tick: tick, form: form}}
  Tick: {from: ticks, key: id}
relationships:
  HAS: {from: Van.tick, to: Tick}
extraction: {documents: [mail]}
"""
VANS = (2, 3)
CYPHER = "MATCH (v:Van) OPTIONAL MATCH (v)-[:HAS]->(t:Tick) RETURN count(v), count(t), min(t.value)"
_PAUSE_SECONDS = 0.25


def vans(form, edition):
    """Large enough to be stored in a chunk, and a new one each time."""
    return "id,tick,form,unused\n" + "".join(f"V{n},tick,{form},{edition:0>150000}\n" for n in range(VANS[form]))


def note(edition):
    return f"From: ann@example.org\nMessage-ID: <1@example.org>\nX-Edition: {edition}\nSubject: Vans\n\nAll is well.\n"


def _batch(source, number, value):
    header = pb.RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, request_id=f"{source} {number}", source=source)
    return pb.NewRecord(header=header, content=b'{"id": "%b", "value": "%d"}\n' % (source[:-1].encode(), value))


class Load:
    def __init__(self, addresses, token):
        self._channel = open_channel(addresses["ledger"], token)
        self._ledger, self.client = LedgerServiceStub(self._channel), Client(addresses["graph"], token, timeout=60)
        self._stopping, self._threads = threading.Event(), []
        self._ticks, self._tocks = 0, 0
        # The index and the hash of each record that was acknowledged, by request id.
        self.acknowledged = {}
        # What readers saw: (snapshot, what was asked, the answer).
        self.seen = []
        self.surprises = []

    def start(self):
        for work in (self.tick, self.tock, self._read_typed(), self._read_cypher):
            self._threads.append(threading.Thread(target=self._repeat, args=[work], daemon=True))
            self._threads[-1].start()

    def stop(self):
        self._stopping.set()
        for thread in self._threads:
            thread.join(1)
        self._channel.close()
        self.client.close()

    def tick(self):
        """One call for each batch. Each turns the value over, and comes with the one before, which is no news."""
        records = [_batch("ticks", n, n % 2) for n in range(max(0, self._ticks - 1), self._ticks + 1)]
        with calling("ledger"):
            reply = self._ledger.Append(pb.AppendRequest(records=records), timeout=60)
        self._note(records, [envelope.index for envelope in reply.envelopes])
        self._ticks += 1

    def tock(self):
        """A stream of calls, each of two batches that go in together. No build reads them."""
        calls = [
            [_batch("tocks", 2 * n + half, 1 - half) for half in (0, 1)] for n in range(self._tocks, self._tocks + 2)
        ]
        with calling("ledger"):
            replies = self._ledger.AppendStream((pb.AppendStreamRequest(records=one) for one in calls), timeout=60)
            for records, reply in zip(calls, replies, strict=True):
                self._note(records, reply.indexes)
                self._tocks += 1

    def read(self):
        self._read_typed()()
        self._read_cypher()

    def _note(self, records, indexes):
        for record, index in zip(records, indexes, strict=True):
            answer = (index, hashlib.sha256(record.content).digest())
            if self.acknowledged.setdefault(record.header.request_id, answer) != answer:
                self.surprises.append(f"{record.header.request_id} was doubled, or moved to {index}")

    def _read_typed(self):
        latest = 0

        def read():
            nonlocal latest
            schema, near = self.client.schema(), self.client.expand("Tick", "tick")
            self.seen += [(schema["snapshot"], "digest", schema["digest"])]
            self.seen += [(near["snapshot"], "edges", len(near["edges"]))]
            for earlier, later in itertools.pairwise([latest, schema["snapshot"], near["snapshot"]]):
                assert earlier <= later, f"snapshot {later} was served after {earlier}"
            latest = near["snapshot"]

        return read

    def _read_cypher(self):
        rows = self.client.query(CYPHER)
        self.seen += [(rows.snapshot, "cypher", tuple(rows.values[0]))]

    def _repeat(self, work):
        while not self._stopping.is_set():
            try:
                work()
            except (UnavailableError, LimitError):
                pass
            except Exception as error:
                if not self._stopping.is_set():
                    self.surprises.append(f"{work.__name__}: {error!r}")
            time.sleep(_PAUSE_SECONDS)
