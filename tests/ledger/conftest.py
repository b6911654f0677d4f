import pytest

from ledger_harness import RunningLedger


@pytest.fixture
def ledger(p):
    running = RunningLedger(p)
    yield running
    running.stop()
