"""In every format, what is left gives the graph of a folder that never had the subject, and keeps its lines."""

import random

import pytest

from screening_harness import Forgetful, forgotten_node, sha256
from table_formats import FORMATS

MODEL = """
sources:
  t: {{path: t.{0}, {1}}}
  s: {{path: s.{0}, {2}}}
entities:
  T: {{from: t, key: id, mode: merge}}
  S: {{from: s, key: id, mode: merge}}
relationships:
  OF: {{from: S.t, to: T}}
"""


def tables(seed, subject):
    rng = random.Random(seed)
    people = [[f"C{n}", rng.choice(["Köln", 'a, "b"', "two\nlines", None]), "078-05-1120"] for n in range(4)]
    sales = [["S1", "C1", "x"], ["S2", "ZQ7781" if subject else None, "two\nlines"], ["S3", "C2", None]]
    if subject:
        people.insert(rng.choice([0, 2, 4]), [" ZQ7781 ", "Nether\nwallop", "1"])
    return {"t": (["id", "town", "ssn"], people), "s": (["id", "t", "note"], sales)}


def folder_of(path, kind, seed, *, subject, drop=""):
    extension, options, write = FORMATS[kind]
    folder = Forgetful(path, MODEL.format(extension, ", ".join(filter(None, [options, drop])), options))
    for name, table in tables(seed, subject).items():
        folder.write(f"{name}.{extension}", write(*table))
    return folder


def lines(folder):
    return {key: line for key, line in folder.nodes("_line").items() if key != "ZQ7781"}


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(FORMATS)))
def test_a_subject_leaves_old_records_and_stays_out_of_new_ones(tmp_path, seed, kind):
    never = folder_of(tmp_path / "never", kind, seed, subject=False).build()
    old, new = (folder_of(tmp_path / name, kind, seed, subject=True) for name in ("old", "new"))
    assert old.build() != never and old.holds("wallop")
    before, forgotten = lines(old), forgotten_node((old.path / "knotary.yaml").read_text(), "T", "ZQ7781")
    for folder in (old, new):
        folder.forget(forgotten)
        assert folder.build(clear_staging=True, clear_graph=True) == never
        assert not folder.holds("ZQ7781") and not folder.holds("wallop")
        assert lines(folder) == before
    assert (new.last_record("t").screening.rows, new.last_record("s").screening.cells) == (1, 1)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(FORMATS)))
def test_a_dropped_column_stays_out_and_its_file_is_appended_once(tmp_path, seed, kind):
    whole = folder_of(tmp_path / "whole", kind, seed, subject=False)
    folder = folder_of(tmp_path / "dropped", kind, seed, subject=False, drop="drop: [SSN]")
    whole.build()
    folder.build()
    record = folder.last_record("t")
    assert whole.holds("078-05") and not folder.holds("078-05")
    assert folder.nodes("p_town", "_line") == whole.nodes("p_town", "_line")
    assert [one.name for one in folder.state.entities["T"].nodes.properties] == ["id", "town"]
    assert record.screening.original_sha256 == sha256((folder.path / record.path).read_bytes())
    folder.build()
    assert folder.last_record("t") == record
