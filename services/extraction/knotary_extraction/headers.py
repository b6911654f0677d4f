"""Reads mail headers as they really are. One that is broken yields nothing, and costs no other."""

import email.policy
import email.utils
import re
import unicodedata
from datetime import UTC, datetime
from email.message import Message
from typing import Any, NamedTuple

# Some Python releases drop a whole header for one odd address unless told not to; the others lack the switch.
_LENIENT: dict[str, Any] = {"strict": False} if hasattr(email.utils, "supports_strict_parsing") else {}
_ADDRESS = re.compile(r"[^\s@<>\"]+@[\w-]+(\.[\w-]+)*")


class Mailbox(NamedTuple):
    address: str
    name: str | None


class Headers:
    def __init__(self, message: Message) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in message.raw_items():
            text = value.encode("ascii", "surrogateescape").decode(errors="replace")
            self._values.setdefault(name.lower(), []).append(" ".join(text.split()))

    def has_any(self, *names: str) -> bool:
        return not self._values.keys().isdisjoint(names)

    def text(self, name: str) -> str:
        return _decoded(self._first(name))

    def message_ids(self, name: str) -> list[str]:
        value = self._first(name)
        bracketed = [found.replace(" ", "") for found in re.findall(r"<([^<>]+)>", value)]
        return bracketed or ([value] if re.fullmatch(r"[^\s<>]+", value) else [])

    def date(self) -> datetime | None:
        try:
            moment = email.utils.parsedate_to_datetime(self._first("date"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
        except (ValueError, OverflowError):
            return None

    def mailboxes(self, name: str) -> list[Mailbox]:
        return [mailbox for value in self._values.get(name, []) for mailbox in _mailboxes(value)]

    def _first(self, name: str) -> str:
        return self._values.get(name, [""])[0]


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\0", "").encode(errors="replace").decode()).strip()


def _decoded(value: str) -> str:
    if "=?" in value:
        try:
            value = str(email.policy.default.header_factory("subject", value))
        except (ValueError, LookupError):
            return clean(value)
    return " ".join(clean(value).split())


def _mailboxes(value: str) -> list[Mailbox]:
    """Addresses are split before names are decoded, since an encoded name may hold a comma."""
    try:
        pairs = email.utils.getaddresses([value], **_LENIENT)
    except RecursionError:
        return []
    found, surname = [], ""
    for written_name, written_address in pairs:
        address = clean(written_address).strip("'").lower()
        if not _ADDRESS.fullmatch(address):
            surname = "" if "@" in address else written_address  # The first half of an unquoted "Varga, Ines <...>".
            continue
        name = _decoded(f"{surname}, {written_name}" if surname and written_name else written_name).strip("'\" ")
        found.append(Mailbox(address, name if name and "@" not in name else None))
        surname = ""
    return found
