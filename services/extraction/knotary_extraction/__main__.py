from contextlib import AbstractContextManager

from knotary.runtime.process import Process, run_service
from knotary.runtime.rpc.server import Api, serving
from knotary.v1.extraction_pb2_grpc import add_ExtractionServiceServicer_to_server
from knotary.v1.screen_pb2_grpc import add_ScreenServiceServicer_to_server
from knotary_extraction.screening.service import DocumentScreenService
from knotary_extraction.service import ExtractionService


def serve(process: Process) -> AbstractContextManager[None]:
    api = Api(
        "ExtractionService",
        add_ExtractionServiceServicer_to_server,
        ExtractionService(process),
        roles={},
        takes_states=True,
    )
    screen = Api("ScreenService", add_ScreenServiceServicer_to_server, DocumentScreenService(process.scratch), roles={})
    return serving(process.address, process.keys, [api, screen])


run_service("extraction", serve)
