"""An archive of each format opens. If not, stored ledgers are broken, or the rules changed without RULES_VERSION."""

import json
from pathlib import Path

import pytest

import other_verifier
from golden.generate import FORGOTTEN, GOLDEN, graph_of
from knotary.ledger.archive import unseal
from knotary.ledger.copying import archive_at
from knotary.v1 import record_pb2 as pb
from knotary.v1 import view_pb2
from screening_harness import holders

FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / "golden" / f"format-{number}" for number in (1, 2))
ELSEWHERE = {"TZ": "Pacific/Apia", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
CONTENTS = {
    pb.RECORD_KIND_GENESIS: pb.Genesis,
    pb.RECORD_KIND_PIN: pb.Pin,
    pb.RECORD_KIND_COMMIT: pb.Commit,
    pb.RECORD_KIND_RETRACTION: pb.Retraction,
    pb.RECORD_KIND_KEY: pb.NewKey,
    pb.RECORD_KIND_DECISION: pb.Decision,
    pb.RECORD_KIND_ERASURE: pb.Erasure,
}


def test_format_1_opens_whole_and_replays(p):
    envelopes = other_verifier.verify(FORMAT_1)
    assert {envelope.kind for envelope in envelopes} == set(range(1, pb.RECORD_KIND_KEY + 1))
    assert p.json("verify", FORMAT_1)["size"] == len(envelopes) == 97
    assert "Builds 1 to 30 were worked out" in p.json("replay", FORMAT_1, env=ELSEWHERE)["notes"][1]


def test_under_later_rules_format_1_has_its_records_nodes_and_edges(p):
    def from_tables(lines):
        return [line for line in lines if line.startswith(("Depot ", "Driver ", "Van "))]

    assert "Builds 1 to 30 were worked out" in p.json("restore", FORMAT_1)["notes"][-1]
    found, recorded = graph_of(p.session.client.query), json.loads(FORMAT_1.with_suffix(".json").read_text())
    assert len(p.records()) == recorded["records"]
    for part in ("nodes", "edges"):  # Later rules may find more in the mail, or take two namesakes for one.
        assert set(recorded[part]) - set(found[part]) == set()
        assert from_tables(found[part]) == from_tables(recorded[part])


def test_format_2_is_verified_restored_and_replayed(p):
    recorded = json.loads(FORMAT_2.with_suffix(".json").read_text())
    assert p.json("verify", FORMAT_2)["size"] == len(other_verifier.verify(FORMAT_2)) == recorded["records"]
    p.cli("verify", FORMAT_2.with_suffix(".proof"))
    p.cli("restore", FORMAT_2, env=ELSEWHERE)
    assert {"records": len(p.records()), **graph_of(p.session.client.query)} == recorded
    verdict = "Replayed 13 builds from nothing. Each of the 9 that could be checked gave its recorded digest."
    assert p.order(replay=True)["notes"][0] == verdict


@pytest.mark.parametrize("mark", FORGOTTEN)
def test_format_2_has_nothing_that_was_forgotten_or_dropped(mark):
    assert holders(FORMAT_2, mark) == []


def test_the_archive_of_todays_format_has_every_kind_and_field():
    """If the format has grown, and is not yet released, add what is new to tests/golden/generate.py and run that."""
    archive, proof = archive_at(GOLDEN), GOLDEN.with_suffix(".proof")
    entries = [entry for first in archive.segment_starts() for entry in archive.read_segment(first)]
    messages = [pb.ProofBundle.FromString(unseal(proof.name, proof.read_bytes()))]
    for entry in entries:
        messages += [entry.envelope, pb.RecordBatch(records=[entry.record])]
        if content := CONTENTS.get(entry.envelope.kind):
            messages.append(content.FromString(b"".join(archive.content(entry))))
    defined = set()
    for file in (pb.DESCRIPTOR, view_pb2.DESCRIPTOR):
        defined |= {field.full_name for one in file.message_types_by_name.values() for field in one.fields}
        defined |= {value.name for one in file.enum_types_by_name.values() for value in one.values if value.number}
    assert defined - {name for message in messages for name in used_in(message)} == set()
    assert any(len(entry.record.chunks) > 1 and entry.record.HasField("stand_in") for entry in entries)


def used_in(message):
    """The names of the fields that a message sets, at any depth, and of the values that it gives to enums."""
    for field, given in message.ListFields():
        yield field.full_name
        is_map = field.message_type and field.message_type.GetOptions().map_entry
        for one in given.values() if is_map else given if field.is_repeated else [given]:
            if field.enum_type:
                yield field.enum_type.values_by_number[one].name
            elif field.message_type:
                yield from used_in(one)
