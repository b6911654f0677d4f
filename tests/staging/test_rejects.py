import json

import pytest

from knotary.access.keys import Keys, Role
from knotary.errors import BadRequestError
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind
from knotary.v1.staging_pb2 import ListRejectsRequest, ListStagedRequest
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from reading_harness import read, refusal, unsaid

MESSY = 'id,n\nA,1\n"B\nb",x\nC,1,2\n,3\nD,4\n'
TYPED = "key: id, types: {n: integer}"
IDS = "MATCH (t:T) RETURN t.id"


def staging(p):
    token = Keys(p.data / "keys").make_token("visitor", Role.READER)
    return StagingServiceStub(open_channel(p.session.addresses["staging"], token))


def push(p, name, content):
    header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, request_id=name, source="t", path=name)
    return p.session.ledger().append(header, content.encode()).index


@pytest.mark.parametrize(("enough", "too_few"), [("3", "2"), ("60%", "59.9%")])
def test_bad_rows_are_set_aside_up_to_the_allowance(bench, enough, too_few):
    assert list(read(bench, MESSY, f"{TYPED}, max_rejects: {enough}")) == [2, 7]
    assert unsaid(refusal(bench, MESSY, f"{TYPED}, max_rejects: {too_few}"), "line 3", "3 rows", "allows 2") == []


def test_rejects_are_counted_listed_and_forgotten_once_corrected(p):
    p.table(MESSY, f"{TYPED}, max_rejects: 3")
    for _ in range(2):
        [counts] = p.build()["imports"]
        assert (counts["read"], counts["rejected"], counts["skipped"]) == (5, 3, 0)
    rejects = p.json("rejects")
    assert [(one["file"], one["line"], one["text"]) for one in rejects] == [
        ("t.csv", 3, "B\nb, x"),
        ("t.csv", 5, "C,1,2"),
        ("t.csv", 6, ", 3"),
    ]
    assert unsaid(p.cli("rejects", "T"), "t.csv, line 3", "'x'", "3 fields", "is empty") == []
    # The old file is read again for the new type, under the allowance that it had.
    p.table("id,n\nA,1\n", "key: id, types: {n: float}")
    assert p.build()["nodes"] == {"T": 2}
    assert staging(p).ListRejects(ListRejectsRequest()).total == 0


def test_a_rejected_row_never_causes_a_removal(p):
    entity = f"{TYPED}, mode: merge, max_rejects: 5"
    for content, ids in [
        ("A,1\nB,1\nC,1\nD,1\nE,1", "ABCDE"),
        ("A,1\nB,x\nC,1,1\nD,1", "ABCD"),
        ("A,1\n,1", "ABCD"),
        ("A,1\nx,B,1", "ABCD"),
        ("A,1", "A"),
    ]:
        p.table(f"id,n\n{content}\n", entity)
        p.build()
        assert "".join(one for (one,) in p.rows(IDS)) == ids


def test_partial_batches_apply_in_order_whatever_their_columns(p, bench):
    p.model("""
        sources: {t: {push: true}}
        entities: {T: {from: t, key: id, types: {n: integer}, compute: {twice: n * 2}, max_rejects: 1}}""")
    push(p, "0.csv", "id,n,town\nA,1,Hull\nB,1,York\n")
    p.build()
    batches = [{"id": "A", "n": 2}, {"id": "C", "town": "Ely"}, {"id": "C", "n": 5}, {"id": "B", "town": None}]
    records = [push(p, f"{n}.jsonl", json.dumps(row)) for n, row in enumerate(batches, 1)]
    push(p, "5.jsonl", '{"id": "A", "n": 9}\n{"id": "A", "n": 3}\n{"id": "B", "n": "x"}\n')
    assert p.build()["rejected"] == {"T": 1}
    assert p.rows("MATCH (t:T) RETURN t.id, t.twice, t.town") == [("A", 6, "Hull"), ("B", 2, None), ("C", 10, "Ely")]
    tables = f"read_parquet('{p.data}/state/tables/*.parquet', union_by_name = true)"
    assert bench.rows(f"select o_town.record, _record from {tables} where p_id = 'C'") == [(records[1], records[2])]
    p.build()
    assert [one.line for one in staging(p).ListRejects(ListRejectsRequest(entity="T")).rejects] == [3]


def test_pages_come_from_one_build(p):
    p.table("id\nC\nA\nB\n", "key: id, mode: merge")
    p.build()
    stub = staging(p)
    first = stub.ListStaged(ListStagedRequest(entity="T", page_size=2))
    p.write("t.csv", "id\nZ\n")
    p.build()
    second = stub.ListStaged(ListStagedRequest(entity="T", page_token=first.next_page_token))
    rows = [(row.values.values[0].text, row.line) for row in [*first.rows, *second.rows]]
    assert (rows, second.build, second.total, second.next_page_token) == ([("A", 3), ("B", 4), ("C", 2)], 1, 3, "")
    with pytest.raises(BadRequestError), calling("staging"):
        stub.ListStaged(ListStagedRequest(entity="T", page_token="../x"))


def test_staged_and_unmatched_on_the_command_line(depots):
    assert [(row["id"], row["town"], row["_line"]) for row in depots.json("staged", "Depot", "--limit", 1)] == [
        ("D1", "Leeds", 2)
    ]
    assert depots.json("unmatched", "DRIVES") == [{"side": "to", "entity": "Van", "value": "V2", "rows": 1}]
    assert "Did you mean 'Depot'" in depots.cli("staged", "Depots", status=1)
