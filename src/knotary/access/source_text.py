"""Keeps the text of sources from callers who may read only the graph.

Errors and rejects quote whole rows, headers and cells, also of columns that the model leaves out.
"""

import re

from knotary.access.keys import Caller, Role
from knotary.v1.build_pb2 import Job
from knotary.v1.error_pb2 import ErrorReason
from knotary.v1.staging_pb2 import Reject

_QUOTING_REASONS = (
    ErrorReason.ERROR_REASON_BAD_INPUT,
    ErrorReason.ERROR_REASON_BAD_MODEL,
    ErrorReason.ERROR_REASON_LIMIT,
    ErrorReason.ERROR_REASON_UNSPECIFIED,
)
_PLACE = re.compile(r"""[^\n:'"]+, line \d+: """)
_WITHHELD = "(It may quote a source, so the rest needs the role builder.)"


def sees_source_text(caller: Caller) -> bool:
    """A builder does, since it can make the model import any column."""
    return caller.role.allows(Role.BUILDER)


def job_for(caller: Caller, job: Job) -> Job:
    """A job as the caller may see it. Of an error that may quote a source, a reader gets the reason and the place."""
    if sees_source_text(caller) or not job.HasField("error") or job.error.reason not in _QUOTING_REASONS:
        return job
    shown, place = Job(), _PLACE.match(job.error.message)
    shown.CopyFrom(job)
    shown.error.message = f"{place[0] if place else ''}The job failed. {_WITHHELD}"
    return shown


def reject_for(caller: Caller, reject: Reject) -> Reject:
    """A reject as the caller may see it. A reader gets no row, and its reason only up to where that quotes."""
    if not sees_source_text(caller):
        start, *quoting = re.split(r"""['":]""", reject.reason, maxsplit=1)
        reject.text, reject.reason = "", f"{start.strip()} ... {_WITHHELD}".lstrip() if quoting else start
    return reject
