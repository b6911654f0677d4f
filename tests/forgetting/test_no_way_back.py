"""An erasure lasts, is proved, and is the only way in which content may change."""

import hashlib
import random
import shutil
from pathlib import Path

import pytest

import other_verifier
from forgetting_harness import FORGET, SHOP, forget, traces, two_nights
from golden import generate as golden_nights
from harness import Project
from knotary.errors import DamagedError, WrongRoleError
from knotary.ledger.archive import Archive, numbers_in, unseal
from knotary.ledger.backup import back_up
from knotary.ledger.copying import restorable
from knotary.ledger.records import encode_batch
from knotary.ledger.verify import Trust, verify_archive
from knotary.storage import durable
from knotary.storage.store import Store
from knotary.v1.record_pb2 import RecordKind, StandIn

CUSTOMERS = "MATCH (c:Customer) RETURN c.id"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A customer has been forgotten. `before` is a copy of the data folder, and `backup` is up to date.

    `cut_short` has the backup as a kill would have left it, at each write that applied the erasures.
    """
    p = Project(tmp_path_factory.mktemp("shop"))
    two_nights(p)
    p.write("sales.csv", "id,customer\nZQ7781,x\nZQ7781,y\n")
    assert "ZQ7781" in p.failure()
    p.write("sales.csv", "id,customer\nS1,ZQ7781\nS2,C2\n")
    assert p.rows(CUSTOMERS) == [("C2",), ("ZQ7781",)]
    p.checkpoint = p.session.ledger().checkpoint().note.encode()
    back_up(p.session.ledger(), p.folder / "backup")
    p.stop()  # Files come and go while services run.
    shutil.copytree(p.data, p.folder / "before", ignore=shutil.ignore_patterns("tmp"))
    [failed] = (one.index for one in p.records() if one.path == "sales.csv" and one.index > 6)
    forget(p, record=failed)
    p.receipt = forget(p, "Customer", "ZQ7781")
    p.cut_short, publish = [], durable.publish

    def keeping_the_moment(*args, **options):
        p.cut_short.append(shutil.copytree(p.folder / "backup", p.folder / f"cut-{len(p.cut_short)}"))
        return publish(*args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(durable, "publish", keeping_the_moment)
        p.erased = back_up(p.session.ledger(), p.folder / "backup").erased
    yield p
    p.stop()


def test_no_byte_is_left_and_every_proof_holds(shop):
    assert traces(shop.data) == traces(shop.folder / "backup") == {}
    assert shop.rows(CUSTOMERS) == [("C2",)]
    earlier = shop.session.client.query(CUSTOMERS, snapshot=1)
    assert earlier.values == [["C2"]]
    verified = verify_archive(Archive(Store(shop.folder / "backup"), "."), Trust(checkpoint=shop.checkpoint))
    assert sorted(record for _, records in verified.erasures for record in records) == shop.erased
    assert len(other_verifier.verify(shop.folder / "backup")) == verified.size
    assert "Builds 1 to 3 were worked out" in " ".join(shop.order(replay=True)["notes"])


@pytest.mark.parametrize("how", ["unrecorded", "other", "undone", "unsigned"])
def test_a_change_that_no_signed_erasure_records_is_damage(shop, tmp_path, how):
    shutil.copytree(shop.folder / "backup", tmp_path / "copy")
    copy = Archive(Store(tmp_path / "copy"), ".")
    target = 1 if how == "unrecorded" else shop.receipt["records"][0]["record"]
    first = max(one for one in copy.segment_starts() if one <= target)
    entries = copy.read_segment(first)
    if how == "undone":
        entries = Archive(Store(shop.folder / "before")).read_segment(first)
    elif how == "unsigned":
        for one in copy.checkpoints(shop.receipt["erasure"] + 1):
            copy.delete(one.name)
    else:
        record, forged = entries[target - first].record, b"id\n"
        stand_in = StandIn(erasure=shop.receipt["erasure"], size=len(forged), sha256=hashlib.sha256(forged).digest())
        record.content = forged
        record.stand_in.CopyFrom(stand_in)
    copy.replace_segment(first, encode_batch(entries))
    with pytest.raises(DamagedError, match=r"no signed erasure|still has content"):
        verify_archive(copy, Trust(), live=True)
    with pytest.raises(AssertionError):
        other_verifier.verify(tmp_path / "copy")


def test_a_copy_that_is_cut_short_restores_as_it_was_or_with_the_erasures(shop, tmp_path):
    sizes = []
    for folder in shop.cut_short:
        copy, verified = restorable(folder, Trust())
        content = b"".join(unseal(name, copy.get(name)) for name in copy.all_names() if name.endswith(".zst"))
        assert (b"ZQ7781" in content) != bool(verified.erasures)
        sizes.append(verified.size)
        with pytest.raises(DamagedError):
            verify_archive(Archive(Store(folder), "."), Trust())
    assert sizes == sorted(sizes) and len(set(sizes)) == 2
    first_whole = sizes.index(sizes[-1])
    for folder in shop.cut_short[first_whole - 1 : first_whole + 2]:
        back_up(shop.session.ledger(), again := shutil.copytree(folder, tmp_path / folder.name))
        assert other_verifier.verify(again) and traces(again) == {}


def test_only_an_admin_forgets_and_only_if_that_is_allowed(shop):
    from knotary.access.keys import Keys, Role
    from knotary.cli.session import Session

    token = Keys(shop.data / "keys").issue("steward", Role.STEWARD)
    steward = type("Caller", (), {"session": Session(shop.session.addresses, token, lasting=True)})
    with pytest.raises(WrongRoleError):
        forget(steward, "Customer", "C2", dry_run=True)
    size, asked = len(shop.records()), ("forget", "Customer", "C2", "--reason", "request 115")
    assert "KNOTARY_FORGET is off" in shop.cli(*asked, "--yes", status=1, env={"KNOTARY_FORGET": "off"})
    assert "Omar Reed" in shop.cli(*asked, status=2)  # It shows what would go, and has nobody to ask.
    assert len(shop.records()) == size


def test_nothing_brings_it_back(shop):
    shop.order(rollback=1)
    assert shop.rows(CUSTOMERS) == [("C2",)]
    shop.session.ledger().retract(max(one.index for one in shop.records() if one.path == "customers.csv"))
    shop.build()
    assert (shop.rows(CUSTOMERS), traces(shop.data)) == ([("C2",)], {})

    # An old segment is mended from the stream.
    name = next(path.name for path in sorted((shop.folder / "before/archive/segments").iterdir())[2:])
    shutil.copy(shop.folder / "before/archive/segments" / name, shop.data / "archive/segments")
    shop.session.ledger().repair()
    assert traces(shop.data) == {}

    shop.stop()
    for old in ("stream", "state", "cache"):
        shutil.rmtree(shop.data / old)
        shutil.copytree(shop.folder / "before" / old, shop.data / old)
    assert shop.rows(CUSTOMERS) == [("C2",)]
    assert traces(shop.data) == {}

    shop.stop()
    shutil.rmtree(shop.data / "archive")
    assert shop.build()["nodes"]["Customer"] == 1
    assert traces(shop.data) == {}


def test_a_restored_ledger_goes_on_screening_though_its_copy_was_cut_short(shop, other):
    other.cli("restore", next(one for one in shop.cut_short if (one / "pending").is_dir()), "--new-key")
    assert traces(other.folder) == {}
    shutil.copy(shop.folder / "customers.csv", other.folder)
    assert other.build()["nodes"]["Customer"] == 1
    assert traces(other.data) == {}


def test_the_chunks_that_versions_share_go_and_are_not_mended_from_the_file(p):
    p.model(SHOP)
    p.write("sales.csv", "id,customer\nS2,C2\n")
    rows = [f"C{n},{random.Random(n).randbytes(500).hex()},Derby\n" for n in range(3000)]
    rows[1500] = "ZQ7781,Wilhelmina Quillfeather,Netherwallop\n"
    for top in ("", "C0a,Omar Reed,Derby\n"):
        p.write("customers.csv", "".join(["id,name,town\n", top, *rows]))
        p.build()
    back_up(p.session.ledger(), p.folder / "backup")
    [shared] = traces(p.data / "archive/content")["Quillfeather"]
    before = set(p.data.glob("archive/content/*/*"))
    assert "erased this from 2 records" in p.cli(*FORGET)
    after = set(p.data.glob("archive/content/*/*"))
    assert (before - after, len(after - before)) == ({shared}, 1)
    back_up(p.session.ledger(), p.folder / "backup")
    assert traces(p.data) == traces(p.folder / "backup") == {}
    files = [one for one in other_verifier.verify(p.folder / "backup") if one.path == "customers.csv"]
    assert [one.kind for one in files] == [RecordKind.RECORD_KIND_FILE] * 2

    shutil.rmtree(p.data / "archive/content")
    assert "missing" in p.failure(clear_staging=True)
    assert traces(p.data) == {}


@pytest.mark.parametrize("builds", [1, pytest.param(5, marks=pytest.mark.long)])
def test_a_ledger_of_format_1_forgets_too(p, builds):
    """It is the start of the golden archive. The first build has a file in a chunk, and a database's rows."""
    golden = Archive(Store(Path(__file__).parents[1] / "golden" / "format-1"), ".")
    entries = [entry for first in golden.segment_starts() for entry in golden.read_segment(first)]
    size = [one.envelope.index + 1 for one in entries if one.envelope.kind == RecordKind.RECORD_KIND_COMMIT][builds - 1]
    for name in golden.all_names():
        if name.startswith("content/") or numbers_in(name)[0] < size + name.startswith("checkpoints/"):
            p.write(f"knotary-data/archive/{name}", golden.get(name))
    p.model(golden_nights.MODEL)
    p.session.ledger().replace_key()
    marks = ["Moorgate Yard 3", "Åsa"]
    assert list(traces(p.data / "archive", marks)) == marks

    forget(p, "Depot", "D3")
    forget(p, "Driver", "1")
    assert traces(p.data, marks) == {}
    assert p.rows("MATCH (n:Depot:Driver) RETURN n.name") == [("Bo",), ("Moorgate Yard 1",), ("Moorgate Yard 2",)]
    back_up(p.session.ledger(), p.folder / "backup")
    assert other_verifier.verify(p.folder / "backup")[:size] == [one.envelope for one in entries[:size]]
    kept = golden.get(next(one.name for one in golden.checkpoints() if one.size == size))
    assert len(verify_archive(Archive(Store(p.folder / "backup"), "."), Trust(checkpoint=kept)).erasures) == 2
