"""What both ends of a call agree on."""

from contextvars import ContextVar

TOKEN_HEADER = "authorization"
JOB_HEADER = "knotary-job"
# Holds a call to a view, whatever else its token may read.
VIEW_HEADER = "knotary-view"
REASON_TRAILER = "knotary-reason"
MAX_MESSAGE_BYTES = 64 * 2**20
MESSAGE_OPTIONS = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]

# The job that the current thread works for. It follows every call, so that each service's log can name it.
current_job: ContextVar[str] = ContextVar("current_job", default="")
