"""BuildService's calls for forgetting."""

import grpc

from knotary.errors import BadRequestError, LimitError, NotFoundError
from knotary.runtime.rpc.server import current_caller
from knotary.settings import require_forgetting
from knotary.v1 import forget_pb2 as pb
from knotary.v1.build_pb2 import BuildOrder, Job, JobState
from knotary_graph.builder.jobs import Jobs

MAX_REQUEST_BYTES = 64 * 2**10


class ForgetCalls:
    _jobs: Jobs

    def StartForget(self, request: pb.StartForgetRequest, context: grpc.ServicerContext) -> pb.StartForgetResponse:
        _check(request)
        if not (request.dry_run or request.finish):
            require_forgetting()
        order = BuildOrder(forget=True, plan=request.dry_run, finish=request.finish)
        job = self._jobs.start(request.request_id, Job(order=order, actor=current_caller.get().name), request)
        return pb.StartForgetResponse(job=job.id)

    def GetReceipt(self, request: pb.GetReceiptRequest, context: grpc.ServicerContext) -> pb.GetReceiptResponse:
        job, forgetting = self._jobs.get(request.job).snapshot(), self._jobs.forgetting
        if not job.order.forget or job.state != JobState.JOB_STATE_DONE:
            raise BadRequestError("Only a job that forgets has a receipt, and only once it is done.")
        if job.order.plan and not forgetting.has_receipt(job.id):
            raise NotFoundError("What that dry run found is no longer kept. Run it again.")
        receipt = forgetting.receipt(job.id, job.summary.build)
        receipt.unconfirmed.extend(
            f"The NATS server {name} was away, and may have old jobs that quote the subject. The builder deletes those"
            " within a minute of its return, or at `knotary forget --finish`."
            for name in (self._jobs.unscrubbed_replicas() if receipt.erasure else ())
        )
        return pb.GetReceiptResponse(receipt=receipt)


def _check(request: pb.StartForgetRequest) -> None:
    if request.ByteSize() > MAX_REQUEST_BYTES:
        raise LimitError(f"A request to forget may have {MAX_REQUEST_BYTES // 2**10} KiB.")
    node = request.entity or request.key or request.with_relationships
    if sum(map(bool, (node, request.record, request.finish))) != 1 or (node and not (request.entity and request.key)):
        raise BadRequestError("Name an entity and a key, or a record, or ask to finish: one of the three.")
    if request.finish and request.dry_run:
        raise BadRequestError("Finishing an erasure has no dry run.")
    if not (request.reason.strip() or request.dry_run or request.finish):
        raise BadRequestError("Forgetting needs a reason, which the ledger keeps.")
