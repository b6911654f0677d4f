from contextlib import AbstractContextManager

from knotary.runtime.process import Process, run_service
from knotary.runtime.web import serving_http
from knotary_gateway.app import gateway


def serve(process: Process) -> AbstractContextManager[None]:
    return serving_http(process.address, gateway(process))


run_service("gateway", serve)
