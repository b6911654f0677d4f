"""Runs a command's read, waiting if its snapshot must first be worked out."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from knotary.cli.session import READING, Session, Target, connect
from knotary.cli.terminal import say
from knotary.errors import NotKeptError, WrongRoleError

# A diff needs two snapshots, and the trace of a node that has gone needs the one before as well.
_MAX_JOBS = 4
_RETRY_SECONDS = 1

T = TypeVar("T")


def ask(target: Target, read: Callable[[Session], T], services: Sequence[str] = READING) -> T:
    """What `read` returns. If that came from a snapshot that could not be checked, the user is told."""
    with connect(target, services) as session:
        reply = _when_readable(session, read)
    if note := reply.get("worked_out") if isinstance(reply, dict) else getattr(reply, "worked_out", ""):
        say(f"Note: {note}")
    return reply


def _when_readable(session: Session, read: Callable[[Session], T]) -> T:
    jobs: set[str] = set()
    while len(jobs) <= _MAX_JOBS:
        try:
            return read(session)
        except NotKeptError as not_kept:
            from knotary.cli.follow import await_job

            if not_kept.job not in jobs:
                say(f"That snapshot is no longer kept. Waiting while it is worked out, as the job {not_kept.job}.")
            jobs.add(not_kept.job)
            try:
                await_job(session, not_kept.job)
            except WrongRoleError:  # A view's reader sees no jobs, and can only ask again.
                time.sleep(_RETRY_SECONDS)
    return read(session)
