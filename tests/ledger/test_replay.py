from pathlib import Path

import other_verifier
from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind
from knotary.versions import RULES_VERSION

GOLDEN = Path(__file__).parent.parent / "golden" / "format-1"
ELSEWHERE = {"TZ": "Pacific/Apia", "LC_ALL": "C", "PYTHONHASHSEED": "7"}


def test_the_golden_archive_opens_whole_and_replays_to_its_digests(p):
    """If this fails, stored ledgers have been broken, or the rules changed and RULES_VERSION was not raised."""
    kinds = {envelope.kind for envelope in other_verifier.verify(GOLDEN)}
    assert kinds == set(RecordKind.values()) - {RecordKind.RECORD_KIND_UNSPECIFIED}
    p.cli("verify", GOLDEN)
    if RULES_VERSION == 1:
        assert "Replayed 30 builds from nothing" in p.json("replay", GOLDEN, env=ELSEWHERE)["notes"][0]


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
