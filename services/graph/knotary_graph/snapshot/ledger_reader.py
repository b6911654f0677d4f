"""What readers need of the ledger, whether or not it is up.

While it is down, the commits are those that were kept when the served snapshot was checked, and envelopes come from
the archive.
"""

import bisect
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import structlog

from knotary.errors import NotFoundError, UnavailableError
from knotary.ledger.client import LedgerClient
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import calling
from knotary.storage import durable
from knotary.v1 import ledger_pb2 as pb
from knotary.v1.record_pb2 import Commit, Envelope
from knotary_graph.snapshot.latest_erasure import LatestErasure

_PATIENCE_SECONDS = 2
# For so long after the ledger did not answer, no reader waits for it.
_SILENCE_SECONDS = 10
_CITED_RECORDS = 10_000

T = TypeVar("T")
log = structlog.get_logger()


class LedgerReader(LedgerClient):
    def __init__(self, process: Process, erasure: LatestErasure) -> None:
        super().__init__(process.channel("ledger"))
        self._erasure = erasure
        erasure.listeners.append(lambda _record: self.forget())
        self._store, self._path = process.store, process.settings.cache / "served"
        self._kept, self._lasting = process.settings.kept_builds, not process.settings.transient
        self._remembered = self._recall() if self._lasting else []
        self._silent_until, self._segment_starts = 0.0, list[int]()
        self._envelope = lru_cache(_CITED_RECORDS)(self._find_envelope)

    def latest(self) -> Commit:
        return next((one.commit for one in self.commits(limit=1)), Commit())

    def commits(self, before: int = 0, limit: int = 0) -> list[pb.Committed]:
        request = pb.ListCommitsRequest(before=before, limit=limit)
        if not self._remembered:
            return self._noting_erasure(self.page_of_commits(request))
        with suppress(UnavailableError):
            return self._noting_erasure(self._ask(self._stub.ListCommits, request))
        if known := [one for one in self._remembered if not before or one.commit.build < before]:
            return known[: limit or None]
        raise UnavailableError("The ledger does not answer, and only it knows of builds as early as that.")

    def watch_head(self) -> Iterator[pb.Head]:
        for head in super().watch_head():
            self._erasure.learn(head.erasure)
            yield head

    def envelope(self, index: int) -> Envelope:
        return self._envelope(index)

    def heard(self) -> None:
        self._silent_until = 0

    def remember(self, commit: Commit) -> None:
        """Notes on disk that a commit is being served, so that it can be after a restart while the ledger is down."""
        try:
            if not self._lasting:
                self.forget()
            elif not self._remembered or self._remembered[0].commit != commit:
                self._remembered = self._kept_at(commit)
                content = pb.ListCommitsResponse(commits=self._remembered).SerializeToString()
                durable.write(self._path, hashlib.sha256(content).digest() + content, replace=True)
        except OSError as error:
            log.warning("the served build was not noted", cause=str(error))

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
        self._remembered = []

    def _noting_erasure(self, page: pb.ListCommitsResponse) -> list[pb.Committed]:
        self._erasure.learn(page.erasure)
        return list(page.commits)

    def _kept_at(self, commit: Commit) -> list[pb.Committed]:
        request = pb.ListCommitsRequest(before=commit.build + 1, limit=self._kept)
        with suppress(UnavailableError):
            return list(self._ask(self._stub.ListCommits, request).commits)
        earlier = (one for one in self._remembered if one.commit.build < commit.build)
        return [pb.Committed(commit=commit), *earlier][: self._kept]

    def _recall(self) -> list[pb.Committed]:
        with suppress(OSError):
            sealed = self._path.read_bytes()
            if hashlib.sha256(sealed[32:]).digest() == sealed[:32]:
                return list(pb.ListCommitsResponse.FromString(sealed[32:]).commits)
        return []

    def _ask(self, method: Callable[..., T], request: object) -> T:
        if time.monotonic() < self._silent_until:
            raise UnavailableError("The ledger does not answer.")
        try:
            with calling("ledger"):
                return method(request, wait_for_ready=True, timeout=_PATIENCE_SECONDS)
        except UnavailableError:
            self._silent_until = time.monotonic() + _SILENCE_SECONDS
            raise

    def _find_envelope(self, index: int) -> Envelope:
        if not self._lasting:
            return super().envelope(index)
        try:
            found = self._ask(self._stub.Read, pb.ReadRequest(first=index, limit=1)).envelopes[:1]
        except UnavailableError:
            found = self._archived(index)
        if not found:
            raise NotFoundError(f"There is no record {index}.")
        return found[0]

    def _archived(self, index: int) -> list[Envelope]:
        from knotary.ledger.archive import Archive

        archive = Archive(self._store)
        if not self._segment_starts or self._segment_starts[-1] < index:
            self._segment_starts = archive.segment_starts()
        starts = self._segment_starts
        entries = archive.read_segment(starts[bisect.bisect(starts, index) - 1] if starts else 0)
        return [entry.envelope for entry in entries if entry.envelope.index == index]
