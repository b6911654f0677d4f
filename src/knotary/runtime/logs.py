"""A service's log: one JSON object to a line on standard error, or columns in a terminal."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TextIO, cast

import structlog
from structlog.typing import EventDict

# Each is shown every event. Metrics are derived so.
observers: list[Callable[[Mapping[str, Any]], None]] = []

log = structlog.get_logger()


def configure_logs(service: str) -> None:
    def named_and_observed(_logger: object, _method: str, event: EventDict) -> EventDict:
        for observe in observers:
            observe(event)
        return {"service": service, **event}

    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            named_and_observed,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _StandardError())),
        cache_logger_on_first_use=True,
    )
    logging.lastResort = _LibraryHandler(logging.WARNING)
    threading.excepthook = lambda failure: log.error("thread failed", exc_info=failure.exc_value)


class _StandardError:
    """Standard error, ignoring failures.

    A line that cannot be written, as on a full disk, must not fail the work that it tells of.
    """

    def write(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, line.encode(errors="backslashreplace"))

    def flush(self) -> None:
        pass


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell = log.warning if record.levelno < logging.ERROR else log.error
        tell("a library reports", library=record.name, message=record.getMessage(), exc_info=record.exc_info)
