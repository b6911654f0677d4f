import asyncio
import shutil
import time

import pytest
from nats.js.api import StreamConfig

from knotary.ledger.records import encode_batch
from knotary.runtime.nats_names import ledger_stream, ledger_subject
from knotary_ledger.ordering import Draft, Group
from ledger_harness import file_header, flip

CONTENTS = [b"record %d " % n * 50 for n in range(20)]
STREAM = ledger_stream("default", 1)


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


def test_each_copy_mends_the_other_where_they_are_damaged_in_different_places(ledger):
    filled_and_stopped(ledger)
    segments = sorted(ledger.project.data.glob("archive/segments/*"))
    before = [path.read_bytes() for path in segments]
    flip(segments[2])
    segments[-2].unlink()
    flip(*ledger.project.data.glob(f"stream/**/{STREAM}/msgs/*.blk"))
    shutil.rmtree(ledger.project.data / "cache")
    ledger.start()
    assert ledger.contents() == CONTENTS
    assert [path.read_bytes() for path in segments] == before


def test_a_stream_replaced_by_an_older_copy_is_brought_up_to_date(ledger, tmp_path):
    filled_and_stopped(ledger)
    stream = ledger.project.data / "stream"
    shutil.copytree(stream, tmp_path / "older")
    ledger.start()
    for content in (b"one", b"two"):
        ledger.append(content)
    ledger.stop()
    shutil.rmtree(stream)
    shutil.copytree(tmp_path / "older", stream)
    ledger.start()
    assert ledger.contents() == [*CONTENTS, b"one", b"two"]


def test_a_message_that_the_ledger_did_not_sign_is_never_archived(ledger):
    ledger.append(b"ours")
    forged = Group(ledger.client.head(), time.time_ns() // 1000, lambda *_: [])
    forged.add([Draft.inline(file_header("forged"), "intruder", b"forged")])
    bus = ledger.bus("ledger")
    bus.run(bus.jetstream.publish(ledger_subject("default", 1), encode_batch(forged.entries)))
    ledger.append(b"ours too")
    assert ledger.contents() == [b"ours", b"ours too"]


def test_no_service_can_delete_or_change_the_stream_and_only_the_ledger_publishes(ledger):
    ledger.append(b"kept")

    async def answered(*calls):
        results = await asyncio.gather(*(asyncio.wait_for(call, 0.5) for call in calls), return_exceptions=True)
        return [result for result in results if not isinstance(result, TimeoutError)]

    for service in ("ledger", "staging", "extraction", "graph"):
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
