"""Keeps a standby's index up with the leader, so that taking over does not mean reading the whole ledger.

It writes to neither copy, and trusts nothing: a ledger that comes to lead checks its index as after any restart.
"""

import time
from contextlib import suppress
from functools import cached_property

import structlog

from knotary.errors import DamagedError, KnotaryError
from knotary.ledger.archive import Archive
from knotary.ledger.merkle import Tree
from knotary.ledger.records import open_batch
from knotary.runtime.bus import Bus
from knotary.runtime.process import Process
from knotary_ledger.index import Index
from knotary_ledger.stream import Stream

_PAUSE_SECONDS = 5

log = structlog.get_logger()


class Standby:
    def __init__(self, process: Process, archive: Archive, index: Index) -> None:
        self._process, self._archive, self._index = process, archive, index
        self._due, self._complaint = 0.0, ""

    @cached_property
    def bus(self) -> Bus:
        return Bus(self._process)

    def keep_up(self) -> None:
        if time.monotonic() < self._due:
            return
        try:
            if self._index.damaged:
                self._index.clear()
            if size := self._follow_archive():
                self._follow_stream(size)
            self._complaint = ""
        except KnotaryError as error:
            if self._complaint != str(error):
                log.warning("not keeping up with the leader", cause=str(error))
            self._complaint = str(error)
        self._due = time.monotonic() + _PAUSE_SECONDS

    def _follow_archive(self) -> int:
        tree = Tree.resume(self._index.size(), self._index.subtree_root)
        with suppress(DamagedError):  # At the latest, the next segment is missing.
            while entries := self._archive.read_segment(tree.size):
                self._index.add_segment(entries, [tree.append(entry.record.envelope) for entry in entries])
        return tree.size

    def _follow_stream(self, size: int) -> None:
        stream, known = Stream.latest(self.bus), self._index.message_of(size)
        if known is None or known[2] != stream.name:
            self._index.forget_messages()
            known = (0, 1, stream.name)
        position, sequence, _ = known
        with suppress(DamagedError):  # The leader has yet to fill the stream, or to mend it.
            while position < size:
                leaves = [entry.record.envelope for entry in open_batch(stream.read(sequence)[0])]
                if leaves != self._index.leaves(position, len(leaves)):
                    return
                self._index.add_message(position, sequence, stream.name)
                position, sequence = position + len(leaves), sequence + 1
