"""Content is cut where its bytes say, so that versions of a file share chunks."""

import hashlib
import itertools
import random
from types import SimpleNamespace

import pytest

from knotary.errors import DamagedError
from knotary.ledger.archive import Archive
from knotary.ledger.chunk_repair import MendingArchive
from knotary.ledger.chunking import cut
from knotary.ledger.records import MAX_BATCH_BYTES, MAX_CONTENT_BYTES, MAX_INLINE_BYTES, Entry
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Envelope, Record
from knotary_ledger.ordering import MAX_HEADER_BYTES

MIB = 2**20
CONTENT = random.Random(1).randbytes(20 * MIB)


def chunks(content, piece_bytes=MIB, **options):
    pieces = (content[start : start + piece_bytes] for start in range(0, len(content), piece_bytes))
    return list(map(bytes, cut(pieces, **options)))


@pytest.mark.parametrize("content", [CONTENT, bytes(12 * MIB), CONTENT[: MAX_INLINE_BYTES + 1], b"a", b""], ids=len)
def test_the_chunks_are_the_content_however_it_comes(content):
    whole = chunks(content, 30 * MIB, fine_bytes=5 * MIB)
    assert b"".join(whole) == content
    assert all(MAX_INLINE_BYTES < len(chunk) <= 4 * MIB for chunk in whole[:-1])
    assert chunks(content, 70_001, fine_bytes=5 * MIB) == whole
    assert list(cut([b"", content[:9], b"", content[9:]], fine_bytes=5 * MIB)) == whole


@pytest.mark.parametrize("fine_bytes", [0, 5 * MIB, 64 * MIB])
def test_a_row_put_in_or_taken_out_changes_one_chunk(fine_bytes):
    before, pick = set(chunks(CONTENT, fine_bytes=fine_bytes)), random.Random(2)
    for at in (0, pick.randrange(len(CONTENT)), len(CONTENT) - 50):
        for edited in (CONTENT[:at] + b"K1,a new row\n" + CONTENT[at:], CONTENT[:at] + CONTENT[at + 41 :]):
            assert len(set(chunks(edited, fine_bytes=fine_bytes)) - before) == 1


def test_the_list_of_the_largest_record_fits_in_a_batch():
    fine, coarse = (min(map(len, chunks(CONTENT, fine_bytes=size)[:-1])) for size in (len(CONTENT), 0))
    assert fine > MAX_INLINE_BYTES
    assert coarse >= 3 * MIB
    assert 34 * (64 * MIB // MAX_INLINE_BYTES + MAX_CONTENT_BYTES // (3 * MIB)) < MAX_BATCH_BYTES - MAX_HEADER_BYTES


@pytest.mark.parametrize("version", [1, 2])
def test_lost_chunks_are_mended_from_a_file_that_has_grown(tmp_path, version):
    content, archive = CONTENT[: 9 * MIB], Archive(Store(tmp_path))
    parts = chunks(content) if version == 2 else [content[n * MIB : (n + 4) * MIB] for n in (0, 4, 8)]
    envelope = Envelope(version=version, path="a.csv", size=len(content), sha256=hashlib.sha256(content).digest())
    entry = Entry(envelope, Record(chunks=[hashlib.sha256(part).digest() for part in parts]))
    ledger = SimpleNamespace(mend_chunk=lambda _, chunk: archive.write_chunk(chunk))

    def mended(file):
        (tmp_path / "a.csv").write_bytes(file)
        settings = SimpleNamespace(project=tmp_path, roots=[tmp_path.resolve()])
        return MendingArchive(Store(tmp_path), settings, ledger).content(entry)

    changed = mended(content[:-1] + b"!")
    assert list(itertools.islice(changed, len(parts) - 1)) == parts[:-1]
    with pytest.raises(DamagedError, match="missing"):
        next(changed)
    assert b"".join(mended(content + b"more")) == b"".join(archive.content(entry)) == content
