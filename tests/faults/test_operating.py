"""What an operator sees: metrics, `doctor`, overload, and stopping."""

import hashlib
import itertools
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import eventually
from knotary.access.keys import Keys, Role
from knotary.errors import UnavailableError
from knotary.operations.runner.child import MAX_LOG_BYTES
from knotary.runtime.rpc.channel import open_channel
from knotary.runtime.rpc.server import MAX_CALLS, MAX_REQUEST_BYTES, MAX_USERS_STREAMS
from knotary.settings import FRONTS
from knotary.v1 import ledger_pb2
from knotary.v1.graph_pb2 import EXPORT_FORMAT_KUZU, ExportRequest, QueryRequest
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.record_pb2 import RecordKind
from ledger_harness import RunningLedger, file_header, flip

ALERTS = Path(__file__).parents[2] / "deploy/alerts.yml"


def verdicts(p, *args, status=0, env=None):
    with p.start("doctor", "--json", *args, env=env) as command:
        out, err = command.communicate(timeout=120)
    assert (command.returncode, err) == (status, "")
    found = {one["check"]: one["status"] for one in json.loads(out)["checks"] if one["status"] != "ok"}
    return {check: verdict for check, verdict in found.items() if check not in FRONTS}  # A `Project` runs none.


def test_doctor_finds_what_is_wrong_with_services_up_and_down(p):
    p.depots()
    assert (verdicts(p), p.data.exists()) == ({}, False)
    p.write("vans.csv", "id,depot\nV1\n")
    p.failure()
    assert verdicts(p) == {"jobs": "warning"}
    server = ("--server", p.session.addresses["graph"], "--token")
    assert verdicts(p, *server, Keys(p.data / "keys").issue("looker", Role.READER)) == {"jobs": "warning"}
    assert verdicts(p, *server, "wrong", status=1) == {"token": "failed"}
    p.stack.children["staging"].end()
    assert verdicts(p, status=1) == {"staging": "failed", "jobs": "warning"}
    p.stop()
    flip(max(p.data.glob("archive/segments/*")))
    p.model("entities: [")
    found = verdicts(p, status=1, env={"KNOTARY_KEEP_BUILDS": "many"})
    assert found == dict.fromkeys(("model", "settings", "archive"), "failed")


def test_a_service_that_is_stopped_finishes_its_calls_and_cuts_its_followers(p):
    def pieces():
        yield b"begun"
        eventually(lambda: list((p.data / "archive/content").glob("*/*")))
        ledger.stack.children["ledger"].process.terminate()
        eventually(refused)
        yield b"ended"

    def refused():
        with (
            open_channel(ledger.stack.settings.addresses["ledger"], "") as channel,
            pytest.raises(grpc.RpcError) as end,
        ):
            LedgerServiceStub(channel).GetHead(ledger_pb2.GetHeadRequest())
        return end.value.code() == grpc.StatusCode.UNAVAILABLE

    ledger, filler = RunningLedger(p), [bytes(4 * 2**20)] * 3
    try:
        next(followed := ledger.client.follow(0))
        sha256 = hashlib.sha256(b"".join(filler) + b"begunended").digest()
        assert ledger.client.append_large(file_header(), sha256, itertools.chain(filler, pieces())).index == 1
        with pytest.raises(UnavailableError):
            list(followed)
        assert ledger.stack.children["ledger"].process.wait() == 0
    finally:
        ledger.stop()
    assert max(p.data.glob("archive/checkpoints/*")).name.startswith(f"{2:020}")


@pytest.mark.long
def test_one_page_has_the_metrics_of_every_service(rig):
    def scrape():
        page = httpx2.get(url, headers={"authorization": f"Bearer {reader}"}, trust_env=False, timeout=60).text
        return page, [sample for family in text_string_to_metric_families(page) for sample in family.samples]

    def value(name, **labels):
        return sum(one.value for one in scrape()[1] if one.name == name and labels.items() <= one.labels.items())

    rig.start(KNOTARY_METRICS_ADDRESS=rig.addresses["metrics"])
    url, reader = f"http://{rig.addresses['metrics']}/metrics", Keys(rig.project.data / "keys").issue("p", Role.READER)
    assert httpx2.get(url, trust_env=False).status_code == 401
    rig.kill("staging")
    build = rig.build().summary.build
    rig.audit()
    acknowledged = len(rig.load.acknowledged)
    assert value("knotary_appended_records_total", service="ledger") >= acknowledged
    assert value("knotary_step_seconds_count", step="import") == value("knotary_jobs_total", outcome="done") == build
    assert value("knotary_snapshot") == build
    assert 0 < value("knotary_snapshot_age_seconds") < 600
    assert value("knotary_call_seconds_count", method="GraphService/Query") > 0
    assert value("knotary_restarts_total") == value("knotary_restarts_total", service="staging") == 1
    eventually(lambda: value("knotary_service_up") == 7)
    page, samples = scrape()
    assert set(re.findall(r"\b(?:knotary|process)_\w+", ALERTS.read_text())) <= {one.name for one in samples}
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
    rig.finish()
    for log in (rig.project.data / "logs").glob("*.log"):
        if log.name != "nats.log":
            subject = "call" if log.name.startswith("access-") else "event"
            assert all(subject in json.loads(line) for line in log.read_text().splitlines())


@pytest.mark.long
def test_overload_is_refused_memory_stays_bounded_and_builds_go_on(rig):
    def outcome(call):
        try:
            call()
        except grpc.RpcError as failure:
            return failure.code()
        return grpc.StatusCode.OK

    def flood():
        """Slow queries, and the largest requests that get as far as being refused."""
        record = ledger_pb2.NewRecord(content=bytes(MAX_REQUEST_BYTES - 100))
        record.header.kind = RecordKind.RECORD_KIND_BATCH
        request = ledger_pb2.AppendRequest(records=[record])
        slow = QueryRequest(cypher="UNWIND range(1, 2000) AS a UNWIND range(1, 500) AS b RETURN sum(a * b)")
        with ThreadPoolExecutor(400) as callers:
            codes = set(callers.map(outcome, [lambda: list(graph.Query(slow))] * 400))
            assert codes == {grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED}
            assert grpc.StatusCode.OK not in set(callers.map(outcome, [lambda: ledger.Append(request)] * 400))

    rig.start()
    graph = GraphServiceStub(rig.load.client.channel)
    with open_channel(rig.addresses["ledger"], rig.token) as channel:
        ledger = LedgerServiceStub(channel)
        followers = [ledger.Follow(ledger_pb2.FollowRequest(first=0)) for _ in range(300)]
        codes = [outcome(one.__next__) for one in followers]
        assert MAX_USERS_STREAMS // 2 < codes.count(grpc.StatusCode.OK) <= MAX_USERS_STREAMS
        assert set(codes) == {grpc.StatusCode.OK, grpc.StatusCode.RESOURCE_EXHAUSTED}
        rig.build()
        for one in followers:
            one.cancel()
        oversized = ledger_pb2.AppendRequest(records=[ledger_pb2.NewRecord(content=bytes(MAX_REQUEST_BYTES))])
        assert outcome(lambda: ledger.Append(oversized)) == grpc.StatusCode.RESOURCE_EXHAUSTED
        for _ in range(2):
            flood()
    for service in ("ledger", "graph"):
        status = Path(f"/proc/{rig.find(service).pid}/status").read_text()
        peak_mib = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024
        rig.tally[f"MiB at most in the {service} service, under overload"] = peak_mib
        assert peak_mib < 1.5 * MAX_CALLS * MAX_REQUEST_BYTES / 2**20
    assert "stopped" not in rig.said.read_text()
    rig.finish()


@pytest.mark.long
def test_exports_that_nobody_reads_give_up_their_places(p, monkeypatch):
    monkeypatch.setenv("KNOTARY_HANG_SECONDS", "3")
    p.table("id,text\n" + "".join(f"K{n},{hashlib.shake_128(bytes(n)).hexdigest(2000)}\n" for n in range(10_000)))
    p.build()
    graph, request = GraphServiceStub(p.session.channel), ExportRequest(format=EXPORT_FORMAT_KUZU)
    stalled = [graph.Export(request) for _ in range(2)]
    for replies in stalled:
        next(replies)
    assert sum(len(reply.content) for reply in graph.Export(request)) > 30 * 2**20


@pytest.mark.long
def test_a_log_is_rotated_while_its_service_runs(rig):
    rig.start()
    log = rig.project.data / "logs/ledger.log"
    with log.open("ab") as file:
        file.write(b"{}\n" * MAX_LOG_BYTES)
    eventually(lambda: 0 < log.stat().st_size < MAX_LOG_BYTES)
    assert json.loads(log.read_text().splitlines()[0])["service"] == "ledger"
    assert log.with_suffix(".old").stat().st_size > MAX_LOG_BYTES
