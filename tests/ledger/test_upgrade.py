"""What release 0.1.0 stored opens today, and under the next rules. `.ci/run` sets KNOTARY_RELEASED to its command."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import Project
from knotary.versions import RULES_VERSION

NEXT_RULES = str(Path(__file__).parent.parent / "next_rules")
VALUE = "MATCH (t:T) RETURN t.v"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder of three builds by the release, with a backup, a checkpoint and a proof."""
    if "KNOTARY_RELEASED" not in os.environ:
        pytest.skip("KNOTARY_RELEASED does not name the command of release 0.1.0: `.ci/install-released` makes one")
    p = Project(tmp_path_factory.mktemp("released"))

    def knotary(*arguments):
        command = [os.environ["KNOTARY_RELEASED"], *arguments]
        return subprocess.run(command, cwd=p.folder, stdout=subprocess.PIPE, check=True, timeout=120).stdout

    p.model("sources: {t: t.csv, mail: 'mail/*'}\nentities: {T: {from: t, key: id}}\nextraction: {documents: [mail]}")
    p.write("mail/1.eml", "From: Ines Varga <ines@harbour.example>\nMessage-ID: <1@harbour.example>\n\nAgreed.\n")
    for night in (1, 2, 3):
        p.write("t.csv", f"id,v\nA,night {night}\n")
        knotary("build")
    p.write("kept.txt", knotary("checkpoint"))
    knotary("trace", "T", "A", "--proof", "a.proof")
    knotary("archive", "backup")
    return p.folder


def has_all_its_history(p, worked_out):
    graph = p.session.client
    rows = graph.query(VALUE)
    assert (rows.values, bool(rows.worked_out)) == ([["night 3"]], worked_out)
    assert p.one("MATCH (:Person)-[:SENT]->(d:Document) RETURN count(*)") == 1
    [value] = (one for one in graph.trace("T", "A")["properties"] if one["name"] == "v")
    assert [one["value"] for one in value["earlier"]] == ["night 2", "night 1"]
    p.build(no_process=True)
    assert bool(graph.query(VALUE, min_build=4).worked_out) == worked_out
    p.build()
    assert not graph.query(VALUE).worked_out
    assert any("worked out" in note for note in p.order(rollback=1)["notes"]) == worked_out
    assert p.one(VALUE) == "night 1"
    checked = "Each of the 3 that could be checked" if worked_out else "Each"
    assert p.order(replay=True)["notes"][0].endswith(f"{checked} gave its recorded digest.")


@pytest.mark.parametrize(("lost", "later"), [((), False), ((), True), (("state", "cache"), False)], ids=str)
def test_a_released_folder_opens(released, p, monkeypatch, lost, later):
    shutil.copytree(released, p.folder, dirs_exist_ok=True)
    for name in lost:
        shutil.rmtree(p.data / name)
    if later:
        monkeypatch.setenv("PYTHONPATH", NEXT_RULES)
    has_all_its_history(p, worked_out=later or RULES_VERSION > 1)
    p.cli("verify", "--checkpoint", "kept.txt")
    p.cli("verify", "a.proof", "--file", "t.csv")


def test_a_released_backup_restores(released, p):
    p.cli("restore", released / "backup", "--key", released / "knotary-data/keys/ledger.key")
    has_all_its_history(p, worked_out=RULES_VERSION > 1)
