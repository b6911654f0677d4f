"""One contract, for the folder and for S3; and then what only S3 has."""

import base64
import hashlib
import json
import os
import random
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster.deployment import bucket_policy
from cluster.s3_server import free_port
from harness import eventually
from knotary.errors import BadSetupError, DamagedError, UnavailableError
from knotary.storage import bucket_store
from knotary.storage.bucket_store import BucketStore
from knotary.storage.state import save_table, table_name, table_path
from knotary.storage.store import Store
from knotary.v1.state_pb2 import Table


@pytest.fixture(scope="module")
def bucket(s3):
    s3.make_bucket("contract")
    return "s3://contract/some/prefix"


@pytest.fixture
def opened(s3, bucket, tmp_path, monkeypatch):
    """Opens the same store as another machine would."""
    own = secrets.token_hex(4)

    def open_as(user="owner", url=bucket, workspace=own, **environment):
        for name, value in (s3.credentials(user) | environment).items():
            monkeypatch.setenv(name, value)
        return BucketStore(url, workspace, tmp_path / secrets.token_hex(4))

    return open_as


@pytest.fixture(params=["folder", "s3"])
def stores(request, tmp_path):
    return (lambda: Store(tmp_path / "store")) if request.param == "folder" else request.getfixturevalue("opened")


def test_what_one_writes_another_reads(stores):
    one, other = stores(), stores()
    assert not other.has("a/b")
    for missing in (other.get, other.local):
        with pytest.raises(DamagedError, match="a/b is missing"):
            missing("a/b")
    for content in (b"first", b"", b"mended"):
        one.put("a/b", content)
        assert other.has("a/b")
        assert other.get("a/b") == one.local("a/b").read_bytes() == content
    assert not other.has("a")


def test_of_many_creators_one_wins(stores):
    writers = [stores() for _ in range(6)]
    with ThreadPoolExecutor(len(writers)) as pool:
        for name in (f"segments/{number}" for number in range(5)):
            won = list(pool.map(lambda n, name=name: writers[n].create(name, b"%d" % n), range(len(writers))))
            assert won.count(True) == 1
            assert writers[0].get(name) == b"%d" % won.index(True)


def test_names_are_in_order_and_of_their_folder_alone(stores):
    store = stores()
    assert (store.names("a"), store.all_names("a"), store.versions("a")) == ([], [], {})
    for name in ("a/2", "a/10", "a/.hidden", "ab/1", "b/c/3"):
        store.put(name, b"x")
    assert store.names("a") == ["a/10", "a/2"]
    assert store.names("a", after="a/10") == ["a/2"]
    assert store.all_names("a") == [".hidden", "10", "2"]
    assert (store.all_names("b"), list(store.versions("b"))) == (["c/3"], ["b/c/3"])
    store.delete_folder("a")
    assert (store.all_names("a"), store.names("ab")) == ([], ["ab/1"])


def test_a_file_that_was_written_again_is_not_deleted(stores):
    collector, writer = stores(), stores()
    for name in ("t/again", "t/old"):
        writer.put(name, b"same")
    listed = collector.versions("t")
    eventually(lambda: writer.put("t/again", b"same") or collector.versions("t") != listed)
    for name, version in [*listed.items(), *listed.items()]:
        collector.delete(name, version)
    assert writer.names("t") == ["t/again"]


def test_a_large_file_is_taken_whole(stores, tmp_path):
    content = random.Random(1).randbytes(17 * 2**20)
    (tmp_path / "finished").write_bytes(content)
    table = Table(sha256=save_table(stores(), tmp_path / "finished"))
    assert not (tmp_path / "finished").exists()
    assert table.sha256 == hashlib.sha256(content).hexdigest()
    assert table_path(stores(), table).read_bytes() == content
    stores().put(table_name(table.sha256), b"damaged")
    with pytest.raises(DamagedError, match="does not match"):
        table_path(stores(), table)


def test_a_damaged_copy_is_fetched_again_and_an_old_one_is_collected(opened, tmp_path):
    store = opened()
    (tmp_path / "finished").write_bytes(b"rows")
    table = Table(sha256=save_table(store, tmp_path / "finished"))
    table_path(store, table).write_bytes(b"rust")
    assert table_path(store, table).read_bytes() == b"rows"

    for name in ("state/kept", "state/in-use", "state/gone"):
        store.put(name, b"x")
        os.utime(store.local(name), (0, 0))
    copies = store.local("state/in-use").parent
    for name in ("state/in-use", "state/gone"):
        opened().delete(name)
    store.collect_copies()
    assert {path.name for path in copies.iterdir()} == {"kept", "in-use", "tables"}


@pytest.mark.parametrize("fault", ["no bucket", "wrong secret", "no server", "unknown authority"])
def test_a_failure_is_never_taken_for_a_missing_file(opened, monkeypatch, fault):
    monkeypatch.setitem(bucket_store.RETRIES, "max_retries", 0)
    store = opened(
        **{
            "no bucket": {"url": "s3://nowhere"},
            "wrong secret": {"AWS_SECRET_ACCESS_KEY": "not-the-secret"},
            "no server": {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{free_port()}"},
            "unknown authority": {"AWS_CA_BUNDLE": ""},
        }[fault]
    )
    for call in (store.has, store.get, store.local, store.names, lambda name: store.create(name, b"")):
        with pytest.raises(UnavailableError) as raised:
            call("a/b")
        assert not [
            name for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY") if os.environ[f"AWS_{name}"] in str(raised.value)
        ]


@contextmanager
def careless_server(checksums):
    """It takes every write, and has no file."""

    class Careless(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["content-length"]))
            checksums.append(self.headers["x-amz-checksum-sha256"])
            self.send_response(200)
            self.send_header("etag", '"1"')
            self.end_headers()

        def do_GET(self):
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Careless) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_without_conditional_writes_is_refused(opened):
    with careless_server([]) as endpoint:
        store = opened(AWS_ENDPOINT_URL=endpoint)
        with pytest.raises(BadSetupError, match="If-None-Match"):
            store.create("a", b"")
        with pytest.raises(UnavailableError):  # A proxy's 404 is not S3's.
            store.has("a")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"url": "s3://user:hunter2@bucket"}, "s3://BUCKET"),
        ({"url": "s3://bucket/../other"}, "s3://BUCKET"),
        ({"AWS_ENDPOINT_URL": "http://s3.example:9000"}, "https"),
        ({"AWS_ENDPOINT_URL": "https://user:hunter2@127.0.0.1:9000"}, "https"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "needs AWS_ACCESS_KEY_ID"),
    ],
)
def test_an_unsafe_setting_is_refused_before_any_request(opened, setting, message):
    with pytest.raises(BadSetupError, match=message) as raised:
        opened(**setting)
    assert "hunter2" not in str(raised.value)


def test_the_bucket_policy_keeps_workspaces_and_roles_apart(s3, opened):
    s3.make_bucket("shared", bucket_policy("shared", ["one", "two"]))
    ledger, builds, reads = (opened(f"one-{role}", "s3://shared", "one") for role in ("ledger", "builds", "reads"))
    assert ledger.create("archive/segments/0", b"records")
    builds.put("state/table", b"rows")
    for store in (ledger, builds, reads):
        assert store.get("archive/segments/0") == b"records"
        assert store.names("state") == ["state/table"]
        assert not store.has("state/missing")
    stranger = opened("two-ledger", "s3://shared", "one")
    for denied in (
        lambda: stranger.get("archive/segments/0"),
        lambda: stranger.names("archive/segments"),
        lambda: stranger.put("archive/segments/1", b""),
        lambda: builds.put("archive/segments/0", b""),
        lambda: builds.put("archive/states/1", b""),
        lambda: reads.put("state/table", b""),
        lambda: reads.delete("state/table"),
        lambda: ledger.delete("archive/segments/0"),
    ):
        with pytest.raises(UnavailableError, match="AccessDenied"):
            denied()
    builds.delete("state/table")
    assert not reads.has("state/table")


def test_a_bucket_with_object_lock_is_written_but_never_without_conditional_writes(s3, opened, tmp_path):
    s3.make_bucket("locked", locked=True)
    store, large = opened(url="s3://locked"), random.Random(2).randbytes(17 * 2**20)
    store.put("archive/a", b"first")
    store.put("archive/a", b"mended")
    (tmp_path / "finished").write_bytes(large)
    store.put_file("state/large", tmp_path / "finished")
    assert (store.get("archive/a"), store.get("state/large")) == (b"mended", large)
    store.delete("state/large")
    assert store.names("state") == []
    with pytest.raises(BadSetupError, match="Object Lock"):  # Ceph 16 ignores If-None-Match once versions are kept.
        store.create("archive/a", b"second")
    assert store.get("archive/a") == b"mended"


def test_object_lock_forbids_forgetting(s3, opened):
    opened().require_deletable()
    s3.make_bucket("kept", locked=True)
    with pytest.raises(BadSetupError, match="Object Lock"):
        opened(url="s3://kept").require_deletable()


def test_only_the_eraser_deletes_old_versions_and_only_its_workspace_s(s3, opened):
    for role in ("ledger", "builds", "reads", "eraser"):
        s3.credentials(f"east-{role}")
    s3.make_bucket("versioned", bucket_policy("versioned", ["east"]), versioned=True)

    def versions(workspace):
        return [one["Key"] for one in opened(url="s3://versioned", workspace=workspace)._versions()._versions()]

    for workspace in ("east", "eastern"):
        store = opened(url="s3://versioned", workspace=workspace)
        for name, content in [("archive/a", b"old"), ("archive/a", b"new"), ("state/b", b"old")]:
            store.put(name, content)
        store.delete("state/b")
    builds = opened("east-builds", "s3://versioned", "east")
    builds.require_deletable()
    with pytest.raises(UnavailableError, match="AccessDenied"):
        builds.delete_old_versions()
    (eraser := opened("east-eraser", "s3://versioned", "east")).delete_old_versions()
    assert (eraser.get("archive/a"), eraser.has("state/b")) == (b"new", False)
    assert (versions("east"), len(versions("eastern"))) == (["east/archive/a"], 3)


def test_each_write_carries_the_checksum_that_object_lock_requires(opened):
    """Not every S3 server insists on it, so this looks at the request itself."""
    checksums = []
    with careless_server(checksums) as endpoint:
        opened(AWS_ENDPOINT_URL=endpoint).put("a", b"rows")
    assert checksums == [base64.b64encode(hashlib.sha256(b"rows").digest()).decode()]


@pytest.mark.long
def test_a_ledger_moves_to_a_bucket_and_is_built_verified_and_replayed_there(s3, p, other, tmp_path):
    s3.make_bucket("moved")
    there = s3.credentials("owner") | {"KNOTARY_STORE": "s3://moved"}
    p.depots()
    built = p.json("build")
    assert "To move a ledger" in p.cli("status", env=there, status=1)
    other.cli("restore", p.data / "archive", "--key", p.data / "keys" / "ledger.key", env=there)
    assert other.json("build", env=there)["digest"] == built["digest"]
    assert json.loads(other.cli("verify", "--json", env=there))["size"] > 0
    assert not {"archive", "state"} & {path.name for path in other.data.iterdir()}
    assert "To move a ledger" in other.cli("status", status=1)
    other.cli("archive", tmp_path / "copy", env=there)
    assert other.json("replay", tmp_path / "copy", env=there)["digest"] == built["digest"]
    (p.folder / "third").mkdir()
    refusal = type(p)(p.folder / "third").cli("restore", p.data / "archive", env=there, status=2)
    assert "more of this one" in refusal
