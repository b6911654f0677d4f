"""`knotary up` under load, and the audit that follows each fault."""

import json
import os
import random
import socket
import subprocess
import uuid
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from faults import load
from faults.director import Director
from harness import KNOTARY, eventually
from knotary.errors import UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.client import LedgerClient
from knotary.ledger.verify import Trust, verify_archive
from knotary.operations.runner.probes import answers
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.settings import DEFAULT_PORTS, FRONTS, SERVICES
from knotary.storage.store import Store
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.record_pb2 import RecordKind

PATIENCE_SECONDS = 180
_MODULES = {
    "loader": "knotary_graph.snapshot.loader",
    "cypher worker": "knotary_graph.cypher.worker",
    "document worker": "knotary_extraction.workers.process",
}
# The digest of each form of the graph. The first rig works them out, before anything is done to it.
_undisturbed = {}


def persist(call):
    """Its result, once the services are there to give one."""

    def attempt():
        with suppress(UnavailableError), calling("rig's"):
            return [call()]

    return eventually(attempt, PATIENCE_SECONDS)[0]


class Rig:
    def __init__(self, project, seed, tally):
        self.project, self.random, self.tally = project, random.Random(seed), tally
        self._exit, self._up = ExitStack(), None
        self.director = Director()
        self._exit.callback(self.director.close)
        self.addresses = {name: self._reserve_port() for name in (*DEFAULT_PORTS, "metrics")}
        self.environment = {f"KNOTARY_{name.upper()}_ADDRESS": self.addresses[name] for name in DEFAULT_PORTS}
        self.said = project.folder / "up.txt"
        self.step_seconds = {}
        self._edition, self._forms, self._done, self._checkpoint = 0, {}, [], None

    def start(self, **environment):
        self.project.model(load.MODEL)
        self.project.write("note.eml", load.note(0))
        self.environment |= environment
        self._exit.callback(self.stop)
        self.run_up()
        self.token = (self.project.data / "keys/admin.token").read_text()
        self.load = load.Load(self.addresses, self.token)
        self._exit.callback(self.load.stop)
        self.ledger = LedgerClient(self._exit.enter_context(open_channel(self.addresses["ledger"], self.token)))
        self.builds = BuildServiceStub(self.load.client.channel)
        self.load.tock()
        for number in range(1 if _undisturbed else 4):
            if number % 2 == 0:
                self.load.tick()
            _undisturbed.setdefault(((self._edition + 1) % 2, number // 2), self.build().summary.digest)
        assert len(set(_undisturbed.values())) == 4
        self.load.start()
        return self

    def close(self):
        self._exit.close()

    def run_up(self):
        with self.said.open("ab") as said:
            start = said.tell()
            environment = os.environ | self.environment | self.director.environment
            del environment["PYTEST_CURRENT_TEST"]  # NiceGUI would skip its own teardown.
            self._up = subprocess.Popen([KNOTARY, "up"], cwd=self.project.folder, env=environment, stderr=said)
        eventually(lambda: b"Serving" in self.said.read_bytes()[start:] or self._up.poll(), PATIENCE_SECONDS)
        assert self._up.poll() is None, self.said.read_text()

    def stop(self):
        self._up.terminate()
        return self._up.wait(PATIENCE_SECONDS)

    def find(self, victim):
        """The living process of that name, among those that this rig has started."""
        with suppress(psutil.NoSuchProcess):
            up = psutil.Process(self._up.pid)
            if victim == "up":
                return up
            for process in up.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    words = process.cmdline()
                    if "--config" in words if victim == "nats" else _MODULES.get(victim, f"knotary_{victim}") in words:
                        return process
        return None

    def kill(self, victim):
        """Whether it was there to be killed."""
        with suppress(psutil.NoSuchProcess):
            if process := self.find(victim):
                process.kill()
                eventually(lambda: has_ended(process))
                return True
        return False

    def await_services(self, *fronts):
        for service in ("nats", *SERVICES, *fronts):
            address = self.addresses[FRONTS.get(service, service)]
            eventually(lambda: self._revived() and answers(service, address, 1), PATIENCE_SECONDS)  # noqa: B023

    def queue(self, *, new_mail=False, **order):
        """Changes the files, and queues a build of them."""
        self._edition += 1
        self.project.write("vans.csv", load.vans(self._edition % 2, self._edition))
        if new_mail:
            self.project.write("note.eml", load.note(self._edition))
        request = pb.StartBuildRequest(request_id=uuid.uuid4().hex, order=pb.BuildOrder(**order))
        job = persist(lambda: self._revived() and self.builds.StartBuild(request, timeout=PATIENCE_SECONDS).job)
        self._forms[job.id] = self._edition % 2
        return job

    def ended(self, job):
        def watch():
            self._revived()
            return list(self.builds.WatchJob(pb.WatchJobRequest(id=job.id), timeout=PATIENCE_SECONDS))[-1].job

        job = persist(watch)
        assert "internal error" not in job.error.message
        if job.state == pb.JOB_STATE_DONE:
            self._done.append(job)
        if job.starts == 1:
            for step in job.steps:
                name = pb.Step.Name(step.step).removeprefix("STEP_").lower()
                self.step_seconds[name] = (step.ended.ToNanoseconds() - step.started.ToNanoseconds()) / 1e9
        return job

    def build(self, **options):
        """One fault is no reason for a job to fail."""
        job = self.ended(self.queue(**options))
        assert job.state == pb.JOB_STATE_DONE, job.error.message
        return job

    def doctor(self):
        with self.project.start("doctor", "--json") as command:
            return json.loads(command.communicate(timeout=PATIENCE_SECONDS)[0])["checks"]

    def audit(self):
        """Waits until producers and readers are served again, and holds all that they were told to the ledger."""
        self.await_services()
        assert self.director.failures == []
        counts = len(self.load.acknowledged), len(self.load.seen)
        eventually(
            lambda: (
                self.load.surprises or (len(self.load.acknowledged) > counts[0] and len(self.load.seen) > counts[1])
            ),
            PATIENCE_SECONDS,
        )
        persist(self.load.read)
        assert self.load.surprises == []
        acknowledged, seen = dict(self.load.acknowledged), list(self.load.seen)
        signed = persist(self.ledger.checkpoint)
        records, commits = persist(lambda: list(self.ledger.read())), persist(self.ledger.commits)
        self._audit_records(acknowledged, records)
        self._audit_builds(records, {one.commit.build: one.commit for one in commits}, seen)
        verified = verify_archive(Archive(Store(self.project.data)), Trust(None, self._checkpoint), live=True)
        assert verified.size >= signed.size
        self._checkpoint = signed.note.encode()
        self.tally["audits"] += 1

    def finish(self):
        self.build()
        self.audit()
        self.tally["records acknowledged"] += len(self.load.acknowledged)
        self.tally["answers to readers"] += len(self.load.seen)
        self.load.stop()
        assert self.stop() == 0
        assert self.project.processes() == []
        self.project.cli("verify")
        assert list((self.project.data / "tmp").glob(".*")) == []

    def _audit_records(self, acknowledged, records):
        batches = [record for record in records if record.kind == RecordKind.RECORD_KIND_BATCH]
        held = {record.request_id: (record.index, record.sha256) for record in batches}
        assert acknowledged.items() - held.items() == set(), "acknowledged records were lost"
        assert max(Counter(record.request_id for record in batches).values()) == 1, "records were doubled"
        for source in ("ticks", "tocks"):
            ids = [record.request_id for record in batches if record.source == source]
            assert ids == [f"{source} {number}" for number in range(len(ids))], "records are out of order"

    def _audit_builds(self, records, commits, seen):
        expected, read = {}, {0: 0}
        for commit in commits.values():
            if commit.pin >= len(records):
                continue
            form = self._forms[records[commit.pin].request_id.partition("-")[0]]
            ticks = read[commit.build] = sum(record.source == "ticks" for record in records[: commit.pin])
            digest, vans = _undisturbed[form, (ticks - 1) % 2], load.VANS[form]
            assert commit.digest.hex() == digest, f"build {commit.build} is not that of an undisturbed run"
            cypher = (vans, vans, str((ticks - 1) % 2))
            expected[commit.snapshot] = {"digest": digest, "edges": vans, "cypher": cypher}
        for job in self._done:
            assert job.summary.build in commits, "a job was done, but its commit was lost"
            assert records[commits[job.summary.build].pin].request_id.startswith(job.id)
            imported = sum(one.read for one in job.summary.imports if one.id == "ticks")
            assert imported == read[job.summary.build] - read[job.summary.build - 1], "a batch was not read just once"
        jobs = Counter(records[c.pin].request_id.partition("-")[0] for c in commits.values() if c.pin < len(records))
        assert max(jobs.values()) == 1, "a job committed twice"
        for snapshot, asked, answer in seen:
            assert answer == expected.get(snapshot, {}).get(asked), f"a reader saw a wrong snapshot {snapshot}"

    def _revived(self):
        """Nothing restarts `up` itself but its operator."""
        if self._up.poll() is not None:
            assert self._up.returncode == -9, self.said.read_text()
            self.run_up()
        return True

    def _reserve_port(self):
        holder = self._exit.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{holder.getsockname()[1]}"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
