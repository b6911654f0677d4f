import sys
from contextlib import AbstractContextManager

from knotary.access.keys import Role
from knotary.runtime.process import Process, run_service
from knotary.runtime.rpc.server import Api, serving
from knotary.v1.screen_pb2_grpc import add_ScreenServiceServicer_to_server
from knotary.v1.staging_pb2_grpc import add_StagingServiceServicer_to_server
from knotary_staging.screening.batches import BatchScreenService
from knotary_staging.service import StagingService


def serve(process: Process) -> AbstractContextManager[None]:
    # Cards run side by side. While one is busy in Python, the others wait this long after each call to DuckDB.
    sys.setswitchinterval(0.0002)
    roles = dict.fromkeys(["ListRejects", "ListUnmatched", "ListStaged"], Role.READER) | {"ReadLines": Role.ADMIN}
    api = Api("StagingService", add_StagingServiceServicer_to_server, StagingService(process), roles, takes_states=True)
    screen = Api("ScreenService", add_ScreenServiceServicer_to_server, BatchScreenService(process), roles={})
    return serving(process.address, process.keys, [api, screen])


run_service("staging", serve)
