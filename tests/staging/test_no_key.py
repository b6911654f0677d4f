"""Entities without a `key`, whose every row is a node or an edge."""

from in_process import Folder
from knotary.v1.record_pb2 import ImportMode

HOURS = "MATCH (t:T) RETURN t.who, t.hours"
DATED = "sources: {t: t-*.csv}\nentities: {T: {from: t, mode: preserving-merge, %s}}"


def test_equal_rows_are_nodes_and_keep_their_keys_as_the_file_changes(p, other):
    p.table("who,hours\nA,8\nA,8\nB,\n", "mode: merge")
    p.build()
    keys = p.rows("MATCH (t:T {who: 'A'}) RETURN t._key")
    for project in (p, other):
        project.table("hours,who,note\n4,B,\n8,A,\n8,A,\n", "mode: merge")
    assert p.build()["digest"] == other.build()["digest"]
    assert p.rows(HOURS) == [("A", "8"), ("A", "8"), ("B", "4")]
    assert p.rows("MATCH (t:T {who: 'A'}) RETURN t._key") == keys
    assert p.build(distinct=True)["nodes"] == {"T": 2}


def test_a_row_that_exports_share_counts_once_unless_overlap_is_kept(p):
    p.model(DATED % "")
    p.write("t-1.csv", "who,hours\nA,8\nB,1\n")
    p.write("t-2.csv", "who,hours\nA,8\nA,8\n")
    assert p.build()["nodes"] == {"T": 3}
    p.model(DATED % "overlap: keep")
    assert p.build()["nodes"] == {"T": 4}


def test_a_renamed_file_does_not_add_its_rows_again(tmp_path):
    folder = Folder(tmp_path, DATED % "overlap: keep")

    def count_after(renamed=(), written=(), **card):
        for was, now in renamed:
            (tmp_path / f"t-{was}.csv").rename(tmp_path / f"t-{now}.csv")
        for name, rows in written:
            folder.write(f"t-{name}.csv", "who,hours\n" + rows)
        folder.build(**card)
        return folder.state.entities["T"].nodes.rows

    assert count_after(written=[("new", "A,8\nB,1\n")]) == 2
    assert count_after(renamed=[("new", "old")], written=[("new", "A,8\n")]) == 3
    assert "t-old.csv has the bytes that t-new.csv had" in "".join(folder.state.notes)
    assert count_after(renamed=[("old", "older"), ("new", "old")]) == 3
    assert count_after(written=[("older", "A,8\nB,1\nC,2\n"), ("new", "A,8\n")]) == 5
    folder.write("knotary.yaml", DATED % "overlap: keep, types: {hours: integer}")
    assert count_after() == 5
    assert count_after(mode=ImportMode.IMPORT_MODE_MERGE) == count_after() == 5
    assert count_after(written=[("2026-03-01", "D,8\n")]) == 6
    assert count_after(renamed=[("2026-03-01", "2026-03-02")]) == 7


def test_equal_link_rows_are_edges_and_a_delete_list_takes_them_all(p):
    p.model("""
        sources: {n: n.csv, l: l.csv, gone: gone.csv}
        entities: {N: {from: n, key: id}, L: {imports: [{from: l}, {from: gone, mode: delete}]}}
        relationships: {TO: {through: L, from: {entity: N, via: a}, to: {entity: N, via: b}}}
    """)
    p.write("n.csv", "id\nA\nB\n")
    p.write("l.csv", "a,b\nA,B\nA,B\nB,A\nB,A\n")
    p.write("gone.csv", "a,b\nB,A\n")
    p.build()
    edges = [edge for (edge,) in p.rows("MATCH ()-[e]->() RETURN e")]
    assert [(edge["a"], "_key" in edge) for edge in edges] == [("A", False)] * 2
