"""What exports do from one night to the next: their order, files that are not whole, and rows that leave."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from in_process import Folder
from knotary.errors import BadInputError
from knotary.formats.name_order import series_among
from knotary.v1.record_pb2 import ImportMode
from knotary_staging.sources import whole_files

MERGE = ImportMode.IMPORT_MODE_MERGE
TESTS = Path(__file__).parents[1]
BUILD = """
import pathlib, sys, in_process
path = pathlib.Path(sys.argv[1])
(path / "knotary-data").rmdir()
in_process.Folder(path, (path / "knotary.yaml").read_text()).build()
"""


@pytest.fixture
def folder(tmp_path):
    def make(entity="from: t", source="path: 't*.csv'", more=""):
        sources = f"sources: {{t: {{{source}}}, live: {{push: true}}, drops: {{push: true}}, gone: gone.csv}}"
        return Folder(tmp_path, f"{sources}\nentities: {{T: {{key: id, {entity}}}}}\n{more}")

    return make


def values(folder):
    return {key: row.get("v") for key, row in folder.nodes().items()}


def refusal(folder, **card):
    with pytest.raises(BadInputError) as raised:
        folder.build(**card)
    return str(raised.value)


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        (["t-2026-02-28.csv.gz", "t-2026-03-01.csv"], "dated"),
        (["t-31-01-2026.csv", "t-13-02-2026.csv"], "dated"),
        (["t_12312025.csv", "t_01132026.csv"], "dated"),
        (["Sales 9 December 2025.xlsx", "Sales 2 Feb 2026.xlsx", "Sales 1 April 2026.xlsx"], "dated"),
        (["t-12-2025.csv", "t-1-2026.csv"], "dated"),
        (["t-Q4-2025.csv", "t-Q1-2026.csv"], "dated"),
        (["t-20260301T0900.csv", "t-20260301T1000.csv"], "dated"),
        (["year=2025/month=12/day=9/t.csv", "year=2026/month=1/day=2/t.csv"], "dated"),
        (["o-9.csv", "o-10.csv"], "numbered"),
        (["t-2026-03-01-part9.csv", "t-2026-03-01-part10.csv"], "numbered"),
        (["t-02-01-2026.csv", "t-01-02-2026.csv"], None),
        (["t-31-01.csv", "t-01-02.csv"], None),
        (["north.csv", "south.csv"], None),
    ],
)
def test_names_give_an_order_only_where_it_is_sure(names, kind):
    assert series_among(names[::-1]) == ([(names, kind == "numbered")] if kind else [])


def test_a_lower_number_asks_for_an_order_and_either_can_be_given(folder):
    f = folder(source="path: 't*.csv', files: latest")
    model = (f.path / "knotary.yaml").read_text()
    for name in ("9", "10"):
        f.write(f"t{name}.csv", f"id,v\nA,{name}\n")
    f.build()
    f.write("t1.csv", "id,v\nA,1\n")
    assert "t1.csv is new" in refusal(f)
    for order, last in (("name", "10"), ("arrival", "1")):
        f.write("knotary.yaml", model.replace("files:", f"order: {order}, files:"))
        f.build()
        assert values(f) == {"A": last}


def test_a_file_that_is_renamed_or_corrected_keeps_its_place_and_needs_no_later_column(folder):
    f = folder()
    f.write("t-old.csv", "id,v\nA,old\nB,old\n")
    f.build()
    f.write("t-new.csv", "id,v,w\nA,new,\n")
    f.build()
    (f.path / "t-old.csv").rename(f.path / "t-was.csv")
    f.build()
    f.write("t-was.csv", "id,v\nA,old\nB,mended\n")
    f.build()
    assert values(f) == {"A": "new", "B": "mended"}


@pytest.mark.parametrize("cut", ["id,v\nA,159950", "id,v\nA,159950\nB,159"])
def test_a_file_that_was_cut_short_needs_force(folder, cut):
    f = folder()
    f.write("t.csv", "id,v\nA,159950\nB,159950\n")
    f.build()
    f.write("t.csv", cut)
    assert "t.csv seems to be cut short" in refusal(f)
    f.build(force=True)
    f.write("t.csv", "id,v\nA,1\nB,1\n")
    f.build()
    f.write("t.csv", "id,v\nA,1\nB,2")
    f.build()
    assert values(f) == {"A": "1", "B": "2"}


def test_a_file_is_read_again_while_it_changes_and_refused_if_it_never_stops(tmp_path, monkeypatch):
    path, rows = tmp_path / "t.csv", iter(["b\n", "c\n"])
    path.write_text("a\n")

    def read_while_written():
        text = path.read_text()
        path.write_text(text + row) if (row := next(rows, "")) else None
        return text

    assert whole_files.read_when_still("t.csv", path, read_while_written, 0, lambda: None) == "a\nb\nc\n"
    rows = iter(lambda: "more\n", None)
    monkeypatch.setattr(whole_files, "_MAX_WAIT_SECONDS", 0)
    with pytest.raises(BadInputError, match="changed while it was being read"):
        whole_files.read_when_still("t.csv", path, read_while_written, 0, lambda: None)


def test_a_file_that_has_just_changed_is_waited_for(tmp_path):
    path, waited = tmp_path / "t.csv", threading.Event()
    path.write_text("a\n")
    os.utime(path, (path.stat().st_mtime + 0.4,) * 2)

    def finish_it():
        if not waited.is_set():
            path.write_text("a\nb\n")
            waited.set()

    assert whole_files.read_when_still("t.csv", path, path.read_text, 0.5, finish_it) == "a\nb\n"


@pytest.mark.parametrize("pattern", ["*/t.csv", "**/t*.csv"])
def test_a_folder_that_cannot_be_listed_fails_the_build(folder, pattern):
    f = folder(source=f"path: '{pattern}'")
    for region in ("north", "south"):
        f.write(f"{region}/t.csv", f"id\n{region}\n")
    (f.path / "south").chmod(0)
    # Root can list any folder, so the build runs in a process that has given that right up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [sys.executable, "-c", BUILD, f.path]
    try:
        built = subprocess.run([*unprivileged, *command], cwd=TESTS, capture_output=True, text=True, check=False)
        assert re.search("BadInputError: .*south/ cannot be listed", built.stderr), built.stderr
    finally:
        (f.path / "south").chmod(0o700)


def test_a_row_that_where_now_rejects_leaves_and_a_partial_batch_removes_nothing(folder):
    f = folder("from: live, where: \"v <> 'void'\"")
    f.push("live", "id,v\nA,open\nB,open\nC,open\n")
    f.build()
    for batch in ("id,v\nB,void\nC,void\n", "id,note\nA,late\nB,late\nD,late\n", "id,v\nC,reopened\n"):
        f.push("live", batch)
    f.build()
    assert f.nodes() == {"A": {"v": "open", "note": "late"}, "C": {"v": "reopened"}}


@pytest.mark.parametrize("entity", ["from: t", "imports: [{from: t}, {from: live, mode: update}]"])
def test_a_kept_row_says_since_when_it_is_missing_until_it_returns(folder, entity):
    f, times = folder(entity), []
    for rows in ("A,1\nB,1\n", "A,1\n", "A,2\n"):
        f.write("t.csv", f"id,v\n{rows}")
        f.build()
        times.append(f.state.time.ToDatetime())
    assert f.nodes("_missing_since", "_last_changed") == {"A": (None, times[2]), "B": (times[1], times[0])}
    assert "1 row is kept" in f.state.notes[-1]
    f.write("t.csv", "id,v\nA,2\nB,1\n")
    f.build()
    assert f.nodes("_missing_since", "_last_changed")["B"] == (None, times[0])


def test_a_pushed_delete_stands_until_the_files_row_changes(folder):
    f = folder("imports: [{from: t, mode: merge}, {from: drops, mode: delete}]")
    f.write("t.csv", "id,v\nA,1\nB,1\n")
    f.push("drops", "id\nA\n")
    f.build()
    f.write("t.csv", "id,v\nA,1\nB,2\n")
    f.build()
    assert values(f) == {"B": "2"}
    f.write("t.csv", "id,v\nA,3\nB,2\n")
    f.build()
    assert values(f) == {"A": "3", "B": "2"}


def test_a_merge_after_a_clear_removes_nodes_and_leaves_a_delete_list_one(folder):
    f = folder("imports: [{from: t}, {from: gone, mode: delete}]")
    f.write("t.csv", "id,v\nA,1\nB,1\n")
    f.write("gone.csv", "id\nZ\n")
    f.build()
    f.write("t.csv", "id,v\nA,1\n")
    f.build(mode=MERGE, clear_staging=True)
    assert values(f) == {"A": "1"}


@pytest.mark.parametrize(
    ("kind", "shown", "doubtful", "read", "other", "option"),
    [
        ("float", "1.234,5", "2.500", "2500.0", "1.5", "decimal"),
        ("date", "03/31/2026", "03/04/2026", "2026-03-04", "31/03/2026", "dates"),
    ],
)
def test_a_source_keeps_one_convention_from_night_to_night(folder, kind, shown, doubtful, read, other, option):
    f = folder(f"from: t, types: {{v: {kind}}}")
    for key, cell in (("A", shown), ("B", doubtful)):
        f.write("t.csv", f'id,v\n{key},"{cell}"\n')
        f.build()
    assert str(values(f)["B"]) == read
    f.write("t.csv", f"id,v\nC,{other}\n")
    assert f"Set `{option}`" in refusal(f)
    f.write("t-more.csv", f'id,v\nD,"{shown}"\n')
    assert f"Set `{option}`" in refusal(f, mode=MERGE)


def test_a_batch_is_read_as_what_it_is_whatever_its_name(folder):
    f = folder("from: live")
    for number, name in enumerate(["events.log", "events.csv", "events.gz"]):
        f.push("live", f'{{"id": "{number}", "v": "x"}}\n', name)
    f.build()
    assert values(f) == dict.fromkeys("012", "x")


def test_a_join_is_counted_before_it_is_made(folder):
    f = folder(more="relationships: {SAME: {from: T.v, to: T.v, loops: false}}")
    model = (f.path / "knotary.yaml").read_text()
    f.write("t.csv", "id,v\n" + "".join(f"K{n},region {n % 3}\n" for n in range(6000)))
    assert "SAME would have 11,994,000 edges" in (said := refusal(f))
    assert "'region 0' (3,998,000)" in said
    f.write("t.csv", "id,v\nA,x\nB,x\nC,x\n")
    f.write("knotary.yaml", model.replace("loops:", "max_edges: 5, loops:"))
    assert "max_edges" in refusal(f)
    f.write("knotary.yaml", model.replace("loops:", "max_edges: 6, loops:"))
    f.build()
    assert f.state.edges[0].edges.rows == 6
