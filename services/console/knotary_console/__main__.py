from contextlib import AbstractContextManager

from knotary.process import Process, run_service
from knotary.web import serving_http
from knotary_console.app import console


def serve(process: Process) -> AbstractContextManager[None]:
    return serving_http(process.address, console(process.settings), websockets=True)


run_service("console", serve)
