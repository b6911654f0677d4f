"""The access log: a line of JSON for each call that a user makes. By default it has no data and no query text."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import structlog
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from knotary.access.keys import Caller
from knotary.errors import BadSetupError
from knotary.settings import Settings, given_keys, number_setting

_LEVELS = ("off", "calls", "queries", "data")
_MAX_QUOTED_CHARACTERS = 10_000
_DAY_SECONDS = 86_400

log = structlog.get_logger()


@dataclass
class Access:
    """One call, as far as it has come."""

    call: str
    request: object
    caller: Caller | None = None
    snapshot: int = 0
    reply_bytes: int = 0
    first_reply: Message | None = field(default=None, repr=False)

    def add(self, reply: Message) -> None:
        self.reply_bytes += reply.ByteSize()
        self.snapshot = getattr(reply, "snapshot", 0) or getattr(reply, "to_snapshot", 0)
        self.first_reply = reply if self.first_reply is None else self.first_reply


class AccessLog:
    """Writes a file for each day, which all services of a folder share. A cluster's services use their own logs."""

    def __init__(self, settings: Settings) -> None:
        if (level := os.environ.get("KNOTARY_ACCESS_LOG") or "calls") not in _LEVELS:
            raise BadSetupError(f"KNOTARY_ACCESS_LOG is {level!r}; it must be one of {', '.join(_LEVELS)}.")
        self._level, self._kept_days = level, number_setting("KNOTARY_ACCESS_LOG_DAYS", 90, 1, 36_500)
        self._folder, self._day = None if given_keys() else settings.data / "logs", ""

    def write(self, access: Access, status: str, *, reads: bool) -> None:
        """`reads` says that the call only reads. No other is ever quoted, since it may carry rows or a model."""
        if self._level == "off" or not access.caller or access.caller.is_internal:
            return
        entry: dict[str, object] = {
            "token": access.caller.name,
            "view": access.caller.view or None,
            "call": access.call,
            "snapshot": access.snapshot or None,
            "bytes": access.reply_bytes,
            "status": status,
        }
        quoted = {
            "queries": {"request": access.request},
            "data": {"request": access.request, "reply": access.first_reply},
        }
        for name, message in quoted.get(self._level, {}).items():
            if reads and isinstance(message, Message):
                with suppress(ValueError):  # JSON has no form for a time that is out of range.
                    entry[name] = MessageToJson(message, indent=None)[:_MAX_QUOTED_CHARACTERS]
        if self._folder is None:
            log.info("access", **entry)
            return
        try:
            self._append({"time": datetime.now(UTC).isoformat().replace("+00:00", "Z"), **entry})
        except OSError as error:
            log.warning("the access log was not written", cause=str(error))

    def _append(self, entry: dict[str, object]) -> None:
        assert self._folder
        if (day := str(entry["time"])[:10]) != self._day:
            self._folder.mkdir(parents=True, exist_ok=True)
            for path in self._folder.glob("access-*.log"):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < time.time() - self._kept_days * _DAY_SECONDS:
                        path.unlink()
            self._day = day
        # Opened each time, so that it may be moved or deleted. One write to a file that appends is never interleaved.
        file = os.open(f"{self._folder}/access-{day}.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(file, json.dumps(entry).encode() + b"\n")
        finally:
            os.close(file)
