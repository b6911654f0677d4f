import time

from harness import DEPOTS
from knotary.v1.record_pb2 import ImportMode

MERGE = ImportMode.IMPORT_MODE_MERGE


def test_each_kind_of_check_keeps_the_old_snapshot_and_names_values(p):
    p.depots()
    before = p.build()
    stored = sorted(p.data.glob("state/*/*")) + sorted(p.data.glob("cache/graphs/*"))
    p.write("vans.csv", "id,depot\nV7,D7\n")
    time.sleep(2)
    p.model(
        DEPOTS
        + """checks:
  - {entity: Van, min: 2, max_removed: 50%}
  - {relationship: BASED_AT, max_unmatched: {from: 0, to: 100%}}
  - {source: depots, max_age: 1s}
  - {source: vans, max_age: 1h}
  - {name: no sevens, none: "MATCH (v:Van) WHERE v.id ENDS WITH '7' RETURN v.id, v.depot"}
  - {none: "MATCH (v:Van) DELETE v"}
"""
    )
    failures = p.failure(mode=MERGE).split("\n")
    expected = [
        "`min` is 2",
        "lose 2 of its 2 nodes ('V1', 'V2')",
        "('D7')",
        "depots",
        "('V7, D7')",
        "DELETE",
        "Nothing",
    ]
    assert [words in failure for words, failure in zip(expected, failures, strict=True)] == [True] * 7
    assert failures[0].startswith("knotary.yaml, line 10: ")
    assert p.status() == before
    assert sorted(p.data.glob("state/*/*")) + sorted(p.data.glob("cache/graphs/*")) == stored


def test_removing_over_half_of_an_entity_needs_a_word(p):
    def keys(numbers):
        p.write("t.csv", "id\n" + "".join(f"K{n}\n" for n in numbers))

    p.table("")
    keys(range(200))
    p.build()
    keys(range(101, 400))
    assert "remove 101 of the 200 nodes" in p.failure(mode=MERGE)
    assert "--force" in p.cli("plan", "--mode", "merge", status=1)
    assert p.build(mode=MERGE, force=True)["nodes"] == {"T": 299}
    keys(range(100))
    assert p.build(mode=MERGE, clear_graph=True)["nodes"] == {"T": 100}
    keys([1])
    p.write("knotary.yaml", (p.folder / "knotary.yaml").read_text() + "checks: [{entity: T, max_removed: 99}]\n")
    assert p.build(mode=MERGE)["nodes"] == {"T": 1}
