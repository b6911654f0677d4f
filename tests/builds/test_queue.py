import json
import signal
import time

import psutil
import pytest

from harness import eventually
from knotary.cli.follow import follow, start_build
from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary_graph.builder.build import Builder
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.states import States
from knotary_graph.cypher.workers import Workers
from knotary_graph.snapshot.databases import Databases
from knotary_graph.snapshot.latest_erasure import LatestErasure


def frozen_loader(p):
    """Stops the loader where it is, so that a job gets no further than its load."""

    def found():
        try:
            return next((one for one in p.processes() if "knotary_graph.snapshot.loader" in one.cmdline()), None)
        except psutil.NoSuchProcess:
            return None

    loader = eventually(found)
    loader.suspend()
    return loader


@pytest.mark.cold
def test_cancelling_stops_a_load_and_leaves_nothing(p):
    p.depots()
    running, waiting = (start_build(p.session, pb.BuildOrder()) for _ in range(2))
    loader = frozen_loader(p)
    stalled = [("running", "process"), ("queued", None)]
    eventually(lambda: [(job["state"], job["step"]) for job in p.json("jobs")] == stalled)
    for job in (waiting, running):
        assert p.json("cancel", job.id)["state"] == "cancelled"
    assert not loader.is_running()
    assert [
        path for part in ("state", "cache/graphs", "tmp") for path in (p.data / part).rglob("*") if path.is_file()
    ] == []
    assert p.build()["build"] == 1


@pytest.mark.cold
def test_a_command_that_runs_its_own_services_can_be_cancelled_from_outside(p):
    p.depots()
    with p.start("build") as command:
        frozen_loader(p)
        [job] = p.json("jobs")
        p.cli("cancel", job["id"])
        assert "cancelled" in command.communicate(timeout=60)[1]
    with p.start("build") as command:
        frozen_loader(p)
        command.kill()
    assert p.json("build")["build"] == 1
    assert [job["state"] for job in p.json("jobs")] == ["cancelled", "cancelled", "done"]


@pytest.mark.cold
def test_a_command_fails_with_the_cause_when_one_of_its_services_dies(p):
    p.depots()
    with p.start("build") as command:
        frozen_loader(p)
        next(one for one in p.processes() if "knotary_ledger" in one.cmdline()).kill()
        assert "The ledger service stopped. It was killed by signal 9." in command.communicate(timeout=60)[1]
    eventually(lambda: not p.processes())


@pytest.mark.cold
def test_the_queue_survives_a_kill_and_keeps_its_order_and_its_errors(p):
    p.depots()
    with p.start("up") as up:
        up.stderr.readline()
        with p.start("build", "Depot", "--detach", "--json") as first:
            frozen_loader(p)
            ids = [json.loads(first.communicate()[0])["job"]]
        ids += [p.json("build", name, "--detach")["job"] for name in ("Nobody", "Van")]
        up.send_signal(signal.SIGKILL)
    eventually(lambda: not p.processes())
    assert p.json("status")["build"] is None
    assert follow(p.session, pb.Job(id=ids[2])).build == 2
    p.stop()
    jobs = p.json("jobs")
    assert [(job["id"], job["build"]) for job in jobs] == list(zip(ids, [1, None, 2], strict=True))
    assert "no entity 'Nobody'" in p.cli("jobs", ids[1])
    assert jobs[0]["summary"]["nodes"]["Depot"] == 2


def test_a_request_id_starts_one_job_and_each_step_reports(p):
    p.depots()
    builds = BuildServiceStub(p.session.channel)
    [job_id] = {builds.StartBuild(pb.StartBuildRequest(request_id="once")).job.id for _ in range(2)}
    *_, last = builds.WatchJob(pb.WatchJobRequest(id=job_id))
    assert [step.step for step in last.job.steps] == pb.Step.values()[1 : pb.Step.STEP_SWAP + 1]
    assert all(step.started.ToNanoseconds() <= step.ended.ToNanoseconds() <= time.time_ns() for step in last.job.steps)


def test_of_two_builders_one_commits_and_the_other_runs_again_after_it(p, tmp_path):
    class Overtaken(RunningJob):
        def report(self, step, progress=None):
            if step == pb.Step.STEP_SWAP and not rivals:
                rivals.append(p.build("Depot"))
            super().report(step, progress)

    p.depots()
    rivals = []
    assert p.status()["build"] is None
    process = Process("graph", p.stack.settings)
    ledger, databases = LedgerClient(process.channel("ledger")), Databases(process.settings, tmp_path)
    states = States(process, ledger, databases, LatestErasure(tmp_path))
    second = Builder(process, ledger, states, databases, Workers(), lambda commit: None)
    summary = second.run(Overtaken(pb.Job(id="second", order=pb.BuildOrder(cards=[pb.Card(entity="Van")]))))
    assert (rivals[0]["build"], summary.build) == (1, 2)
    eventually(lambda: p.one("MATCH (:Van)-[:BASED_AT]->(:Depot) RETURN count(*)") == 2)
