"""A key is recognised as a build would type it, and what cannot be told apart does not pass."""

import datetime
import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from format_samples import workbook
from knotary.errors import BadInputError, BadModelError
from knotary.model.load import parse_model
from knotary_staging.screening.tables import Arrival
from screening_harness import Forgetful, forgotten_node, holds, screened

DATED = "key: d, types: {d: date}"


def one_entity(entity="key: id", source="", name="t.csv"):
    return f"sources:\n  t: {{path: {name}, {source}}}\nentities:\n  T: {{from: t, {entity}}}\n"


@pytest.mark.parametrize(
    ("entity", "source", "key", "before", "after"),
    [
        ("key: id, types: {id: integer}", "", ["7"], "id\n007\n+7\n7.0\n70\n", "id\n\n\n\n70\n"),
        ("key: id, types: {id: integer}", "", ["7"], "id,a\n#7,x\nx7,y\n", "id,a\n\nx7,y\n"),
        ("key: id, types: {id: integer}", "", ["1000"], "id\n1.000\n1\n", "id\n\n1\n"),
        ("key: id", "", ["7"], "id\n007\n 7 \n", "id\n007\n\n"),
        ("key: id", "", ["007"], 'id\n="007"\n7\n', "id\n\n7\n"),
        ("key: id", "", ["Köln"], "id\nKo\u0308ln\nköln\n", "id\n\nköln\n"),
        ("key: id, rename: {id: [number]}", "", ["A"], "Number\nA\nB", "Number\n\nB"),
        ("key: id, columns: {id: b}", "", ["A"], "id,b\nA,B\nB,A\n", "id,b\nA,B\n\n"),
        ("key: id, compute: {id: \"'c-' || id\"}", "", ["c-7"], "id\n7\nc-7\n", "id\n\nc-7\n"),
        ("key: k, compute: {u: upper(a), k: u || b}", "", ["XY"], "a,b\nx,Y\nx,y\n", "a,b\n\nx,y\n"),
        ("key: [a, b]", "", ["x", "yz"], "a,b\nxy,z\nx,yz\n", "a,b\nxy,z\n\n"),
        (DATED, "", ["1980-04-03"], "d\n3/4/1980\n13/4/1980\n4/3/1980", "d\n\n13/4/1980\n4/3/1980"),
        (DATED, "", ["1980-04-03"], "d\n03/04/1980\n04/03/1980\n", "d\n\n\n"),
        ("key: id, where: \"a = 'y'\"", "", ["A"], "id,a\nA,n\nB,n\n", "id,a\n\nB,n\n"),
        ("key: id", "header: [id, a]", ["A"], "A,1\nB,2\n", "\nB,2\n"),
        ("key: id", "", ["A"], "id,n\nA,1\nB,2\nC,3\nTotal,6\n", "id,n\n\nB,2\nC,3\n\n"),
        ("key: id", "totals: false", ["A"], "id,n\nA,1\nB,2\nTotal,3\n", "id,n\n\nB,2\nTotal,3\n"),
        ("key: id", "", ["A"], "id,a,b\nx,A,1,2\nB,1,2,3\nC,1,2\nA,Elm\nYork,2\n", "id,a,b\n\nB,1,2,3\nC,1,2\n\n\n"),
        ("key: [a, b]", "", ["x", "y"], "a,b\nq,r\nx,,y\n", "a,b\nq,r\n(screened),(screened),(screened)\n"),
    ],
)  # fmt: skip
def test_keys(bench, entity, source, key, before, after):
    model = one_entity(entity, source)
    forgotten = forgotten_node(model, "T", *key)
    assert screened(bench, model, "t", "t.csv", before, forgotten)[0].decode() == after
    assert screened(bench, model, "t", "t.csv", after, forgotten)[0] is None


@pytest.mark.parametrize(
    "entity", ["key: number, rename: {number: [id]}", "key: number", "key: id, types: {id: integer}"]
)
def test_a_key_is_still_known_after_the_model_has_changed(bench, entity):
    forgotten, header = forgotten_node(one_entity(), "T", "007"), "id" if "id" in entity else "number"
    left, _ = screened(bench, one_entity(entity), "t", "t.csv", f"{header}\n007\n8\n", forgotten, Arrival())
    assert left.decode() == f"{header}\n\n8\n"


SHOP = """
sources: {t: t.csv, s: %s}
entities:
  T: {from: t, key: id, %s}
  S: {from: s, %s}
relationships:
  OF: %s
"""


@pytest.mark.parametrize(
    ("entity", "relationship", "before", "after"),
    [
        ("key: id", "{from: {entity: S, by: t, separator: ;}, to: T}", "id,t\n1,B; A;C\n2,A\n", "id,t\n1,B;C\n2,\n"),
        ("key: id, types: {t: list}", "{from: S.t, to: T}", 'id,t\n1,"[""A"",2]"\n', 'id,t\n1,"[""2""]"\n'),
        ("key: id", "{from: S.t, to: T, match: caseless}", "id,t\n1,a\n2,é\n", "id,t\n1,\n2,é\n"),
        ("key: [t, n]", "{from: S.t, to: T}", "t,n\nA,1\nB,1\n", "t,n\n\nB,1\n"),
        ("key: id, compute: {t: upper(x)}", "{from: S.t, to: T}", "id,x\n1,a\n", "id,x\n1,\n"),
        ("key: id, compute: {t: 'left(id, 1)'}", "{from: S.t, to: T}", "id,x\nA1,a\n", "id,x\n\n"),
        ("", "{from: {entity: T, via: a}, to: {entity: T, via: b}, through: S}", "a,b\nB,A\nB,C\n", "a,b\n\nB,C\n"),
    ],
)  # fmt: skip
def test_references(bench, entity, relationship, before, after):
    model = SHOP % ("s.csv", "", entity, relationship)
    assert screened(bench, model, "s", "s.csv", before, forgotten_node(model, "T", "A"))[0].decode() == after


def test_a_link_row_that_lacks_its_end_is_not_taken_for_it(bench):
    model = SHOP % ("s.csv", "", "key: id", "{from: {entity: T, via: a}, to: {entity: T, via: b}, through: S}")
    assert screened(bench, model, "s", "s.csv", "id,note\n7,x\n", forgotten_node(model, "T", "7"))[0] is None


def test_a_crosswalk_loses_the_row(bench):
    model = one_entity("key: id, same: {from: x, keys: [a, b]}").replace("sources:", "sources:\n  x: x.csv")
    assert (
        screened(bench, model, "x", "x.csv", "a,b\nB,A\nC,D\n", forgotten_node(model, "T", "A"))[0] == b"a,b\n\nC,D\n"
    )


def test_another_entity_s_row_with_the_same_key_stays(bench):
    model = one_entity("key: id, where: \"kind = 'T'\"") + "  U: {from: t, key: id, where: \"kind = 'U'\"}"
    left, _ = screened(bench, model, "t", "t.csv", "id,kind\nA,T\nA,U\nA,old\n", forgotten_node(model, "T", "A"))
    assert left == b"id,kind\n\nA,U\n\n"


NESTED = """
sources: {orders: {path: orders.%s, %s}}
entities:
  Order: {from: orders, key: id, columns: {id: id, buyer: buyer.id, copies: copies}}
  T: {from: orders, each: people, key: id, columns: {id: id, town: town}}
  Line: {from: orders, each: lines, key: [parent.id, n], columns: {parent.id: parent.id, n: n, gift: gift}}
relationships:
  BOUGHT: {from: Order.buyer, to: T}
  COPIED: {from: Order.copies, to: T}
  FOR: {from: Line.gift, to: T}
"""


def orders(kind, *, subject):
    her = "ZQ7781" if subject else None
    rows = [
        {
            "id": "O1",
            "buyer": {"id": her},
            "copies": [*filter(None, [her]), "B"],
            "people": [{"id": "B", "town": "York"}, *[{"id": her, "town": "Netherwallop"}] * subject, None],
            "lines": [{"n": 1, "gift": "B", "card": "4111"}, {"n": 2, "gift": her, "card": "4111"}],
        },
        {"id": "O2", "buyer": {"id": "B"}, "copies": [], "people": [{"id": "C", "town": "Hull"}], "lines": []},
    ]
    if kind == "parquet":
        parquet.write_table(pa.Table.from_pylist(rows), out := io.BytesIO())
        return out.getvalue()
    return json.dumps(rows) if kind == "json" else "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.parametrize("kind", ["json", "jsonl", "parquet"])
def test_rows_and_cells_in_arrays(tmp_path, kind):
    folder, never = (Forgetful(tmp_path / name, NESTED % (kind, "drop: [card]")) for name in "ab")
    folder.write(f"orders.{kind}", orders(kind, subject=True))
    never.write(f"orders.{kind}", orders(kind, subject=False))
    folder.forget(forgotten_node(NESTED % (kind, ""), "T", "ZQ7781"))
    assert folder.build() == never.build()
    assert not any(map(folder.holds, ["ZQ7781", "wallop", "4111"]))
    assert (folder.last_record("orders").screening.rows, folder.last_record("orders").screening.cells) == (1, 3)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"A": {"n": 1},\n"B": {"n": 2}}', '{\n"B": {"n": 2}}'),
        ('{"B":{"n":2},"A":{\n"n":1}}', '{"B":{"n": 2}\n}'),
        ('{"A": {"n": 1}}', "[]"),
    ],
)
def test_a_row_s_name_in_an_object_goes_with_it(bench, before, after):
    model = one_entity(source="keyed_by: id", name="t.json")
    assert screened(bench, model, "t", "t.json", before, forgotten_node(model, "T", "A"))[0].decode() == after


def test_broken_lines_of_json(bench):
    model, content = one_entity(name="t.jsonl"), '{"id": "B"}\n{"id": "A", "to\n["A"]\n{"id": "C", "to\n'
    left, _ = screened(bench, model, "t", "t.jsonl", content, forgotten_node(model, "T", "A"))
    assert b"A" not in left and left.splitlines()[::3] == content.encode().splitlines()[::3]


BOOK = """
sources:
  t: {path: book.xlsx, sheet: People%s}
  u: {path: "*.xlsx", sheet: Parts}
entities:
  T: {from: t, key: id, mode: merge}
  U: {from: u, key: id, mode: merge}
"""


def test_each_record_of_a_workbook_holds_the_other_sheets_too(tmp_path):
    people = [["id", "town", "ssn"], [7, "Netherwallop", "078-05"], [8, "York", "078-05"]]
    content = workbook(People=people, Parts=[["id", "what"], [7, "bolt"]], Old=[["id", "town"], [7, "Upperwallop"]])
    old, dropping = Forgetful(tmp_path / "a", BOOK % ""), Forgetful(tmp_path / "b", BOOK % ", drop: [ssn]")
    for folder in (old, dropping):
        folder.write("book.xlsx", content)
        folder.build()
    old.forget(forgotten_node(BOOK % "", "T", "7"))
    old.build(clear_staging=True, clear_graph=True)
    assert not old.holds("wallop") and not dropping.holds("078-05")
    assert (list(old.nodes()), old.state.entities["U"].nodes.rows, dropping.state.entities["U"].nodes.rows) == (
        ["8"],
        1,
        1,
    )


def test_a_workbook_keeps_its_values_and_merged_cells(tmp_path):
    day, moment = datetime.date(2026, 3, 1), datetime.datetime.fromisoformat("2026-03-01 09:30")
    rows = [
        ["id", "team", "n", "day", "at", "ok"],
        ["A", "Red", 1, day, moment, True],
        ["B", None, 1.234, day, moment, False],
    ]
    folder = Forgetful(
        tmp_path,
        one_entity("key: id, mode: merge, types: {n: float, day: date, at: timestamp}", "decimal: ','", "t.xlsx"),
    )
    folder.write("t.xlsx", workbook(*rows, merged=["B2:B3"]))
    folder.build()
    before = folder.nodes()["B"]
    folder.forget(forgotten_node(one_entity(), "T", "A"))
    folder.build(clear_staging=True, clear_graph=True)
    assert folder.nodes() == {"B": before} and before["team"] == "Red"


def test_a_file_whose_referring_column_was_renamed_stays_out(tmp_path):
    model = SHOP % ("s.csv", "", "key: id", "{from: S.t, to: T}")
    folder = Forgetful(tmp_path, model)
    folder.write("t.csv", "id\nB\n")
    folder.write("s.csv", "id,t\n1,B\n")
    folder.build()
    folder.forget(forgotten_node(model, "T", "ZQ7781"))
    for content, problem in [("id,client\n1,ZQ7781\n", "lacks the column t"), ('id,t\n1,"ZQ7781\n', "does not close")]:
        folder.write("s.csv", content)
        with pytest.raises(BadInputError, match=problem):
            folder.build()
    assert not folder.holds("ZQ7781")


@pytest.mark.parametrize(
    ("entity", "source", "before", "after"),
    [
        ("", "", "id,ssn,SSN 2,ssn\nA,1,2,3\nid,ssn,SSN 2,ssn\n", "id,ssn,SSN 2,ssn\nA,,2,\nid,ssn,SSN 2,ssn\n"),
        ("", "comment: '#'", 'id,ssn,a\n#A,1,2\nB,"1\n2","x,y"\nC,3,z', 'id,ssn,a\n#\nB,,"x,y"\n\nC,,z'),
        ("max_rejects: 1", "", "id,ssn\nA,1\nB,x,2\n", "id,ssn\nA,\n(screened),(screened),(screened)\n"),
        ("", "", "id,ssn\nA,1\nB,2\nTotal,3\n", "id,ssn\nA,\nB,\n\n"),
    ],
)
def test_drop(bench, entity, source, before, after):
    model = one_entity(f"key: id, {entity}", f"drop: [ssn], {source}")
    assert screened(bench, model, "t", "t.csv", before, forgotten_node(model, "T", "Z"), Arrival())[0].decode() == after


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("t.csv", "id,snn\nA,1\n", "lacks the column 'ssn'"),
        ("t.json", '[{"id": "A", "who": {"ssn": 1}}]', "lacks the column 'ssn'"),
        ("t.xlsx", workbook(["id", "snn"]), "lacks the column 'ssn'"),
        ("t.csv", "id,ssn\nA,1\nO'Neil,x,078-05\n", "line 3: the row has 3 fields"),
        ("t.csv", "A,078-05\n", "lacks the key column 'id'"),
        ("t.jsonl", '{"id": "A", "ssn": 078-05}', "line 1: this is not JSON"),
    ],
    ids=["csv", "json", "xlsx", "ragged", "headless", "broken"],
)
def test_drop_refuses(bench, name, content, problem):
    model = one_entity(source="drop: [ssn]", name=name)
    with pytest.raises(BadInputError, match=problem) as refusal:
        screened(bench, model, "t", name, content, forgotten_node(model, "T", "Z"), Arrival())
    assert "78-05" not in str(refusal.value)


def test_a_new_drop_appends_the_file_again_and_empties_the_property(tmp_path):
    folder = Forgetful(tmp_path)
    folder.write("t.csv", "id,ssn\nA,078-05\n")
    for drop, nodes in [("", {"ssn": "078-05"}), ("drop: ssn", {}), ("", {"ssn": "078-05"})]:
        folder.write("knotary.yaml", one_entity(source=drop))
        folder.build()
        assert folder.nodes() == {"A": nodes}
        assert holds(folder.ledger.entries[folder.last_record("t").index].record.content, "078") == bool(nodes)


def test_a_key_cannot_be_dropped():
    with pytest.raises(BadModelError, match="T needs 'id'"):
        parse_model(one_entity(source="drop: [ID]").encode())
