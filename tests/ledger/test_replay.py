from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import Commit, Pin, RecordKind
from knotary.versions import RULES_VERSION


def commit_again(p, **changes):
    """Commits the last build's state once more, as another release or a faulty one might."""
    ledger = LedgerClient(Process("graph", p.stack.settings).channel("ledger"))
    head = ledger.head()
    pin = ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_PIN), ledger.content(head.commit.pin))
    commit = head.commit
    commit.MergeFrom(type(commit)(parent=head.commit_record, pin=pin.index, build=commit.build + 1, **changes))
    ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_COMMIT), commit.SerializeToString())


def test_a_digest_that_comes_out_differently_is_an_error(p):
    p.table("id\nA\n")
    p.build()
    commit_again(p, digest=bytes(32))
    assert "Build 2 replays to the digest" in p.cli("replay", p.data, status=1)


def test_a_replay_works_out_a_build_of_other_rules_and_checks_those_after_it(p):
    p.table("id\nA\n")
    p.build()
    commit_again(p, rules_version=RULES_VERSION + 1)
    p.write("t.csv", "id\nB\n")
    digest = p.build()["digest"]
    p.cli("archive", "copy")
    replayed = p.json("replay", "copy")
    assert (replayed["digest"], replayed["nodes"]) == (digest, {"T": 2})
    assert "Build 2 was worked out under today's rules" in replayed["notes"][1]


def accept_under_other_rules(p, model=None):
    """Commits the pin of a build that has just failed, as a release with other rules would have."""
    ledger = LedgerClient(Process("graph", p.stack.settings).channel("ledger"))
    head = ledger.head()
    pin = Pin.FromString(ledger.content(list(ledger.of_kind(RecordKind.RECORD_KIND_PIN))[-1].index))
    pin.parent = head.commit_record
    if model:
        pin.model = ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_MODEL), model.encode()).index
    pinned = ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_PIN), pin.SerializeToString()).index
    build = head.commit.build + 1
    commit = Commit(parent=pin.parent, pin=pinned, build=build, snapshot=build, rules_version=RULES_VERSION + 1)
    commit.state = commit.digest = bytes([build]) * 32
    ledger.append(RecordHeader(kind=RecordKind.RECORD_KIND_COMMIT), commit.SerializeToString())


def test_working_out_sets_aside_what_todays_rules_refuse_and_never_stops(p):
    model = """
sources: {t: 't*.csv'}
entities: {T: {from: t, key: id, mode: merge, types: {n: integer}, taxonomy: {parent: up}}}
"""
    p.model(model)
    p.write("t1.csv", "id,n,up\nA,1,\nB,2,A\nKept,0,\n")
    p.build()
    p.write("t1.csv", "id,n,up\nA,5,B\nB,2,A\nC,three,\nD,4,\nD,5,\n")  # A cycle, a bad row and a key twice.
    p.write("t2.csv", "no,key\nat,all\n")
    p.failure()
    refused_today = "checks: [{entity: Nobody}]\nworkflows: {1st: {cron: never}}\nname: Not A Name\n"
    accept_under_other_rules(p, model + refused_today)

    rows = p.session.client.query("MATCH (t:T) RETURN t.id, t.n ORDER BY t.id", min_build=2)
    assert rows.values == [["A", 5], ["B", 2], ["D", 4], ["Kept", 0]]
    assert "Snapshot 2 now differs. Rows or files set aside on the way: 2." in rows.worked_out
    assert [(one["file"], one["line"]) for one in p.json("rejects")] == [("t1.csv", 4), ("t2.csv", 0)]
    assert any("cycle" in note for note in p.status()["notes"])
    assert "t2.csv" in p.failure()  # A real build still refuses them.

    (p.folder / "t2.csv").unlink()
    p.write("t1.csv", "id,n,up\nA,5,\n")
    built = p.build()
    assert "This build starts from that." in built["notes"][-1]
    assert not p.session.client.query("RETURN 1").worked_out
    replayed = p.order(replay=True)
    assert replayed["digest"] == built["digest"]
    assert replayed["notes"][0].endswith("Each of the 2 that could be checked gave its recorded digest.")
    assert "now differ from their recorded digests: 2." in replayed["notes"][1]


def test_working_out_joins_what_it_can_where_a_build_would_stop(p):
    p.model("""
        sources: {one: one.csv, two: two.csv, pairs: 'pairs*.csv'}
        entities:
          T:
            key: id
            types: {id: integer}
            imports: [{from: one}, {from: two}]
            same: [{by: email}, {from: pairs, keys: [a, b]}]
    """)
    p.write("one.csv", "id,email\n1,x\n2,\n3,\n")
    p.write("two.csv", "id,email\n4,x\n5,\n6,\n")
    p.write("pairs.csv", "a,b\n2,5\n")
    p.build()
    # A bad row, a key that both imports have, and a file that is no crosswalk.
    p.write("pairs.csv", "a,b\n2,5\nthree,6\n3,6\n")
    p.write("two.csv", "id,email\n3,\n4,x\n5,\n6,\n")
    p.write("pairs-notes.csv", "no,keys\nat,all\n")
    p.failure()
    accept_under_other_rules(p)

    rows = p.session.client.query("MATCH (t:T) RETURN t._keys ORDER BY t.id", min_build=2)
    assert rows.values == [[["3", "6"]], [["1", "4"]], [["2", "5"]]]
    assert "T: rows or files of pairs that were set aside: 2." in p.status()["notes"]
    assert "pairs" in p.failure()  # A real build still refuses them.
