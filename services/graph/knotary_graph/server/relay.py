"""BuildService on a server: calls go on to whichever builder leads, with the caller's own token."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import grpc

from knotary.errors import BehindError, UnavailableError
from knotary.runtime.rpc.channel import await_service, calling
from knotary.runtime.rpc.server import token_of
from knotary.settings import Settings
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary_graph.builder.status import StatusCalls
from knotary_graph.server.fetched_states import FetchedStates
from knotary_graph.server.snapshots import Snapshots
from knotary_graph.snapshot.ledger_reader import LedgerReader

_CALL_SECONDS = 120
_SWAP_SECONDS = 600


class Relay(StatusCalls):
    def __init__(
        self,
        settings: Settings,
        ledger: LedgerReader,
        states: FetchedStates,
        snapshots: Snapshots,
        builder: grpc.Channel,
    ) -> None:
        super().__init__(settings, ledger, states)
        self._snapshots, self._channel, self._builder = snapshots, builder, BuildServiceStub(builder)
        # A standby waits for a term, and then may have to wait for NATS or for the ledger.
        self._takeover_seconds = 30 + 3 * settings.lease_seconds
        for method in pb.DESCRIPTOR.services_by_name["BuildService"].methods_by_name:
            if not hasattr(self, method):
                setattr(self, method, self._relayed(getattr(self._builder, method)))

    def WatchJob(self, request: pb.WatchJobRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchJobResponse]:
        """Follows a job through any change of builder. Its end is held back until this server has its snapshot."""
        heard = time.monotonic()
        while context.is_active():
            replies = self._builder.WatchJob(request, metadata=token_of(context))
            context.add_callback(replies.cancel)  # type: ignore[arg-type]
            started = False
            try:
                with calling("builder"):
                    for reply in replies:
                        started = True
                        if reply.job.state == pb.JobState.JOB_STATE_DONE:
                            with suppress(BehindError):
                                self._snapshots.await_build(reply.job.summary.build, _SWAP_SECONDS, context.is_active)
                        yield reply
                return
            except UnavailableError:
                if started:
                    heard = time.monotonic()
                if time.monotonic() - heard > self._takeover_seconds:
                    raise
                time.sleep(0.2)

    def _relayed(self, method: Callable[..., Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
        def relay(request: Any, context: grpc.ServicerContext) -> Any:
            await_service(self._channel, "builder", lambda: None)
            with calling("builder"):
                return method(request, metadata=token_of(context), timeout=_CALL_SECONDS)

        return relay
