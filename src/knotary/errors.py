"""The failures that users and callers are told about. Anything else is a fault in Knotary."""

import difflib
import re
from collections.abc import Iterable
from typing import ClassVar


class KnotaryError(Exception):
    """A failure to tell a user of.

    `reason` names a value of knotary.v1.ErrorReason, and `status` a gRPC status code.
    """

    reason: ClassVar[str] = "UNSPECIFIED"
    status: ClassVar[str] = "INTERNAL"


class BadRequestError(KnotaryError):
    reason, status = "BAD_REQUEST", "INVALID_ARGUMENT"


class BadModelError(KnotaryError):
    reason, status = "BAD_MODEL", "FAILED_PRECONDITION"


class BadInputError(KnotaryError):
    reason, status = "BAD_INPUT", "FAILED_PRECONDITION"


class BadQueryError(KnotaryError):
    reason, status = "BAD_QUERY", "INVALID_ARGUMENT"


class NotFoundError(KnotaryError):
    reason, status = "NOT_FOUND", "NOT_FOUND"


class NoSnapshotError(KnotaryError):
    reason, status = "NO_SNAPSHOT", "FAILED_PRECONDITION"


class BadTokenError(KnotaryError):
    reason, status = "BAD_TOKEN", "UNAUTHENTICATED"


class WrongRoleError(KnotaryError):
    reason, status = "WRONG_ROLE", "PERMISSION_DENIED"


class RequestIdReusedError(KnotaryError):
    reason, status = "REQUEST_ID_REUSED", "ALREADY_EXISTS"


class StaleParentError(KnotaryError):
    reason, status = "STALE_PARENT", "ABORTED"


class LimitError(KnotaryError):
    reason, status = "LIMIT", "RESOURCE_EXHAUSTED"


class DamagedError(KnotaryError):
    reason, status = "DAMAGED", "DATA_LOSS"


class UnavailableError(KnotaryError):
    reason, status = "UNAVAILABLE", "UNAVAILABLE"


class CancelledError(KnotaryError):
    reason, status = "CANCELLED", "CANCELLED"


class BadSetupError(KnotaryError):
    reason, status = "BAD_SETUP", "FAILED_PRECONDITION"


class CheckFailedError(KnotaryError):
    reason, status = "CHECK_FAILED", "FAILED_PRECONDITION"


class NeedsEveryServiceError(KnotaryError):
    reason, status = "NEEDS_EVERY_SERVICE", "UNAVAILABLE"


class BehindError(KnotaryError):
    reason, status = "BEHIND", "UNAVAILABLE"


class NotKeptError(KnotaryError):
    """The snapshot is no longer kept. The same call succeeds once the job that the message names has ended."""

    reason, status = "NOT_KEPT", "UNAVAILABLE"

    @property
    def job(self) -> str:
        named = re.search(r"the job (\w+)", str(self))
        return named[1] if named else ""


def error_of(reason: str, message: str) -> KnotaryError:
    """The error that another process reported."""
    reason = reason.removeprefix("ERROR_REASON_")
    return next((kind for kind in KnotaryError.__subclasses__() if kind.reason == reason), KnotaryError)(message)


def explain(error: Exception) -> KnotaryError:
    """Any exception, as something to tell a user."""
    if isinstance(error, KnotaryError):
        return error
    if isinstance(error, OSError):
        return UnavailableError(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return KnotaryError(f"internal error ({type(error).__name__}: {error}). The service's log has the details.")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that gives the nearest known name or else lists them."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.lower(), by_lower, n=1):
        return f" Did you mean {by_lower[nearest[0]]!r}?"
    return f" Choose from: {listed(by_lower.values())}." if by_lower else ""


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = list(names)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def counted(number: int, one: str, many: str = "") -> str:
    """A number with the words that agree with it: `one`, or else `many`, which by default adds an s."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def quoted(value: object, most: int = 80) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")
