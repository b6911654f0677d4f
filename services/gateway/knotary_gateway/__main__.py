from contextlib import AbstractContextManager

from knotary.process import Process, run_service
from knotary.web import serving_http
from knotary_gateway.app import gateway


def serve(process: Process) -> AbstractContextManager[None]:
    return serving_http(process.address, gateway(process))


run_service("gateway", serve)
