"""The steps that other services do, from a pin to a state. A build, a plan and a replay all go through here."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from knotary.errors import KnotaryError, NeedsEveryServiceError
from knotary.runtime.process import Process
from knotary.runtime.rpc.channel import await_service, calling
from knotary.v1.build_pb2 import Step
from knotary.v1.extraction_pb2 import Extracted, ExtractRequest, ExtractViewsRequest
from knotary.v1.extraction_pb2_grpc import ExtractionServiceStub
from knotary.v1.record_pb2 import Envelope, Pin
from knotary.v1.staging_pb2 import (
    CollectRequest,
    Examined,
    ExamineRequest,
    ImportRequest,
    NarrowViewsRequest,
    RelateRequest,
    RelateViewsRequest,
)
from knotary.v1.staging_pb2_grpc import StagingServiceStub
from knotary.v1.state_pb2 import State, ViewBatch, ViewWork
from knotary_graph.builder.running_job import RunningJob
from knotary_graph.builder.step_outputs import add_extracted, add_imported, add_related, begun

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

    def collect(self, job: RunningJob, parent_record: int, parent: State) -> Pin:
        request = CollectRequest(parent=parent_record, state=parent, order=job.order)
        pin: Pin = self._call(job, Step.STEP_COLLECT, "staging", self._staging.Collect, request, "pin")
        return pin

    def examine(self, job: RunningJob, request: ExamineRequest) -> Examined:
        examined: Examined = self._call(job, Step.STEP_EXAMINE, "staging", self._staging.Examine, request, "examined")
        return examined

    def derive(self, job: RunningJob, record: Envelope, pin: Pin, start: State, *, working_out: bool = False) -> State:
        """The state that a pin makes of `start`: its parent's state or, for a rollback, the one that returns.

        With `working_out`, no step applies a guard or a limit, and each sets aside what it would refuse.
        """
        if pin.restores or pin.clear_entire_graph or pin.erasure:
            state = _without_cards(record, pin, start)
        else:
            state = self._with_cards(job, record, pin, start, working_out)
        state.ClearField("worked_out")
        if start.HasField("worked_out") and not makes_snapshot(pin):  # The graph is still the one that was worked out.
            state.worked_out.CopyFrom(start.worked_out)
        return state

    def make_views(self, job: RunningJob, state: State, batch: ViewBatch) -> Sequence[ViewWork]:
        """Takes some views of a state through the services that make their tables."""
        steps: list[tuple[str, Any, Any]] = [("staging", self._staging.NarrowViews, NarrowViewsRequest)]
        if any(work.definition.documents for work in batch.views):
            steps.append(("extraction", self._extraction.ExtractViews, ExtractViewsRequest))
        steps.append(("staging", self._staging.RelateViews, RelateViewsRequest))
        views = batch.views
        for service, method, asking in steps:
            request = asking(batch=ViewBatch(state=state, views=views, lenient=batch.lenient))
            views = self._call(job, Step.STEP_RELATE, service, method, request, "batch").views
        return views

    def require(self, *services: str) -> None:
        """Raises if a command started its own services without these. It then starts them all, and tries again."""
        for service in services:
            if self._transient and service not in self._transient:
                raise NeedsEveryServiceError(f"This needs the {service} service, which is not running.")

    def _with_cards(self, job: RunningJob, record: Envelope, pin: Pin, start: State, working_out: bool) -> State:
        state = begun(record, start)
        importing = ImportRequest(pin=record.index, state=start, working_out=working_out)
        imported = self._call(job, Step.STEP_IMPORT, "staging", self._staging.Import, importing, "imported")
        add_imported(state, pin, imported)
        if imported.without_documents:
            job.report(Step.STEP_EXTRACT)
            extracted = Extracted()
        else:
            asking = ExtractRequest(state=state, after=start.pin, linkable=imported.linkable, working_out=working_out)
            extracted = self._call(job, Step.STEP_EXTRACT, "extraction", self._extraction.Extract, asking, "extracted")
        add_extracted(state, extracted)
        if makes_snapshot(pin):
            relating = RelateRequest(state=state, working_out=working_out)
            add_related(state, self._call(job, Step.STEP_RELATE, "staging", self._staging.Relate, relating, "related"))
        return state

    def workbench(self) -> AbstractContextManager["Workbench"]:
        from knotary.tables.workbench import Workbench  # DuckDB is slow to import, and a reader has no use for it.

        return Workbench.opened(self._process.store, self._process.scratch)

    @contextmanager
    def bench(self, job: RunningJob) -> Iterator["Workbench"]:
        """A workbench that stops when the job is cancelled."""
        with self.workbench() as bench, job.stoppable(bench.cancel):
            yield bench

    def _call(
        self, job: RunningJob, step: Step.ValueType, service: str, method: Any, request: object, output: str
    ) -> Any:
        """Passes a step's progress on to the job, and returns the field of its last reply that holds its output."""
        self.require(service)
        job.report(step)
        await_service(self._channels[service], service, job.check_cancelled)
        replies, reply = method(request), None
        with job.stoppable(replies.cancel), calling(service):
            for reply in replies:
                if reply.HasField("progress"):
                    job.report(step, reply.progress)
        if reply is None or not reply.HasField(output):
            raise KnotaryError(f"The {service} service gave no result. Is it of this release?")
        return getattr(reply, output)


def _without_cards(record: Envelope, pin: Pin, start: State) -> State:
    """The state after a rollback, an erasure, or the clearing of the whole graph. None needs another service."""
    state = begun(record, start)
    if not state.graph_entities:  # No build has processed, so edges have no node tables to end at.
        del state.edges[:]
    if pin.clear_entire_graph:
        for entity in state.entities.values():
            if entity.HasField("resolution"):
                entity.nodes.CopyFrom(entity.resolution.rows)
                entity.ClearField("resolution")
            entity.nodes.sha256, entity.nodes.rows = "", 0
        for edges in state.edges:
            edges.edges.sha256, edges.edges.rows, edges.inputs = "", 0, ""
            edges.ClearField("unmatched")
    return state
