"""The audit must be able to fail. `test_kills.py` plants a third fault, in the builder."""

import pytest

from harness import eventually

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("plant", "finding"),
    [("an_answer_before_the_write", "was doubled, or moved|were lost"), ("forgotten_request_ids", "was doubled")],
)
def test_the_audit_finds_a_fault_planted_in_the_ledger(rig, plant, finding):
    rig.start()
    with rig.director.listening(lambda event: event.event == "started" and {"plant": plant}):
        rig.kill("ledger")
        count = len(rig.load.acknowledged)
        eventually(lambda: len(rig.load.acknowledged) > count + 12, 120)
    (rig.project.data / "cache/ledger.sqlite").unlink()
    rig.kill("ledger")
    with pytest.raises(AssertionError, match=finding):
        rig.audit()
