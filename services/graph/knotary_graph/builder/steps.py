"""The steps that other services do, from a pin to a state. A build, a plan and a replay all go through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from knotary.errors import KnotaryError, NeedsEveryServiceError
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import await_service, calling
from knotary.v1.build_pb2 import Step
from knotary.v1.extraction_pb2 import ExtractRequest
from knotary.v1.extraction_pb2_grpc import ExtractionServiceStub
from knotary.v1.record_pb2 import Envelope, Pin
from knotary.v1.staging_pb2 import CollectRequest, ImportRequest, RelateRequest
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from knotary.v1.state_pb2 import State
from knotary_graph.builder.running import Running

if TYPE_CHECKING:
    from knotary.tables.workbench import Workbench


def makes_snapshot(pin: Pin) -> bool:
    return bool(pin.restores) or pin.clear_entire_graph or any(card.process for card in pin.cards)


class Steps:
    def __init__(self, process: Process) -> None:
        self._process, self._transient = process, process.settings.transient
        self._channels = {service: process.channel(service) for service in ("staging", "extraction")}
        self._staging = StagingServiceStub(self._channels["staging"])
        self._extraction = ExtractionServiceStub(self._channels["extraction"])

    def collect(self, job: Running, parent_record: int, parent: State) -> Pin:
        request = CollectRequest(parent=parent_record, state=parent, order=job.order)
        pin: Pin = self._call(job, Step.STEP_COLLECT, "staging", self._staging.Collect, request).pin
        return pin

    def derive(self, job: Running, record: Envelope, pin: Pin, start: State) -> State:
        """`start` is the parent's state or, for a rollback, the one that returns."""
        if pin.restores or pin.clear_entire_graph:
            return _without_cards(record, pin, start)
        importing = ImportRequest(pin=record.index, state=start)
        staged = self._call(job, Step.STEP_IMPORT, "staging", self._staging.Import, importing).state
        extracting = ExtractRequest(state=staged, after=start.pin)
        state: State = self._call(job, Step.STEP_EXTRACT, "extraction", self._extraction.Extract, extracting).state
        if makes_snapshot(pin):
            state = self._call(job, Step.STEP_RELATE, "staging", self._staging.Relate, RelateRequest(state=state)).state
        return state

    @contextmanager
    def bench(self, job: Running) -> Iterator["Workbench"]:
        from knotary.tables.workbench import Workbench  # DuckDB is slow to import, and a reader has no use for it.

        with Workbench.opened(self._process.store, self._process.scratch) as bench, job.stoppable(bench.cancel):
            yield bench

    def _call(self, job: Running, step: Step.ValueType, service: str, method: Any, request: object) -> Any:
        """Passes a step's progress on to the job, and returns its last reply."""
        if self._transient and service not in self._transient:
            raise NeedsEveryServiceError(f"This needs the {service} service, which is not running.")
        job.report(step)
        await_service(self._channels[service], service, job.check_cancelled)
        replies, reply = method(request), None
        with job.stoppable(replies.cancel), calling(service):
            for reply in replies:
                if reply.HasField("progress"):
                    job.report(step, reply.progress)
        if reply is None or reply.HasField("progress"):
            raise KnotaryError(f"The {service} service gave no result.")
        return reply


def _without_cards(record: Envelope, pin: Pin, start: State) -> State:
    state = State()
    state.CopyFrom(start)
    state.pin = record.index
    state.time.CopyFrom(record.time)
    del state.imports[:], state.notes[:]
    if not state.graph_entities:  # No build has processed, so edges have no node tables to end at.
        del state.edges[:]
    if pin.clear_entire_graph:
        for entity in state.entities.values():
            entity.nodes.sha256, entity.nodes.rows = "", 0
        for edges in state.edges:
            edges.edges.sha256, edges.edges.rows, edges.inputs = "", 0, ""
            edges.ClearField("unmatched")
    return state
