import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from knotary.errors import BadRequestError, LimitError, RequestIdReusedError, StaleParentError
from knotary.ledger.archive import CHUNK_BYTES, Archive
from knotary.ledger.merkle import Tree
from knotary.v1.ledger_pb2 import NewRecord, RecordHeader
from knotary.v1.record_pb2 import Commit, RecordKind
from knotary_ledger.index import Index
from knotary_ledger.ledger import Ledger
from knotary_ledger.ordering import Draft
from knotary_ledger.signer import Signer
from ledger_harness import file_header


def test_concurrent_appends_share_messages_and_get_one_order(ledger):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ledger.append, [b"%d" % n for n in range(300)]))
    assert sorted(envelope.index for envelope in answers) == list(range(1, 301))
    contents = ledger.contents()
    assert [contents[envelope.index - 1] for envelope in answers] == [b"%d" % n for n in range(300)]
    times = [envelope.time.ToMicroseconds() for envelope in ledger.client.read()]
    assert times == sorted(set(times))

    archive, tree = Archive(ledger.process("ledger").store), Tree()
    assert len(archive.segment_starts()) < 300
    for first in archive.segment_starts():
        for entry in archive.read_segment(first):
            tree.append(entry.record.envelope)
    assert (tree.size, tree.root()) == (301, ledger.client.head().root)


def test_a_request_id_gives_its_first_answer_even_after_the_index_is_lost(ledger):
    first = ledger.append(b"a", "once")
    ledger.stop()
    ledger.project.write("knotary-data/cache/ledger.sqlite", b"not a database" * 100)
    (ledger.project.data / "cache/ledger.sqlite-wal").unlink(missing_ok=True)
    ledger.start()
    assert ledger.append(b"a", "once") == first
    with pytest.raises(RequestIdReusedError):
        ledger.client.append_all(
            [NewRecord(header=file_header("new"), content=b"c"), NewRecord(header=file_header("once"), content=b"b")]
        )
    assert ledger.contents() == [b"a"]


def test_a_file_that_grows_costs_what_it_grew(ledger):
    content = random.Random(1).randbytes(2 * CHUNK_BYTES + 100)
    ledger.append(content)
    ledger.append(content + b"more")
    assert len(list(ledger.project.data.glob("archive/content/*/*"))) == 4
    assert ledger.contents() == [content, content + b"more"]


def test_refusals_append_nothing(ledger):
    with pytest.raises(BadRequestError):
        ledger.client.append_large(file_header(), hashlib.sha256(b"whole").digest(), [b"who"])
    with pytest.raises(BadRequestError):
        ledger.client.append(RecordHeader(kind=RecordKind.RECORD_KIND_GENESIS), b"")
    with pytest.raises(LimitError):
        ledger.client.append_all([NewRecord(header=file_header(), content=bytes(200_000))] * 3)
    assert ledger.client.head().size == 1


def test_of_two_commits_on_one_parent_one_wins(ledger):
    pin = ledger.append(b"").index
    header = RecordHeader(kind=RecordKind.RECORD_KIND_COMMIT)
    won = ledger.client.append(header, Commit(pin=pin, build=1).SerializeToString())
    with pytest.raises(StaleParentError):
        ledger.client.append(header, Commit(pin=pin, build=1, snapshot=1).SerializeToString())
    assert ledger.client.head().commit_record == won.index


def test_a_second_writer_is_fenced_and_catches_up(ledger, tmp_path):
    process = ledger.process("ledger")
    signer = Signer(process.settings.keys / "ledger.key")
    rival = Ledger(Archive(process.store), Index(tmp_path / "rival.sqlite"), ledger.bus("ledger"), signer)
    for n in range(3):
        ledger.append(b"ours %d" % n)
        rival.append([[Draft.inline(file_header(f"rival {n}"), "rival", b"theirs %d" % n)]])
    ledger.append(b"last")
    assert ledger.contents() == [b"ours 0", b"theirs 0", b"ours 1", b"theirs 1", b"ours 2", b"theirs 2", b"last"]
