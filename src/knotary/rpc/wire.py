"""What both ends of a call agree on."""

import ipaddress
from contextvars import ContextVar

from knotary.errors import BadSetupError

TOKEN_HEADER = "authorization"
JOB_HEADER = "knotary-job"
REASON_TRAILER = "knotary-reason"
MAX_MESSAGE_BYTES = 64 * 2**20
MESSAGE_OPTIONS = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]

# The job that the current thread works for. It follows every call, so that each service's log can name it.
current_job: ContextVar[str] = ContextVar("current_job", default="")


def require_loopback(address: str) -> None:
    """Tokens travel in the clear, so they must not leave the machine."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise BadSetupError(f"{address!r} is not an address. Write it as 127.0.0.1:PORT.")
    try:
        loopback = host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        loopback = False
    if not loopback:
        raise BadSetupError(f"{address} is not a loopback address, and Knotary does not speak TLS. Use 127.0.0.1.")
