import asyncio
import shutil

import pytest
from nats.js.api import StreamConfig

from knotary.errors import UnavailableError
from knotary.nats_names import ledger_stream, ledger_subject

CONTENTS = [b"record %d " % n * 50 for n in range(20)]
STREAM = ledger_stream("default", 1)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def filled_and_stopped(ledger):
    for content in CONTENTS:
        ledger.append(content)
    ledger.stop()


@pytest.mark.parametrize(
    "damage",
    [flip, lambda f: f.write_bytes(f.read_bytes()[:3000]), lambda f: f.unlink(), lambda f: shutil.rmtree(f.parents[1])],
    ids=["flipped", "truncated", "emptied", "deleted"],
)
def test_a_damaged_stream_is_refilled_from_the_archive(ledger, damage):
    filled_and_stopped(ledger)
    [block] = ledger.project.data.glob(f"stream/**/{STREAM}/msgs/*.blk")
    damage(block)
    ledger.start()
    ledger.append(b"after")
    assert ledger.contents() == [*CONTENTS, b"after"]


def test_records_that_reached_only_the_stream_are_archived(ledger):
    filled_and_stopped(ledger)
    lost = sorted(ledger.project.data.glob("archive/segments/*"))[-3:]
    before = [path.read_bytes() for path in lost]
    for path in lost:
        path.unlink()
    ledger.start()
    assert [path.read_bytes() for path in lost] == before


def test_the_ledger_refuses_to_go_on_when_both_copies_lost_a_record(ledger):
    filled_and_stopped(ledger)
    shutil.rmtree(ledger.project.data / "stream")
    sorted(ledger.project.data.glob("archive/segments/*"))[-1].unlink()
    with pytest.raises(UnavailableError, match="Record 20 is missing"):
        ledger.start()


def test_no_service_can_delete_or_change_the_stream_and_only_the_ledger_publishes(ledger):
    ledger.append(b"kept")

    async def answered(*calls):
        results = await asyncio.gather(*(asyncio.wait_for(call, 0.5) for call in calls), return_exceptions=True)
        return [result for result in results if not isinstance(result, TimeoutError)]

    for service in ("ledger", "staging", "extraction"):
        bus = ledger.bus(service)
        stream = bus.jetstream
        calls = [
            stream.delete_stream(STREAM),
            stream.purge_stream(STREAM),
            stream.delete_msg(STREAM, 1),
            stream.update_stream(StreamConfig(name=STREAM, max_age=0.1)),
        ]
        if service != "ledger":
            calls.append(stream.publish(ledger_subject("default", 1), b"forged"))
        assert bus.run(answered(*calls)) == []

    bus = ledger.bus("ledger")
    info = bus.run(bus.jetstream.stream_info(STREAM))
    assert (info.state.messages, info.config.deny_delete, info.config.deny_purge) == (2, True, True)
    assert '"sync_interval": "always"' in (ledger.project.data / "keys/nats.conf").read_text()
