"""A server that runs apart from the builder, as in a cluster, loads each view itself."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from cluster.s3_server import free_port, listens
from harness import DEPOTS, KNOTARY, eventually

VIEW = "views: {one: {entities: {Depot: {where: \"town = 'TOWN'\"}}}}\n"


@pytest.mark.long
def test_it_swaps_views_with_their_snapshot_and_has_the_builder_make_those_of_earlier_ones(p):
    p.depots()
    p.model(DEPOTS + VIEW.replace("TOWN", "Leeds"))
    token = p.cli("token", "create", "desk", "--view", "one").strip()
    ports = {name: free_port() for name in ("NATS", "LEDGER", "STAGING", "EXTRACTION", "BUILDER", "GRAPH")}
    env = os.environ | {f"KNOTARY_{name}_ADDRESS": f"127.0.0.1:{port}" for name, port in ports.items()}
    with ExitStack() as running:
        for service in ("nats", "ledger", "staging", "extraction", "builder", "server"):
            process = running.enter_context(subprocess.Popen([KNOTARY, "serve", service], cwd=p.folder, env=env))
            running.callback(process.kill)
        eventually(lambda: all(map(listens, ports.values())), 120)
        p.cli("build")
        assert len(list(p.data.glob("cache/server/graphs/*"))) == 2
        p.model(DEPOTS + VIEW.replace("TOWN", "Derby"))
        p.cli("build")
        for snapshot in (1, 2):
            towns = p.json("query", "MATCH (d:Depot) RETURN d.town AS town", "--token", token, "--snapshot", snapshot)
            assert towns == [{"town": "Derby"}]
        assert "not for the readers of a view" in p.cli("jobs", "--token", token, status=1)
