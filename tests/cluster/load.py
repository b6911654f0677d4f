"""A producer, a caller of builds and a reader for each server, all of which try again as real ones would."""

import itertools
import json
import threading
from contextlib import suppress
from email.message import EmailMessage

from cluster.deployment import PATIENCE_SECONDS
from harness import eventually
from knotary import Client
from knotary.cli.follow import run_build
from knotary.cli.session import Session
from knotary.errors import NoSnapshotError, UnavailableError
from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind

MODEL = """
name: {name}
sources:
  depots: depots.csv
  parcels: {{push: true}}
  mail: "mail/*"
entities:
  Depot: {{from: depots, key: id, name: town}}
  Parcel: {{from: parcels, key: id}}
relationships:
  HELD_AT: {{from: Parcel.depot, to: Depot}}
extraction: {{documents: [mail]}}
"""
ROWS = 20


def write_project(project, name):
    project.model(MODEL.format(name=name))
    project.write("depots.csv", f"id,town\nD0,Leeds\nD1,Derby of {name}\n")
    write_mail(project, 0)


def write_mail(project, number):
    made = EmailMessage()
    made["From"], made["Message-ID"] = f"Ines Varga <ines{number}@harbour.example>", f"<{number}@harbour.example>"
    made["Date"] = "1 Jun 2026 09:00 +0200"
    made.set_content(f"Dr. Ottilie Brandt paid Kestrel Marine Ltd on {number + 1} May 2026.")
    project.write(f"mail/{number}.eml", made.as_bytes())


def push(ledger, number):
    rows = (json.dumps({"id": f"P{number}-{row}", "depot": f"D{row % 2}"}) for row in range(ROWS))
    header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source="parcels", request_id=f"batch {number}")
    return ledger.append(header, "\n".join(rows).encode())


def session_of(workspace, server=0):
    addresses = {
        "graph": workspace.all("server")[server].address("7410"),
        "ledger": workspace.address("ledger", "7411"),
    }
    return Session(addresses, workspace.token, lasting=True)


class Load:
    def __init__(self, workspace):
        self._workspace, self._ended = workspace, threading.Event()
        self.acknowledged, self.builds, self.digests, self.faults = [], [], {}, []
        self.reads = [0 for _ in workspace.all("server")]
        work = [(self._produce,), (self._build,), *((self._read, server) for server in range(len(self.reads)))]
        self._threads = [threading.Thread(target=self._run, args=one, daemon=True) for one in work]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        for thread in self._threads:
            thread.join(PATIENCE_SECONDS)

    def moves_on(self):
        """Until a batch that was sent after now is in a build, and every server has been read since."""
        for done in (self.acknowledged, self.builds):
            wanted = len(done) + 2
            eventually(lambda done=done, wanted=wanted: self.faults or len(done) >= wanted, PATIENCE_SECONDS)
        reads = list(self.reads)
        eventually(lambda: self.faults or all(map(int.__gt__, self.reads, reads)), PATIENCE_SECONDS)
        assert not self.faults

    def _run(self, work, *arguments):
        try:
            work(*arguments)
        except Exception as error:
            self.faults.append((work.__name__, error))

    def _produce(self):
        ledger = session_of(self._workspace).ledger()
        for number in itertools.count():
            while len(self.acknowledged) == number:  # Even at the end, so that it is known what the ledger has.
                with suppress(UnavailableError):
                    self.acknowledged.append(push(ledger, number).index)
            if self._ended.wait(0.3):
                return

    def _build(self):
        sessions = [session_of(self._workspace, server) for server in range(len(self.reads))]
        for session in itertools.cycle(sessions):
            with suppress(UnavailableError):
                self.builds.append(run_build(session, BuildOrder()).build)
            if self._ended.wait(1):
                return

    def _read(self, server):
        """No fault in these tests may fail a read."""
        client, last = Client(self._workspace.all("server")[server].address("7410"), self._workspace.token), 0
        while not self._ended.wait(0.3):
            with suppress(NoSnapshotError):
                schema = client.schema()
                assert schema["snapshot"] >= last
                last = schema["snapshot"]
                assert self.digests.setdefault(last, schema["digest"]) == schema["digest"]
                [(parcels, held)] = client.query(
                    "MATCH (p:Parcel) OPTIONAL MATCH (p)-[h:HELD_AT]->() RETURN count(p), count(h)"
                ).values
                assert parcels == held
                assert parcels % ROWS == 0
                assert client.ground("What is held at Leeds?")["citations"]
                self.reads[server] += 1
