"""What a cluster relies on, and one machine has too."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from cluster.s3_server import free_port, listens
from harness import KNOTARY, eventually
from knotary import Client
from knotary.access.keys import Keys
from knotary.errors import BadRequestError
from knotary.runtime.rpc.channel import open_channel
from knotary.runtime.rpc.server import serving
from knotary.v1.build_pb2 import Job
from knotary_graph.builder import queue_stream
from knotary_graph.builder.queue_stream import QueueStream
from ledger_harness import RunningLedger


def test_the_graph_is_served_while_the_ledger_and_nats_are_down_and_after_a_restart_too(p):
    p.depots()
    built = p.build()
    for service in ("nats", "ledger", "graph"):
        p.stack.children[service].process.kill()
        p.stack.children[service].process.wait()
    p.stack.spawn("graph")
    eventually(lambda: p.stack.children["graph"].serves(wait_seconds=1), 120)
    p.session.client.close()  # A new channel would share its broken connection.
    with Client(p.session.addresses["graph"], p.session.token) as client:
        assert client.schema()["digest"] == built["digest"]
        assert client.query("MATCH (v:Van) RETURN count(v)", min_build=1).values == [[2]]
        assert client.ground("Leeds")["citations"][0]["file"] == "depots.csv"
        assert "vans.csv" in str(client.trace("Van", "V1"))
        assert [one["snapshot"] for one in client.snapshots()["snapshots"]] == [1]
        with pytest.raises(BadRequestError, match="not both"):
            client.schema(snapshot=1, min_build=1)


def test_a_command_refuses_a_build_that_has_not_been_made(p):
    p.depots()
    p.build()
    p.stop()
    assert "has not got to 2" in p.cli("search", "leeds", "--min-build", 2, status=1)
    assert "--server" in p.cli("status", env={"KNOTARY_REPLICAS": "3"}, status=1)


def test_a_builder_that_has_been_succeeded_cannot_change_the_queue(p, monkeypatch):
    ledger = RunningLedger(p)
    monkeypatch.setenv("KNOTARY_LEASE_SECONDS", "20")
    monkeypatch.setattr(queue_stream, "stand_down", sys.exit)
    try:
        old, new = QueueStream(ledger.process("builder")), QueueStream(ledger.process("builder"))
        old.put("job", "a", Job(id="old"))
        old._last -= 1  # As after a write whose answer was lost.
        old.put("job", "a", Job(id="old again"))
        assert [job.id for job in new.load("job", Job)] == ["old again"]
        with pytest.raises(SystemExit):
            old.put("job", "b", Job(id="late"))
        new.put("job", "a", Job(id="new"))
        old.delete("job", "a")
        assert [job.id for job in new.load("job", Job)] == ["new"]
    finally:
        ledger.stop()


@pytest.mark.long
def test_a_builder_and_a_server_run_apart_in_one_folder_after_a_change_of_rules(p):
    p.depots()
    p.cli("build")
    ports = {name: free_port() for name in ("NATS", "LEDGER", "STAGING", "EXTRACTION", "BUILDER", "GRAPH")}
    env = os.environ | {f"KNOTARY_{name}_ADDRESS": f"127.0.0.1:{port}" for name, port in ports.items()}
    env |= {"KNOTARY_KEEP_BUILDS": "1", "PYTHONPATH": str(Path(__file__).parent.parent / "next_rules")}
    with ExitStack() as running:
        for service in ("nats", "ledger", "staging", "extraction", "builder", "server"):
            process = running.enter_context(subprocess.Popen([KNOTARY, "serve", service], cwd=p.folder, env=env))
            running.callback(process.kill)
        eventually(lambda: all(map(listens, ports.values())), 120)
        for town in ("York", "Hull", "Bath"):
            p.write("depots.csv", f"id,town\nD1,{town}\nD2,Derby\n")
            p.cli("build")
            assert town in p.cli("query", "MATCH (d:Depot) RETURN d.town")
        eventually(lambda: len(list(p.data.glob("cache/server/graphs/*"))) == 1)
        assert "York" in p.cli("query", "MATCH (d:Depot) RETURN d.town", "--snapshot", 2)
        first = p.json("show", "Depot", "D1", "--snapshot", 1)
        assert (first["name"], first["worked_out"][:22]) == ("Leeds", "Build 1 was worked out")


@pytest.mark.long
def test_a_snapshot_that_a_restored_ledger_lacks_is_given_up(p, tmp_path):
    p.depots()
    p.build()
    shutil.copytree(p.data / "archive", tmp_path / "earlier")
    p.build()
    for service in ("nats", "ledger"):
        p.stack.children[service].process.kill()
        p.stack.children[service].process.wait()
    for part in ("archive", "stream"):
        shutil.rmtree(p.data / part)
    for part in p.data.glob("cache/ledger.sqlite*"):
        part.unlink()
    (tmp_path / "earlier").rename(p.data / "archive")
    for service in ("nats", "ledger"):
        p.stack.spawn(service)
    assert p.stack.children["graph"].process.wait(120) == 1
    p.stack.spawn("graph")
    eventually(lambda: p.stack.children["graph"].serves(wait_seconds=1), 120)
    assert p.json("status")["snapshot"] == p.json("show", "Van", "V1")["snapshot"] == 1


def test_a_caller_finds_whichever_address_of_a_name_answers(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("loopback has only one address")
    port = free_port()
    with open_channel(f"localhost:{port}", "token") as channel:
        for host in ("127.0.0.1", "[::1]", "127.0.0.1"):
            with serving(f"{host}:{port}", Keys(tmp_path), []):
                health = HealthStub(channel).Check(HealthCheckRequest(), wait_for_ready=True, timeout=60)
                assert health.status == health.SERVING
