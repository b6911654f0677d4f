import itertools
import threading

import pytest

from knotary.access.keys import Keys, Role
from knotary.errors import BadInputError, BadRequestError, WrongRoleError
from knotary.ledger.checkpoints import Checkpoint, public_key_of
from knotary.ledger.client import LedgerClient
from knotary.ledger.merkle import leaf_hash
from knotary.ledger.proofs import check_consistency, check_inclusion
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.v1 import ledger_pb2 as pb
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub
from knotary.v1.record_pb2 import RecordKind
from ledger_harness import file_header

FEED = "sources: {feed: {push: true}}\nentities: {T: {from: feed, key: id, types: {n: integer}}}\n"
VALUES = "MATCH (t:T) RETURN t.id, t.v"


def header(path="b.csv", request_id="", source="feed"):
    return pb.RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, source=source, path=path, request_id=request_id)


def push(p, content):
    return p.session.ledger().append(header(), content.encode()).index


def request(number, content=b'{"id": 1}'):
    return pb.AppendStreamRequest(records=[pb.NewRecord(header=header("", f"r{number}"), content=content)])


@pytest.fixture
def producer(ledger):
    ledger.project.model(FEED)
    token = Keys(ledger.stack.settings.keys).make_token("producer", Role.WRITER)
    return open_channel(ledger.stack.settings.addresses["ledger"], token)


def test_a_batch_is_checked_before_it_is_appended(producer):
    client = LedgerClient(producer)
    for path, content in [
        ("b.csv", b"Title\nID;v\n1;a,b\n\n;\n"),
        ("b.csv", b'id\n"a\nb"'),
        ("b.csv", b"id,all of May\nid,v,w\n1,a,b\n"),  # A label and its value, above the header.
        ("b.jsonl", b'\xef\xbb\xbf{"id": 1}\r\n\n'),
    ]:
        client.append(header(path), content)
    for path, content, words in [
        ("b.csv", b'id,v\n1,"a\nb"\n2,b,c\n', "line 4"),
        ("b.csv", b'id,v\n1,a\n2,"open\n3,c\n', "line 3"),
        ("b.csv", b"name\nx\n", "key"),
        ("b.csv", b"id\n1\n2\0\n", "line 3: it holds a NUL"),
        ("b.csv", b"id\n1\n\xff\n", "line 3"),
        ("b.csv", b"id\n" + b"1\n" * 200_000 + b"1,2\n", "line 200002"),
        ("b.jsonl", b'{"id": 1}\n{"id": \n', "line 2"),
        ("b.jsonl", b"[1]\n", "object"),
        ("b.jsonl", b"[" * 100_000, "32 levels"),
        ("b.jsonl", b"", "no rows"),
    ]:
        with pytest.raises(BadInputError, match=words):
            client.append(header(path), content)
    with pytest.raises(BadRequestError, match="Did you mean 'feed'"):
        client.append(header(source="fed"), b"id\n1\n")
    with pytest.raises(WrongRoleError):
        client.append(file_header(), b"id\n1\n")
    assert client.head().size == 5


def test_a_stream_is_answered_in_order_up_to_its_first_refusal_and_can_be_sent_again(producer):
    stub, answers = LedgerServiceStub(producer), []
    with pytest.raises(BadInputError), calling("ledger"):
        for reply in stub.AppendStream(request(n, b"?" if n == 700 else b'{"id": 1}') for n in range(1000)):
            answers += reply.indexes
    assert answers == list(range(1, 701))
    assert [i for reply in stub.AppendStream(map(request, range(1000))) for i in reply.indexes] == list(range(1, 1001))


def test_a_producer_cannot_run_far_ahead_of_the_ledger(producer):
    sent, content = itertools.count(), b'{"id": "%s"}' % (b"x" * 200_000)
    replies = LedgerServiceStub(producer).AppendStream(request(number, content) for number in sent)
    for _ in range(20):
        next(replies)
    ahead = next(sent) - LedgerClient(producer).head().size
    replies.cancel()
    assert ahead < 300


def test_following_and_proving_over_grpc(producer):
    client = LedgerClient(producer)
    early = client.checkpoint()
    threading.Thread(target=lambda: [client.append(header(), b"id\n%d\n" % n) for n in range(10)]).start()
    assert [envelope.index for envelope in itertools.islice(client.follow(0), 11)] == list(range(11))
    late = client.checkpoint()
    signed = Checkpoint.verified(late.note.encode(), public_key_of(late.verifier_key))
    included = client.inclusion(6, signed.size)
    check_inclusion(6, 11, leaf_hash(included.envelope), included.hashes, signed.root)
    proof = LedgerServiceStub(producer).ProveConsistency(pb.ProveConsistencyRequest(old_size=early.size, new_size=11))
    check_consistency(early.size, 11, early.root, signed.root, proof.hashes)
    with pytest.raises(BadRequestError):
        client.inclusion(11, 11)


def test_batches_are_read_once_in_order_and_all_again_after_a_clear_or_a_rollback(p):
    p.model(FEED)
    push(p, "id,v\nA,1\nA,2\nB,1\n")
    p.build()
    push(p, "id,n\nB,5\n")
    p.write("last.csv", "id,v\nB,2\n")
    assert p.json("push", "feed", "last.csv", "--request-id", "x") == p.json(
        "push", "feed", "last.csv", "--request-id", "x"
    )
    assert [p.build()["imports"][0]["read"] for _ in range(2)] == [2, 0]
    assert p.rows("MATCH (t:T) RETURN t.id, t.v, t.n") == [("A", "2", None), ("B", "2", 5)]
    assert p.build(clear_staging=True)["imports"][0]["read"] == 5
    assert len(p.order(rollback=1)["notes"]) == 2
    assert len(p.order(rollback=5)["notes"]) == 2  # Its pin comes after those batches, but its cursor before.
    assert p.build()["imports"][0]["read"] == 2


def test_a_batch_that_fails_a_build_is_named_and_can_be_retracted(p):
    p.model(FEED)
    good = push(p, "id,v,n\nA,1,1\n")
    bad = push(p, "id,v,n\nB,1,x\n")
    assert f"knotary retract {bad}" in p.failure()
    p.cli("retract", bad)
    p.model(FEED + "checks: [{source: feed, max_age: 1h}]")
    p.build()
    assert p.rows(VALUES) == [("A", "1")]
    p.session.ledger().retract(good)
    assert "has had no content" in p.failure()
    assert "Only files, batches and decisions" in p.cli("retract", 0, status=2)


def test_a_retracted_files_earlier_version_stands_until_its_bytes_change(p):
    p.model("sources: {t: t.csv, u: u.csv}\nentities: {T: {from: t, key: id}, U: {from: u, key: id}}")
    p.write("u.csv", "id\nA\n")
    for rows in ("A,right\n", "A,wrong\nX,wrong\n"):
        p.write("t.csv", f"id,v\n{rows}")
        p.build()
    p.cli("retract", p.json("trace", "T", "X")["properties"]["v"]["record"])
    for build in (lambda: p.build("U"), p.build, lambda: (p.order(rollback=2), p.build())):
        build()
        assert p.rows(VALUES) == [("A", "right")]
    assert ["retracted since" in note for note in p.order(rollback=2)["notes"]] == [True]
    for rows in ("B,right\n", "A,wrong\nX,wrong\n"):
        p.write("t.csv", f"id,v\n{rows}")
        p.build()
    assert p.rows(VALUES) == [("A", "wrong"), ("B", "right"), ("X", "wrong")]
