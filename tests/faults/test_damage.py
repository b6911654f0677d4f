import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import eventually
from knotary.ledger.archive import Archive
from knotary.ledger.verify import Trust, verify_archive
from knotary.storage.store import Store
from ledger_harness import RunningLedger, flip


def scramble(path):
    """A bit in every 500 bytes after the first page, so that what matters is hit though the file still opens."""
    content = bytearray(path.read_bytes())
    for place in range(min(4096, len(content) // 2), len(content), 500):
        content[place] ^= 4
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def delete(path):
    path.unlink()


@pytest.mark.long
@pytest.mark.parametrize(
    ("owner", "patterns"),
    [
        ("graph", ["state/builds/*", "state/tables/*"]),
        ("graph", ["cache/graphs/*", "cache/indexes/*.arrays", "cache/indexes/*.sqlite"]),
        ("ledger", ["cache/ledger.sqlite*"]),
        ("nats", ["stream/**/*_ledger_*/msgs/*", "stream/**/*_queue/msgs/*"]),
    ],
    ids=["state", "cache", "index", "stream"],
)
def test_files_are_damaged_while_their_service_is_down(rig, owner, patterns):
    rig.start()
    for pattern in patterns:
        for damage in (scramble, truncate, delete):
            (up := rig.find("up")).suspend()
            rig.kill(owner)
            files = [path for path in rig.project.data.glob(pattern) if path.is_file()]
            for path in files:
                damage(path)
            up.resume()
            assert files
            rig.tally["damaged files"] += len(files)
            rig.audit()
            rig.build()
    rig.finish()


@pytest.mark.long
def test_files_are_lost_under_running_services(rig):
    rig.start()
    for folder in ("state", "cache"):
        rig.tally["damaged files"] += sum(path.is_file() for path in (rig.project.data / folder).rglob("*"))
        shutil.rmtree(rig.project.data / folder)
        rig.build()
        rig.audit()
    rig.finish()


def test_a_damaged_chunk_is_mended_from_the_file_that_it_came_from(p):
    p.table("id,text\n" + "".join(f"K{n},{n:0>1000}\n" for n in range(300)))
    digest = p.build()["digest"]
    [chunk] = p.data.glob("archive/content/*/*")
    whole = chunk.read_bytes()
    flip(chunk)
    assert p.order(replay=True)["digest"] == digest
    assert chunk.read_bytes() == whole


@pytest.mark.parametrize(
    "statement",
    [
        "drop table commits; create table commits (older_schema)",
        "update records set subtrees = zeroblob(length(subtrees))",
    ],
    ids=["schema", "hashes"],
)
def test_an_index_that_is_wrong_is_rebuilt_before_anything_is_signed(p, statement):
    ledger = RunningLedger(p)
    try:
        first = ledger.append(b"one", "one")
        ledger.stack.children["ledger"].process.kill()
        eventually(lambda: not p.processes())
        ledger.stop()
        with closing(sqlite3.connect(p.data / "cache/ledger.sqlite")) as index:
            index.executescript(statement)
        ledger.start()
        assert (ledger.append(b"one", "one"), ledger.append(b"two").index) == (first, 2)
    finally:
        ledger.stop()
    assert verify_archive(Archive(Store(p.data)), Trust()).size == 3
