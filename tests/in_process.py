"""Builds of tables with staging's own steps, in this process and on a ledger in memory: quick enough for many."""

import hashlib
import itertools

from knotary.ledger.erasures import Erasures
from knotary.ledger.records import Entry
from knotary.pipeline.steps import Step
from knotary.settings import Settings
from knotary.storage.state import save_state
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench
from knotary.v1.build_pb2 import BuildOrder, Card
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import Commit, Envelope, Record, RecordKind, Retraction
from knotary.v1.staging_pb2 import CollectRequest
from knotary.v1.state_pb2 import State
from knotary.versions import RULES_VERSION
from knotary_graph.builder.step_outputs import add_imported, add_related, begun
from knotary_graph.builder.steps import makes_snapshot
from knotary_graph.snapshot.digest import digest_of
from knotary_staging.importing.stage import stage
from knotary_staging.relating.relate import relate
from knotary_staging.sources.collect import collect


class Ledger:
    def __init__(self):
        self.entries = []
        self.append(RecordHeader(kind=RecordKind.RECORD_KIND_GENESIS), b"")

    def append(self, header, content):
        envelope = Envelope(index=len(self.entries), kind=header.kind, source=header.source, path=header.path)
        envelope.size, envelope.sha256 = len(content), hashlib.sha256(content).digest()
        if header.HasField("screening"):
            envelope.screening.CopyFrom(header.screening)
        envelope.time.FromSeconds(1_800_000_000 + envelope.index)
        self.entries.append(Entry(envelope, Record(content=content)))
        return envelope

    def append_all(self, records):
        return [self.append(one.header, one.content) for one in records]

    def read(self, first, count):
        return (entry.envelope for entry in self.entries[first : first + count])

    def of_kind(self, kind, first=0):
        return (entry.envelope for entry in self.entries[first:] if entry.envelope.kind == kind)


class Records:
    def __init__(self, entries, erasures=None):
        self.entry, self._entries, self.erasures = entries.__getitem__, entries, erasures or Erasures()

    def read(self, first, last):
        return self._entries[first : last + 1]

    def entries(self, indexes):
        return map(self.entry, indexes)

    def content(self, entry):
        return entry.record.content

    def pieces(self, entry):
        return [entry.record.content]


class Folder:
    def __init__(self, path, model=""):
        self.path, self.ledger, self.state, self._parent = path, Ledger(), State(), 0
        self.erasures = None
        self._data = path / "knotary-data"
        self._data.mkdir(parents=True)
        self.write("knotary.yaml", model)

    def write(self, name, content):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def push(self, source, content, name="batch.csv"):
        self.ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source=source, path=name), content.encode())

    def retract(self, record):
        self._append(RecordKind.RECORD_KIND_RETRACTION, Retraction(record=record))

    def build(self, force=False, **card):
        """Returns the digest. No check or guard is applied."""
        order, store = BuildOrder(every=Card(**card), force=force), Store(self._data)
        with Workbench.opened(store, self._data) as bench:
            step = Step(bench, Records(self.ledger.entries, self.erasures), self.ledger, lambda *_: None)
            request = CollectRequest(parent=self._parent, state=self.state, order=order)
            pin = collect(step, Settings(self.path, "default", {}), request)
            pinned = self._append(RecordKind.RECORD_KIND_PIN, pin)
            state = begun(pinned, self.state)
            add_imported(state, pin, imported := stage(step, pinned.index, self.state))
            self.extract(step, state, imported.linkable)
            if makes_snapshot(pin):
                add_related(state, relate(step, State.FromString(state.SerializeToString())))
        commit = Commit(parent=self._parent, pin=pinned.index, build=pinned.index, rules_version=RULES_VERSION)
        commit.state = save_state(store, state)
        self.state, self._parent = state, self._append(RecordKind.RECORD_KIND_COMMIT, commit).index
        return digest_of(store, state, lambda: None)

    def extract(self, step, state, linkable):
        """Tables need no extraction. A test of documents puts the step here."""

    def nodes(self, *columns):
        """The nodes of T by their `id`: some columns, or else the values that are not null."""
        import pyarrow.parquet as pq

        table = self.state.entities["T"].nodes
        rows = pq.read_table(self._data / f"state/tables/{table.sha256}.parquet").to_pylist() if table.rows else []
        if columns:
            return {row["p_id"]: tuple(row[column] for column in columns) for row in rows}
        names = [one.name for one in itertools.filterfalse(lambda one: one.name == "id", table.properties)]
        return {row["p_id"]: {n: row[f"p_{n}"] for n in names if row[f"p_{n}"] is not None} for row in rows}

    def _append(self, kind, message):
        return self.ledger.append(RecordHeader(kind=kind), message.SerializeToString())
