"""Cuts content where its bytes say, so that an edit changes the chunk that it is in and leaves the others alone."""

from collections.abc import Iterable, Iterator

from pyfastcdc import FastCDC

_KIB = 2**10
# The least size is above what a record holds itself, so that a first chunk which is that small is all of the content.
_CUTTER = FastCDC(512 * _KIB, min_size=320 * _KIB, max_size=1280 * _KIB, normalized_chunking=2)
# Each chunk costs a synced file or a request, and a record's list of them must fit in one batch. So past this offset,
# a cut is looked for only after some bytes have been skipped.
_FINE_BYTES = 64 * 2**20
_SKIPPED_BYTES = 2816 * _KIB
# Twice the largest chunk, so that few bytes are copied a second time.
_HELD_BYTES = 8 * 2**20


def cut(pieces: Iterable[bytes], fine_bytes: int = _FINE_BYTES) -> Iterator[memoryview]:
    """The chunks of some content: the same ones, whatever the pieces in which it comes."""
    waiting, held, offset = filter(None, pieces), memoryview(b""), 0
    while True:
        skipped = _SKIPPED_BYTES if offset >= fine_bytes else 0
        if len(held) < skipped + _CUTTER.max_size:
            held = _topped_up(held, waiting)
        if not held:
            return
        length = skipped + next((chunk.length for chunk in _CUTTER.cut_buf(held[skipped:])), 0)
        yield held[:length]
        held, offset = held[length:], offset + length


def _topped_up(held: memoryview, waiting: Iterator[bytes]) -> memoryview:
    parts, size = list[bytes](), len(held)
    while size < _HELD_BYTES and (piece := next(waiting, b"")):
        parts.append(piece)
        size += len(piece)
    return memoryview(b"".join([held, *parts])) if parts else held
