"""Which rows and cells go with a node, by the builder's own search and staging's own screen, in this process."""

import pytest

from knotary.model.load import parse_model
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench
from knotary_graph.builder.forgetting.hashing import forgotten_of, joins_in_doubt
from knotary_graph.builder.forgetting.nodes import Nodes
from knotary_graph.builder.forgetting.subject import Subject
from screening_harness import SALT, Forgetful

JOINED = """
sources: {{c: c.csv, t: t.csv}}
entities:
  Customer: {{from: c, key: id, {customer}}}
  T: {{from: t, key: {key}, {other}}}
relationships:
  R: {{from: Customer.{ours}, to: T.{theirs}}}
"""


def forget(folder, entity, key, earlier=None):
    """Builds, forgets a node, and builds from nothing. Returns the joins in doubt."""
    folder.build(force=True)
    model, data = parse_model((folder.path / "knotary.yaml").read_bytes()), folder.path / "knotary-data"
    with Workbench.opened(Store(data), data) as bench:
        subject = Subject(model, Nodes(bench, folder.state), [])
        subject.find(entity, (key,), [])
        forgotten, doubts = forgotten_of(subject, SALT, (earlier or {}).values()), joins_in_doubt(subject)
    folder.forget(forgotten, earlier)
    folder.build(force=True, clear_staging=True, clear_graph=True)
    return doubts


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "value", "outcome"),
    [
        ("town", "town", {}, "York", "in doubt"),
        ("account", "account", {"customer": "same: {by: account}"}, "A7", "emptied"),
        ("number", "customer_no", {}, "A7", "emptied"),
        ("customer_code", "payer", {}, "A7", "emptied"),
        ("town", "town", {"key": "town"}, "York", "stays"),
        ("email", "sender", {}, "wq@quay.example", "emptied"),
        ("email", "email", {"customer": "name: id"}, "wq@quay.example", "emptied"),
        ("email", "email", {"other": "name: id"}, "wq@quay.example", "in doubt"),
        ("adviser", "email", {}, "wq@quay.example", "in doubt"),
        ("email", "email", {"key": "email"}, "wq@quay.example", "stays"),
    ],
)
def test_a_value_that_is_unique_only_by_chance_empties_no_cell(tmp_path, ours, theirs, options, value, outcome):
    options = {"customer": "", "other": "", "key": "id"} | options
    folder = Forgetful(tmp_path, JOINED.format(ours=ours, theirs=theirs, **options))
    folder.write("c.csv", f"id,{ours}\nC1,{value}\nC2,x{value}\n")
    folder.write("t.csv", f"id,{theirs}\nT1,{value}\nT2,x{value}\n")
    doubts = forget(folder, "Customer", "C1")
    assert folder.nodes() == {"T1": {} if outcome == "emptied" else {theirs: value}, "T2": {theirs: f"x{value}"}}
    assert [f"R joins to the {ours} " in one for one in doubts] == [True] * (outcome == "in doubt")


def test_a_cell_that_may_name_either_of_two_entities_takes_no_row_of_the_other(tmp_path):
    folder = Forgetful(
        tmp_path,
        "sources: {c: c.csv, t: t.csv, n: n.csv}\n"
        "entities: {C: {from: c, key: id}, T: {from: t, key: id}, Note: {from: n, key: id}}\n"
        "relationships: {OF_C: {from: Note.about, to: C}, OF_T: {from: Note.about, to: T}}",
    )
    for name, rows in {"c": "id\n7\n8\n", "t": "id\n7\n", "n": "id,about\nN1,7\n"}.items():
        folder.write(f"{name}.csv", rows)
    forget(folder, "C", "7")
    assert (list(folder.nodes()), folder.holds("N1,7"), folder.holds("N1")) == (["7"], False, True)


def test_the_rows_that_a_crosswalk_joins_go_with_its_own(tmp_path):
    model = "sources: {t: t.csv, x: x.csv}\nentities: {T: {from: t, key: id, same: {from: x, keys: [old, new]}}}"
    folder = Forgetful(tmp_path, model)
    folder.write("t.csv", "id,town\nZQ1,Netherwallop\nZQ2,Upperwallop\nA,York\nB,York\n")
    folder.write("x.csv", "old,new\nZQ1,ZQ2\nA,B\n")
    forget(folder, "T", "ZQ2")
    assert folder.nodes("p__keys") == {"A": (["A", "B"],)}
    assert not (folder.holds("ZQ") or folder.holds("wallop"))


def test_a_row_without_a_key_goes_by_all_of_its_values(tmp_path):
    folder = Forgetful(tmp_path, "sources: {t: t.csv}\nentities: {T: {from: t, mode: merge, types: {n: integer}}}")
    folder.write("t.csv", "id,town,n\nA,Netherwallop,\nB,York,1\nC,Netherwallop,2\n")
    folder.build()
    forget(folder, "T", *folder.nodes("p__key_")["A"])
    assert (sorted(folder.nodes("_line")), folder.holds("A,Nether")) == (["B", "C"], False)


@pytest.mark.parametrize(
    ("key", "rows"),
    [("A", "id,number,town\nA,ZQ1,Upperwallop\nB,N2,York\n"), ("ZQ1", "id,town\nZQ1,Upperwallop\nB,York\n")],
    ids=["another column", "renamed"],
)
def test_the_rows_from_before_a_change_of_key_go_too(tmp_path, key, rows):
    model = "sources: {{t: t.csv}}\nentities: {{T: {{from: t, key: {}}}}}".format
    folder = Forgetful(tmp_path, model("number"))
    folder.write("t.csv", "number,town\nZQ1,Netherwallop\nN2,Derby\n")
    folder.build()
    earlier = {folder.last_record("t").index: parse_model(model("number").encode())}
    folder.write("knotary.yaml", model("id"))
    folder.write("t.csv", rows)
    folder.build(force=True, clear_staging=True, clear_graph=True)
    forget(folder, "T", key, earlier)
    assert (list(folder.nodes()), folder.holds("Derby")) == (["B"], True)
    assert not (folder.holds("ZQ") or folder.holds("wallop"))
