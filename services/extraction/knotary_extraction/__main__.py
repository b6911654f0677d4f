from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

from knotary.runtime.process import Process, run_service
from knotary.runtime.rpc.server import Api, serving
from knotary.settings import MODEL_FILE
from knotary.v1.extraction_pb2_grpc import add_ExtractionServiceServicer_to_server
from knotary.v1.screen_pb2_grpc import add_ScreenServiceServicer_to_server
from knotary_extraction.screening.service import DocumentScreenService
from knotary_extraction.service import ExtractionService


def serve(process: Process) -> AbstractContextManager[None]:
    # These imports take longer than all the rest of a start, which a command without documents would wait for.
    if not process.settings.transient or _may_have_documents(process.settings.project):
        import_module("knotary_extraction.extract")
    api = Api(
        "ExtractionService",
        add_ExtractionServiceServicer_to_server,
        ExtractionService(process),
        roles={},
        takes_states=True,
    )
    screen = Api("ScreenService", add_ScreenServiceServicer_to_server, DocumentScreenService(process.scratch), roles={})
    return serving(process.address, process.keys, [api, screen])


def _may_have_documents(project: Path) -> bool:
    try:
        return b"extraction" in (project / MODEL_FILE).read_bytes()
    except OSError:
        return False


run_service("extraction", serve)
