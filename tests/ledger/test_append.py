import hashlib
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from knotary.errors import BadRequestError, LimitError, RequestIdReusedError, StaleParentError, UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.merkle import Tree
from knotary.v1.ledger_pb2 import Head, NewRecord, RecordHeader
from knotary.v1.record_pb2 import Commit, RecordKind
from knotary_ledger.index import Index
from knotary_ledger.ledger import Ledger
from knotary_ledger.ordering import Draft, Group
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


def test_a_row_at_either_end_of_a_file_costs_one_chunk(ledger):
    def stored():
        return [path.stat().st_size for path in ledger.project.data.glob("archive/content/*/*")]

    content = random.Random(1).randbytes(6 * 2**20)
    versions = [content, content + b"more", b"first" + content + b"more"]
    ledger.append(content)
    for version in versions[1:]:
        before = stored()
        ledger.append(version)
        assert len(stored()) == len(before) + 1
        assert sum(stored()) - sum(before) < 10**6
    assert ledger.contents() == versions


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


def test_request_ids_are_found_before_and_after_they_are_filed_and_a_changed_byte_is_noticed(tmp_path):
    def found(index):
        return sorted(one.index for one in index.answer_to(RecordKind.RECORD_KIND_FILE, [*asked, "never"]))

    path, tree, wanted = tmp_path / "index.sqlite", Tree(), range(0, 40_000, 37)
    index, asked = Index(path), [f"id\0{number}" for number in wanted]
    for first in range(0, 40_000, 10_000):
        group = Group(Head(size=first), 1, index.answer_to)
        group.add([Draft.inline(file_header(f"id\0{first + n}"), "actor", b"") for n in range(10_000)])
        index.add_segment(group.entries, [tree.append(entry.record.envelope) for entry in group.entries])
        if first == 20_000:
            index = Index(path)
        assert found(index) == [number for number in wanted if number < tree.size]
    assert found(Index(path)) == list(wanted)
    assert not index.answer_to(RecordKind.RECORD_KIND_BATCH, asked)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update records set envelope = cast(replace(envelope, 'actor', 'Actor') as blob) where position = 7")
    with pytest.raises(UnavailableError, match="checksum"):
        index.leaves(0, 10)
    assert index.damaged
