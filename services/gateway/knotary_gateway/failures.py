"""Errors as HTTP replies."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from typing_extensions import TypedDict

from knotary.errors import explain

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 422,
    "CANCELLED": 503,
    "UNAVAILABLE": 503,
}
_REASONS = {403: "FOREIGN", 404: "NOT_FOUND", 413: "LIMIT"}


class Failure(TypedDict):
    """Why a request failed. `reason` is stable, for programs; `message` is for people."""

    reason: str
    message: str


def failure_response(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        mistakes = (f"{'.'.join(map(str, one['loc']))[:100]}: {one['msg']}" for one in error.errors()[:10])
        status, reason, message = 400, "BAD_REQUEST", "; ".join(mistakes)
    elif isinstance(error, HTTPException):
        status, reason, message = error.status_code, _REASONS.get(error.status_code, "BAD_REQUEST"), error.detail
    else:
        known = explain(error)
        status, reason, message = _STATUSES.get(known.status, 500), known.reason, str(known)
    failure = Failure(reason=reason, message=message.encode(errors="replace").decode())
    return JSONResponse(failure, status, {"www-authenticate": "Bearer"} if status == 401 else None)
