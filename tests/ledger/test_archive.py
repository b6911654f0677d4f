import base64
import shutil

import pytest

import other_verifier
from harness import Project
from knotary.errors import DamagedError
from knotary.ledger.archive import seal, unseal
from knotary.ledger.copying import archive_at
from knotary.ledger.verify import Trust, verify_archive, verify_bundle
from ledger_harness import flip

TOWNS = "MATCH (d:Depot) WHERE d.id < 'E' RETURN d.town AS town ORDER BY town"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two builds, with a copy of the archive after each, and the checkpoint and key that a user would keep."""
    p = Project(tmp_path_factory.mktemp("built"))
    p.depots()
    p.build()
    p.cli("archive", "early")
    p.write("depots.csv", "id,town\nD2,Ripon\n" + "".join(f"E{n},Elsewhere\n" for n in range(30_000)))
    p.build()
    shutil.copytree(p.folder / "early", p.folder / "copy")
    p.added = [p.json("archive", "copy")["files_added"] for _ in range(2)]
    signed = p.json("checkpoint")
    p.write("kept.txt", signed["checkpoint"])
    p.write("signer.txt", signed["key"])
    p.cli("trace", "Depot", "D2", "--proof", "d2.proof")
    p.digest = p.status()["digest"]
    p.stop()
    return p


def test_a_copy_gets_only_what_is_new_and_another_verifier_accepts_it(built, depots):
    assert built.added == [5, 0]
    assert len(other_verifier.verify(built.folder / "copy")) == 10
    assert "another ledger" in depots.cli("archive", built.folder / "copy", status=2)
    assert "not an archive" in built.cli("archive", ".", status=2)


def test_any_changed_missing_or_extra_byte_is_found_and_placed(built, tmp_path):
    copy = shutil.copytree(built.folder / "copy", tmp_path / "copy")

    def complaint():
        with pytest.raises(DamagedError) as raised:
            verify_archive(archive_at(copy), Trust())
        return str(raised.value)

    for path in [path for path in copy.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        places = range(0, len(whole), len(whole) // 12)
        for damaged in [
            whole[:-1],
            whole + b"\n",
            *(whole[:n] + bytes([whole[n] ^ 4]) + whole[n + 1 :] for n in places),
        ]:
            path.write_bytes(damaged)
            assert path.name in complaint()
        path.unlink()
        assert any(word in complaint() for word in ("missing", "no checkpoint"))
        path.write_bytes(whole)
    (copy / "segments/.note").write_text("")
    assert ".note" in complaint()


def test_a_record_rewritten_under_a_good_seal_is_found(built, tmp_path):
    copy = shutil.copytree(built.folder / "copy", tmp_path / "copy")
    segment = copy / f"segments/{2:020}.zst"
    body = unseal("", segment.read_bytes())
    for changed in (body.replace(b"Leeds", b"Lewes"), body.replace(b"depots.csv", b"others.csv"), body + b"\x78\x01"):
        segment.write_bytes(seal(changed))
        with pytest.raises(DamagedError):
            verify_archive(archive_at(copy), Trust())


def test_a_damaged_copy_is_mended_from_the_ledger(built, tmp_path):
    copy = shutil.copytree(built.folder / "copy", tmp_path / "copy")
    [chunk], segments, checkpoints = (
        sorted(copy.glob(f"{part}/*")) for part in ("content/*", "segments", "checkpoints")
    )
    damaged = [chunk, segments[0], segments[-1], checkpoints[1]]
    for path in damaged:
        flip(path)
    assert sorted(built.json("archive", copy)["mended"]) == sorted(str(path.relative_to(copy)) for path in damaged)
    chunk.unlink()
    assert chunk.name in built.cli("archive", copy)
    assert len(other_verifier.verify(copy)) == 10


def test_the_signature_of_a_witness_is_ignored(built, tmp_path):
    copy = shutil.copytree(built.folder / "copy", tmp_path / "copy")
    last, proof = max(copy.glob("checkpoints/*")), (built.folder / "d2.proof").read_bytes()
    text, ours = last.read_text().split("\n\n")
    theirs = f"\N{EM DASH} witness.example {base64.b64encode(bytes(range(76))).decode()}\n"
    for signatures in (ours + theirs, theirs + ours):
        last.write_text(f"{text}\n\n{signatures}")
        trust = Trust(checkpoint=last.read_bytes())
        assert verify_archive(archive_at(copy), trust).size == verify_bundle("", proof, trust).size == 10
        assert len(other_verifier.verify(copy)) == 10
    forged = ours[:-12] + ("A" if ours[-12] != "A" else "B") + ours[-11:]
    for signatures in (theirs, ours + forged, ours + "no signature\n", ours + theirs * 100):
        last.write_text(f"{text}\n\n{signatures}")
        with pytest.raises(DamagedError):
            verify_archive(archive_at(copy), Trust())


def test_only_a_key_and_a_checkpoint_show_the_signer_and_a_cut(built, depots):
    assert len(built.json("verify", "early")["not_checked"]) == 2
    assert built.json("verify", "copy", "--key", "signer.txt", "--checkpoint", "kept.txt")["not_checked"] == []
    assert "Record 7 is missing" in built.cli("verify", "early", "--checkpoint", "kept.txt", status=1)
    assert "not by the key" in built.cli("verify", "copy", "--key", depots.cli("checkpoint", "--key").strip(), status=1)


def test_a_proof_checks_offline_and_holds_no_content(built, other):
    proof = built.folder / "d2.proof"
    shown = other.cli("verify", proof, "--key", built.folder / "signer.txt", "--file", built.folder / "depots.csv")
    assert "depots.csv is record 7" in shown
    assert "none of the proof's records" in other.cli("verify", proof, "--file", built.folder / "vans.csv", status=1)
    body = unseal("", proof.read_bytes())
    assert b"Ripon" not in body
    with pytest.raises(DamagedError, match="root"):
        verify_bundle("", seal(body.replace(b"depots.csv", b"others.csv")), Trust())
    assert list(other.folder.iterdir()) == []


def test_restored_with_its_key_a_ledger_goes_on(built, other):
    key = built.data / "keys/ledger.key"
    assert other.json("restore", built.folder / "copy", "--key", key)["digest"] == built.digest
    assert (other.folder / "depots.csv").read_bytes() == (built.folder / "depots.csv").read_bytes()
    assert other.build()["digest"] == built.digest
    assert (
        other.json("verify", "--key", built.folder / "signer.txt", "--checkpoint", built.folder / "kept.txt")["size"]
        == 12
    )
    assert "already has" in other.cli("restore", built.folder / "copy", status=2)
    for name in ("knotary.yaml", "vans.csv"):
        (other.folder / name).unlink()
    assert "knotary restore knotary-data/archive" in other.cli("build", status=1)
    assert other.json("restore", "knotary-data/archive")["digest"] == built.digest
    assert (other.folder / "vans.csv").read_bytes() == (built.folder / "vans.csv").read_bytes()


def test_restored_without_its_key_a_ledger_is_read_only_until_it_gets_a_new_one(built, other):
    other.cli("restore", built.folder / "copy")
    assert other.rows(TOWNS) == [("Leeds",), ("Ripon",)]
    assert "--new-key" in other.failure()
    other.cli("restore", built.folder / "copy", "--new-key")
    assert "has its key" in other.cli("restore", "--new-key", status=2)
    assert other.build()["build"] == 3
    other.cli("archive", "copy")
    assert "Record 10 replaced the key" in other.cli("verify", "copy", "--checkpoint", built.folder / "kept.txt")
    assert "not by the key" in other.cli("verify", "copy", "--key", built.folder / "signer.txt", status=1)
    assert len(other_verifier.verify(other.folder / "copy")) == 13


@pytest.fixture
def clone(built, p):
    shutil.copytree(built.folder, p.folder, dirs_exist_ok=True)
    return p


def test_a_damaged_table_is_replayed(clone):
    shutil.rmtree(clone.data / "cache")
    for table in clone.data.glob("state/tables/*"):
        flip(table)
    assert clone.json("query", TOWNS) == [{"town": "Leeds"}, {"town": "Ripon"}]


def test_verify_reports_and_mends_a_damaged_segment(clone):
    flip(clone.data / f"archive/segments/{3:020}.zst")
    assert "mended" in clone.cli("verify", status=1)
    assert clone.json("verify")["size"] == 10


def test_with_both_copies_damaged_the_last_snapshot_is_still_served(clone):
    flip(clone.data / f"archive/segments/{3:020}.zst")
    for part in ("stream", "cache"):
        shutil.rmtree(clone.data / part)
    assert clone.rows(TOWNS) == [("Leeds",), ("Ripon",)]
    assert "Record 3 is missing or damaged in both" in clone.failure()
    assert "Record 3" in clone.cli("checkpoint", status=1)
