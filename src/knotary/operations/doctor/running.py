"""Checks of services that run, here or elsewhere. A reader's token is enough."""

from typing import Any

import grpc

from knotary.errors import DamagedError, UnavailableError
from knotary.operations.doctor.findings import Concern
from knotary.operations.runner.probes import answers
from knotary.runtime.rpc.channel import calling, open_channel
from knotary.settings import FRONTS
from knotary.v1 import build_pb2 as pb
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.graph_pb2 import GetSchemaRequest, QueryRequest
from knotary.v1.graph_pb2_grpc import GraphServiceStub
from knotary.v1.ledger_pb2 import GetHeadRequest
from knotary.v1.ledger_pb2_grpc import LedgerServiceStub

_SECONDS = 10
_LONG_QUEUE = 10


def check_answer(service: str, address: str) -> str:
    if not answers(service, address, _SECONDS):
        silence = f"Nothing answers at {address}."
        raise Concern(silence) if service in FRONTS else UnavailableError(f"{silence} Look at its log.")
    return f"It answers at {address}."


def check_token(graph: grpc.Channel) -> str:
    caller = _ask("graph", BuildServiceStub(graph).GetCaller, pb.GetCallerRequest())
    return f"{caller.name} has the role {caller.role} in the workspace {caller.workspace}."


def check_ledger(address: str, token: str) -> str:
    with open_channel(address, token) as channel:
        head = _ask("ledger", LedgerServiceStub(channel).GetHead, GetHeadRequest()).head
    if head.damage:
        raise DamagedError(head.damage)
    return f"Records: {head.size:,}; builds: {head.commit.build:,}."


def status_of(graph: grpc.Channel) -> pb.GetStatusResponse:
    status: pb.GetStatusResponse = _ask("graph", BuildServiceStub(graph).GetStatus, pb.GetStatusRequest())
    return status


def check_snapshot(graph: grpc.Channel) -> str:
    if not (latest := status_of(graph).summary).snapshot:
        return "There is none yet."
    served = _ask("graph", GraphServiceStub(graph).GetSchema, GetSchemaRequest()).snapshot
    if served < latest.snapshot:
        raise Concern(f"Snapshot {served} is served, but {latest.snapshot} is committed. If that lasts, see the log.")
    return f"Snapshot {served} is served. The last build was at {latest.time.ToDatetime():%Y-%m-%d %H:%M:%S} UTC."


def check_query(graph: grpc.Channel) -> str:
    if not status_of(graph).summary.snapshot:
        return "There is no graph to query yet."
    with calling("graph"):
        list(GraphServiceStub(graph).Query(QueryRequest(cypher="RETURN 1"), timeout=_SECONDS))
    return "The served snapshot answers a query."


def check_jobs(graph: grpc.Channel) -> str:
    jobs = _ask("graph", BuildServiceStub(graph).ListJobs, pb.ListJobsRequest()).jobs
    waiting = sum(job.state < pb.JobState.JOB_STATE_DONE for job in jobs)
    ended = (job for job in jobs if job.state in (pb.JobState.JOB_STATE_DONE, pb.JobState.JOB_STATE_FAILED))
    if (last := next(ended, None)) and last.state == pb.JobState.JOB_STATE_FAILED:
        raise Concern(f"The last job failed. `knotary jobs {last.id}` says why.")
    if waiting > _LONG_QUEUE:
        raise Concern(f"{waiting} jobs wait or run. `knotary jobs` lists them.")
    return f"Waiting or running: {waiting}."


def _ask(service: str, method: Any, request: object) -> Any:
    with calling(service):
        return method(request, timeout=_SECONDS)
