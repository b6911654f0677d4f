from contextlib import AbstractContextManager

from knotary.runtime.process import Process, run_service
from knotary.runtime.web import serving_http
from knotary_console.app import console


def serve(process: Process) -> AbstractContextManager[None]:
    return serving_http(process.address, console(process.settings), websockets=True)


run_service("console", serve)
