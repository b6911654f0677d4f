"""One cluster with two workspaces. The tests of a run share it, and each leaves it whole."""

import json
import shutil
import signal
import ssl
import time
from contextlib import closing, contextmanager

import httpx2
import pytest

from cluster.deployment import PATIENCE_SECONDS, Cluster
from cluster.load import ROWS, Load, push, session_of, write_mail, write_project
from forgetting_harness import traces
from harness import eventually
from knotary import Client
from knotary.cli.follow import follow, run_build, start_build
from knotary.errors import BadTokenError, BehindError, UnavailableError, WrongRoleError
from knotary.runtime.bus import Bus
from knotary.runtime.nats_names import lease_bucket, ledger_stream, queue_stream, work_stream
from knotary.runtime.process import Process
from knotary.settings import Settings
from knotary.storage.opening import open_store
from knotary.storage.state import load_state, table_name
from knotary.v1.build_pb2 import BuildOrder
from knotary.v1.record_pb2 import RecordKind

pytestmark = pytest.mark.long

# The second workspace has no standbys, and one of everything else that it needs.
SPARE = ("ledger#1", "builder#1", "extraction-worker", "server-1", "gateway", "console")


def until(condition):
    def attempt():
        try:
            return condition()
        except UnavailableError:
            time.sleep(0.2)

    return eventually(attempt, PATIENCE_SECONDS)


def grows(items, by):
    wanted = len(items()) + by
    until(lambda: len(items()) >= wanted)


@contextmanager
def as_node(node):
    """This process, with a node's settings and secrets."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("KNOTARY_TLS_CA", raising=False)
        for name, value in node.environment.items():
            patch.setenv(name, value)
        yield Process(node.kind, Settings.from_environment())


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), s3, {"north": (), "south": SPARE}) as running:
        for name, workspace in running.workspaces.items():
            write_project(workspace, name)
        for node in running.nodes:
            node.start()
        for workspace in running.workspaces.values():
            for node in workspace.nodes:
                if node.kind not in ("ledger", "builder"):
                    until(lambda node=node: node.events("serving"))
            workspace.leader("ledger"), workspace.leader("builder")
        yield running


@pytest.fixture(scope="module")
def north(cluster):
    workspace = cluster.workspaces["north"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOTARY_TLS_CA", str(workspace.authority))
        workspace.remote("build")
        yield workspace


@pytest.fixture(scope="module")
def bus(north):
    with as_node(north.all("ledger")[0]) as process:
        opened = Bus(process)
    with closing(opened):
        yield opened


def stream_of(bus):
    """The ledger's latest generation, once all its replicas are up to date."""

    def whole():
        name = max((one for one in bus.stream_names() if "_ledger_" in one), key=lambda one: int(one.split("_")[-1]))
        with bus.refusable("describe it"):
            info = bus.run(bus.jetstream.stream_info(name))
        followers = info.cluster.replicas or ()
        return info.cluster.leader and len(followers) == 2 and all(one.current for one in followers) and info

    return until(whole)


def queue_replicas(bus):
    with bus.refusable("describe it"):
        return bus.run(bus.jetstream.stream_info(queue_stream("north"))).cluster.replicas


def nats_node(cluster, server_name):
    [node] = (one for one in cluster.nats if server_name.endswith(str(one.ports["7419"])))
    return node


@contextmanager
def took(what):
    started = time.monotonic()
    yield
    print(f"{what}: {time.monotonic() - started:.1f} s")


def test_each_leader_is_killed_under_load_and_nothing_is_lost(cluster, north, bus, p):
    with Load(north) as load:
        load.moves_on()
        for kind in ("ledger", "builder"):
            old = north.leader(kind)
            if kind == "builder":
                grows(lambda old=old: old.events("step"), by=3)
            with took(f"a standby {kind} serves after kill -9"):
                old.kill()
                assert north.leader(kind) is not old
            old.start()
            load.moves_on()

        leader = nats_node(cluster, stream_of(bus).cluster.leader)
        with took("appends go on after kill -9 of NATS's leader"):
            leader.kill()
            grows(lambda: load.acknowledged, by=2)
        load.moves_on()
        leader.start()

        stream = stream_of(bus)
        follower = nats_node(cluster, stream.cluster.replicas[0].name)
        follower.kill()
        [block] = follower.data.glob(f"stream/jetstream/knotary_north/streams/{stream.config.name}/msgs/*.blk")
        block.write_bytes(block.read_bytes()[: block.stat().st_size // 2])
        follower.start()
        load.moves_on()
        assert stream_of(bus).config.name == ledger_stream("north", 1)
        for _ in range(12):  # Until the truncated one leads, and so answers every read.
            if (leader := nats_node(cluster, stream_of(bus).cluster.leader)) is follower:
                break
            leader.stop()
            grows(lambda: load.acknowledged, by=2)
            leader.start()
        print("the truncated follower leads:", leader is follower)
        session_of(north).ledger().repair()
        load.moves_on()

        for kind in ("staging", "extraction", "extraction-worker"):
            north.all(kind)[0].kill()
            north.all(kind)[0].start()
        write_mail(north, 1)
        load.moves_on()
    assert not load.faults

    records = list(session_of(north).ledger().of_kind(RecordKind.RECORD_KIND_BATCH))
    assert [one.index for one in records] == load.acknowledged
    assert [one.request_id for one in records] == [f"batch {number}" for number in range(len(records))]
    built = json.loads(north.remote("build", "--json"))
    print(f"{len(records)} batches, {built['build']} builds, reads {load.reads}, {stream_of(bus).config.name}")
    assert int(stream_of(bus).config.name.split("_")[-1]) <= 3
    north.remote("verify", "--key", north.secrets / "ledger" / "ledger.key")
    counted = north.remote(
        "query", "MATCH (p:Parcel) RETURN count(p) AS n", "--json", "--min-build", built["build"], server=1
    )
    assert json.loads(counted) == [{"n": ROWS * len(records)}]

    write_project(p, "north")
    write_mail(p, 1)
    for number in range(len(records)):
        push(p.session.ledger(), number)
    assert p.build()["digest"] == built["digest"]


def test_workers_parse_the_documents_and_every_stream_has_three_replicas(north, bus):
    taken = len(north.leader("extraction").events("batch taken from a worker"))
    write_mail(north, 2)
    north.remote("build")
    assert len(north.leader("extraction").events("batch taken from a worker")) > taken
    names = bus.stream_names()
    assert {queue_stream("north"), work_stream("north")} < set(names)
    assert {bus.run(bus.jetstream.stream_info(name)).config.num_replicas for name in names} == {3}


@pytest.mark.parametrize("kind", ["builder", "ledger"])
def test_a_paused_leader_that_wakes_up_changes_nothing(north, bus, kind):
    session, old = session_of(north), north.leader(kind)
    before, steps = session.status().summary.build, len(north.leader("builder").events("step"))
    job = start_build(session, BuildOrder())
    until(lambda: len(north.leader("builder").events("step")) > steps + 1)
    paused = old.process
    paused.send_signal(signal.SIGSTOP)
    with took(f"a build ends after its {kind} froze"):
        assert follow(session, job).build == before + 1
    after = run_build(session, BuildOrder())

    def everything():
        with as_node(north.all("builder")[0]) as process:
            stored = open_store(process.settings).versions("state")
        return stored, session.ledger().head(), bus.run(bus.jetstream.stream_info(queue_stream("north"))).state.last_seq

    expected = everything()
    paused.send_signal(signal.SIGCONT)
    assert paused.wait(PATIENCE_SECONDS) == 1
    assert "stopped itself" in old.events("failed", ever=True)[-1]["error"]
    assert everything() == expected
    until(lambda: old.process is not paused and old.events("standing by"))
    assert run_build(session, BuildOrder()).digest == after.digest


def test_a_leader_that_is_stopped_hands_over(north):
    for kind in ("ledger", "builder"):
        old = north.leader(kind)
        with took(f"a standby {kind} serves after SIGTERM"):
            assert old.stop() == 0
            assert north.leader(kind) is not old
        old.start()
    north.remote("build")


def test_a_leader_whose_lease_is_gone_starts_again(north, bus):
    old = north.leader("ledger")
    process = old.process
    for standby in (standbys := [one for one in north.all("ledger") if one is not old]):
        standby.stop()
    bus.publish(f"$KV.{lease_bucket('north')}.ledger", b"")
    assert process.wait(PATIENCE_SECONDS) == 1
    assert "its lease is gone" in old.events("failed", ever=True)[-1]["error"]
    for standby in standbys:
        standby.start()
    assert until(lambda: run_build(session_of(north), BuildOrder())).build


def test_a_server_relays_with_the_callers_role_and_waits_for_a_build(north):
    keys = {"KNOTARY_KEYS": str(north.secrets / "admin")}
    reader = session_of(north)
    reader = type(reader)(reader.addresses, north.cli("token", "create", "viewer", env=keys).strip(), lasting=True)
    with pytest.raises(WrongRoleError):
        start_build(reader, BuildOrder())
    north.write("depots.csv", "id,town\nD0,Leeds\nD1,Derby\nD2,York\n")
    assert "York" in north.remote("plan", "--json")
    build = reader.status().summary.build + 1
    with pytest.raises(BehindError):
        reader.client.schema(min_build=build)
    job = start_build(session_of(north, 1), BuildOrder())
    assert until(lambda: job.id in north.remote("jobs", "--json"))
    follow(session_of(north, 1), job)
    assert reader.client.get("Depot", "D2", min_build=build)["snapshot"] == build
    north.cli("token", "revoke", "viewer", env=keys)
    with pytest.raises(BadTokenError):
        reader.client.schema()


def test_a_new_server_has_the_builder_put_back_what_the_store_has_lost(north):
    digest, server = run_build(session_of(north), BuildOrder()).digest, north.all("server")[1]
    server.kill()
    server.data.rename(server.folder / "lost")
    with as_node(north.all("builder")[0]) as process:
        store = open_store(process.settings)
        state = load_state(store, session_of(north).ledger().head().commit)
        store.put(table_name(state.entities["Depot"].nodes.sha256), b"damaged")
    server.start()
    until(lambda: server.events("serving"))
    assert session_of(north, 1).client.schema()["digest"] == digest


def test_a_build_goes_on_when_staging_needs_a_table_that_is_lost(north):
    staging = north.all("staging")[0]
    staging.kill()
    staging.data.rename(staging.folder / "lost")
    with as_node(north.all("builder")[0]) as process:
        store = open_store(process.settings)
        state = load_state(store, session_of(north).ledger().head().commit)
        store.delete(table_name(state.entities["Depot"].staged.sha256))
    staging.start()
    north.write("depots.csv", "id,town\nD0,Leeds\nD1,Derby\nD2,York\nD3,Hull\n")
    north.remote("build")
    assert "Hull" in north.remote("query", "MATCH (d:Depot) RETURN d.town")


def test_neither_workspace_can_read_the_other(cluster, north, bus, monkeypatch):
    south = cluster.workspaces["south"]
    south.remote("build")
    assert "Derby of south" in south.remote("query", "MATCH (d:Depot) RETURN d.town")
    with pytest.raises(UnavailableError):  # Not even its certificates pass.
        session_of(south).client.schema()
    with pytest.raises(BadTokenError):
        Client(north.all("server")[0].address("7410"), south.token).schema()
    stranger = session_of(north)
    with pytest.raises(BadTokenError):
        type(stranger)(stranger.addresses, south.token, lasting=True).ledger().head()

    assert not [name for name in bus.stream_names() if "south" in name]
    assert until(lambda: [bus.message(ledger_stream("south", 1), 1)]) == [None]
    with as_node(south.all("ledger")[0]) as process:
        with closing(Bus(process)) as theirs:
            assert theirs.message(ledger_stream("south", 1), 1)
        with pytest.raises(UnavailableError, match="AccessDenied"):
            open_store(Settings(south.folder, "north", {})).get(f"archive/segments/{0:020}.zst")


def test_servers_answer_while_all_else_is_down_and_the_cluster_then_comes_back(cluster, north):
    built = run_build(session_of(north), BuildOrder())
    session_of(north, 1).client.schema(min_build=built.build)
    others = [*cluster.nats, *north.all("ledger"), *north.all("builder")]
    for node in [*others, north.all("server")[1]]:
        node.kill()
    north.all("server")[1].start()
    until(lambda: north.all("server")[1].events("serving"))
    for server in (0, 1):
        session = session_of(north, server)
        assert session.client.schema()["digest"] == session.status().summary.digest == built.digest
        assert session.client.ground("Leeds")["citations"][0]["file"] == "depots.csv"
        assert "depots.csv" in json.dumps(session.client.trace("Depot", "D0"), default=str)
        assert session.client.diff(built.build - 1)["to_snapshot"] == built.build
    trust = ssl.create_default_context(cafile=north.authority)
    url = north.all("gateway")[0].address("7415").replace("tls:", "https:")
    with httpx2.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
        http.headers["authorization"] = f"Bearer {north.token}"
        assert http.get("/v1/graph/context?q=Leeds").json()
        assert http.get(f"/v1/schema?min_build={built.build}").json()["snapshot"] == built.build

    for node in others:
        node.start()
    assert until(lambda: run_build(session_of(north), BuildOrder())).digest == built.digest
    north.remote("verify")


def test_the_archive_fills_a_nats_cluster_that_has_lost_every_disk(cluster, north):
    built = run_build(session_of(north), BuildOrder())
    for node in cluster.nats:
        node.kill()
    for node in cluster.nats:
        shutil.rmtree(node.data)
        node.start()
    north.write("mail/3.eml", "From: a@harbour.example\n\nHello.\n")
    assert until(lambda: run_build(session_of(north), BuildOrder())).build > built.build
    north.remote("verify")


def test_each_server_and_the_gateway_hold_a_reader_to_a_view(north):
    model = (north.folder / "knotary.yaml").read_text()
    north.model(model + "views: {leeds: {entities: {Depot: {where: \"town = 'Leeds'\"}}, documents: [mail]}}\n")
    build = until(lambda: run_build(session_of(north), BuildOrder())).build
    for server in north.all("server"):
        with Client(server.address("7410"), north.token, view="leeds") as reader:
            for when in ({"min_build": build}, {"snapshot": build - 1}):
                assert reader.query("MATCH (d:Depot) RETURN d.town", **when).values == [["Leeds"]]
            assert reader.search_text("Kestrel")["hits"]
    url = north.all("gateway")[0].address("7415").replace("tls:", "https:")
    trust = ssl.create_default_context(cafile=north.authority)
    with httpx2.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
        http.headers["authorization"] = f"Bearer {north.token}"
        whole, seen = (http.get(f"/v1/nodes{view}").text for view in ("", "?view=leeds"))
    assert ("Derby" in whole, "Derby" in seen, "Leeds" in seen) == (True, False, True)


def test_forgetting_reaches_the_bucket_every_replica_and_each_server(cluster, north, bus, tmp_path):
    marks, depots = ["ZQ7781", "Netherwallop"], (north.folder / "depots.csv").read_text()
    north.write("depots.csv", f"{depots}ZQ7781,Netherwallop\nZQ7781,Netherwallop\n")
    assert "ZQ7781" in north.remote("build", status=1)  # So that a job in the queue quotes it.
    north.write("depots.csv", f"{depots}ZQ7781,Netherwallop\n")
    (down := cluster.nats[0]).kill()
    build = str(until(lambda: run_build(session_of(north), BuildOrder())).build)
    north.write("depots.csv", depots)
    assert "Netherwallop" in north.remote("show", "Depot", "ZQ7781", "--min-build", build, server=1)
    (absent := north.all("server")[1]).kill()

    # The services alone cannot delete, and the receipt says so.
    assert "not every copy" in north.remote("forget", "Depot", "ZQ7781", "--reason", "a test", "--yes", status=1)
    assert "no Depot" in north.remote("show", "Depot", "ZQ7781", "--snapshot", build, status=1)
    unconfirmed = session_of(north).ledger().leftovers()
    assert unconfirmed.streams
    assert [absent.address("7410") in name for name in unconfirmed.servers] == [True]
    assert all(traces(node.data, marks) for node in [absent, *cluster.nats])

    absent.start()
    until(lambda: absent.events("serving"))
    eraser = cluster.s3.credentials("north-eraser") | {
        "KNOTARY_STORE": absent.environment["KNOTARY_STORE"],
        "KNOTARY_NATS_ADDRESS": absent.environment["KNOTARY_NATS_ADDRESS"],
        "KNOTARY_KEYS": str(north.secrets / "eraser"),
        "KNOTARY_TLS_CA": str(north.secrets / "eraser" / "ca.pem"),
    }
    assert "not every copy" in north.remote("forget", "--finish", env=eraser, status=1)
    assert traces(down.data, marks)
    unconfirmed = session_of(north).ledger().leftovers()
    assert (list(unconfirmed.streams), [nats_node(cluster, name) for name in unconfirmed.replicas]) == ([], [down])
    down.start()
    until(lambda: not session_of(north).ledger().leftovers().replicas)
    until(lambda: all(one.current for one in queue_replicas(bus)))
    assert json.loads(north.remote("forget", "--finish", "--json", env=eraser))["unconfirmed"] == []
    assert "no Depot" in north.remote("show", "Depot", "ZQ7781", server=1, status=1)
    with as_node(north.all("ledger")[0]) as process:
        for name in (name for folder in ("archive", "state", "cache") for name in process.store.versions(folder)):
            (tmp_path / name.replace("/", "-")).write_bytes(process.store.get(name))
    assert traces(tmp_path, marks) == {}
    eventually(lambda: not any(traces(node.data, marks) for node in [*north.nodes, *cluster.nats]))

    old = north.leader("ledger")
    old.stop()
    assert north.leader("ledger") is not old
    old.start()
    assert until(lambda: run_build(session_of(north), BuildOrder())).build
    assert "is an erasure" in north.remote("verify")


def test_every_process_answers_the_probes_of_kubernetes(north):
    with httpx2.Client(verify=ssl.create_default_context(cafile=north.authority), trust_env=False, timeout=60) as http:
        for node in north.nodes:
            until(lambda node=node: node.events("serving") or node.events("standing by"))
            assert http.get(f"https://127.0.0.1:{node.ports['7418']}/healthz").status_code == 200
        assert http.get(f"https://127.0.0.1:{north.all('console')[0].ports['7416']}/").status_code == 200


def test_no_log_has_a_secret_or_a_traceback(cluster):
    files = [path for kind in ("nats", "token") for path in cluster.folder.glob(f"secrets/**/*.{kind}")]
    secrets = {path.read_text() for path in files} | {
        node.environment.get("AWS_SECRET_ACCESS_KEY", "AWS_SECRET") for node in cluster.nodes
    }
    for node in cluster.nodes:
        log = node.log.read_text()
        assert not [secret for secret in secrets if secret in log], node.name
        assert "Traceback" not in log, node.name
