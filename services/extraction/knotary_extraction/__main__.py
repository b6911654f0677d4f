from contextlib import AbstractContextManager

from knotary.runtime.process import Process, run_service
from knotary.runtime.rpc.server import Api, serving
from knotary.v1.extraction_pb2_grpc import add_ExtractionServiceServicer_to_server
from knotary_extraction.service import ExtractionService


def serve(process: Process) -> AbstractContextManager[None]:
    api = Api(
        "ExtractionService",
        add_ExtractionServiceServicer_to_server,
        ExtractionService(process),
        roles={},
        takes_states=True,
    )
    return serving(process.address, process.keys, [api])


run_service("extraction", serve)
