import dataclasses
import http.server
import json
import threading
from datetime import UTC, datetime, timedelta

import pytest

from harness import DEPOTS, eventually
from knotary.runtime.process import Process
from knotary.v1.build_pb2 import JobState, ListWorkflowsRequest, StartBuildRequest, WatchJobRequest
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary_graph.builder.queue_stream import QueueStream
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.workflows import Workflows, next_run

NIGHTLY = "workflows: {nightly: {cron: '30 2 * * *', timezone: Europe/Berlin, retries: 1, cards: [{entity: Depot}]}}\n"


@pytest.mark.parametrize("cron", ["0 2 * * *", "30 2 * * *", "0 3 * * *", "0 0 * * *"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"])
def test_a_year_has_one_run_each_night_whatever_the_clocks_do(cron, zone):
    runs = [next_run(cron, zone, datetime(2026, 1, 1, tzinfo=UTC))]
    while len(runs) <= 365:
        runs.append(next_run(cron, zone, runs[-1]))
        # Asked again within an hour that repeats, it must not find the same night.
        assert next_run(cron, zone, runs[-2] + timedelta(minutes=45)) == runs[-1]
    assert runs[-1] - runs[0] == timedelta(days=365)


class Scheduler:
    """Workflows with a clock that the test sets. Its jobs run on the project's real services."""

    def __init__(self, p):
        self.builds, self.started = BuildServiceStub(p.session.channel), []
        # The services' own scheduler must not see this model's workflows.
        folder = p.folder / "scheduled"
        p.write("scheduled/knotary.yaml", DEPOTS + NIGHTLY)
        self.settings = dataclasses.replace(p.stack.settings, project=folder, transient=("graph",))
        self.builds.ListWorkflows(ListWorkflowsRequest())  # Nor their state, which it reads once.
        self.queue, self.now = QueueStream(Process("graph", p.stack.settings)), datetime(2026, 6, 1, tzinfo=UTC)

    def restart(self):
        self.workflows = Workflows(self.settings, self, self.queue, lambda: self.now)

    def wait(self, **time):
        self.now += timedelta(**time)
        self.workflows.tick()
        return len(self.started)

    def start(self, request_id, job):
        job.id = self.builds.StartBuild(StartBuildRequest(request_id=request_id, order=job.order)).job.id
        self.started.append(job)
        return job

    def get(self, job_id):
        *_, last = self.builds.WatchJob(WatchJobRequest(id=job_id))
        last.job.workflow, last.job.retry = "nightly", self.started[-1].retry
        return RunningJob(last.job)


def test_runs_come_when_due_and_those_missed_happen_once(p):
    p.depots()
    scheduler = Scheduler(p)
    scheduler.restart()
    assert [scheduler.wait(minutes=m) for m in (0, 29, 1, 1)] == [0, 0, 1, 1]
    assert p.status()["nodes"] == {"Depot": 2, "Van": 0, "Driver": 0}
    scheduler.restart()
    assert [scheduler.wait(days=5), scheduler.wait(minutes=1)] == [2, 2]
    scheduler.workflows.pause("nightly", True)
    scheduler.restart()
    assert scheduler.wait(days=3) == 2
    scheduler.workflows.pause("nightly", False)
    assert [scheduler.wait(minutes=1), scheduler.wait(days=1)] == [2, 3]


def test_a_failed_run_is_tried_again_and_then_calls_the_webhook(p, monkeypatch):
    calls = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    p.depots()
    p.write("depots.csv", "id,town\nD1,Secret,extra\n")
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("KNOTARY_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/")
        scheduler = Scheduler(p)
        scheduler.restart()
        assert [scheduler.wait(minutes=m) for m in (0, 30, 0)] == [0, 1, 1]
        assert calls == []
        assert [scheduler.wait(minutes=m) for m in (1, 1, 60)] == [2, 2, 2]
        eventually(lambda: calls)
        server.shutdown()
    [call] = calls
    assert (call["workflow"], call["job"], call["reason"]) == (
        "nightly",
        scheduler.started[1].id,
        "ERROR_REASON_BAD_INPUT",
    )
    assert "Secret" not in str(call)
    assert scheduler.workflows.all()[0].last_state == JobState.JOB_STATE_FAILED


def test_the_commands(p):
    p.depots()
    p.model(DEPOTS + NIGHTLY)
    assert p.json("workflows", "run", "nightly")["nodes"]["Depot"] == 2
    [nightly] = p.json("workflows")
    assert (nightly["last_state"], nightly["next_run"][-7:]) == ("done", ":30:00Z")
    assert "paused" in p.cli("workflows", "pause", "nightly")
    assert "Did you mean 'nightly'" in p.cli("workflows", "resume", "nighty", status=1)
