"""One message, parsed."""

import email
import email.utils
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from typing import Any

import webencodings

from knotary_extraction.headers import Headers, Mailbox, clean
from knotary_extraction.html_text import html_to_text

MAX_MESSAGE_BYTES = 256 * 2**20
_FIELDS = ("from", "to", "cc", "bcc")


class NotMailError(Exception):
    pass


@dataclass(frozen=True)
class Mail:
    id: str
    # Equal for copies that say the same, whatever servers added to their headers.
    version: str
    subject: str | None
    date: datetime | None
    text: str | None
    parent: str | None
    people: list[tuple[str, Mailbox]]


class _Part(Message):
    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True) -> Any:
        """Python raises on some broken RFC 2231 parameters, and on others when it later decodes them."""
        try:
            found = super().get_param(param, failobj, header, unquote)
            return email.utils.collapse_rfc2231_value(found) if isinstance(found, tuple) else found
        except (TypeError, ValueError):
            return failobj


def parse_mail(content: bytes) -> Mail:
    if len(content) > MAX_MESSAGE_BYTES:
        raise NotMailError(f"the message is larger than {MAX_MESSAGE_BYTES // 2**20} MiB")
    try:
        # The old policy leaves headers alone. The default one raises on some that real mail has.
        message = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), _Part)
        text = clean("\n\n".join(_body_texts(message)).replace("\r\n", "\n"))
    except RecursionError:
        raise NotMailError("the message's parts nest too deeply") from None
    headers = Headers(message)
    if not headers.has_any("from", "message-id", "date"):
        raise NotMailError("it has no From, Date or Message-ID header, so it is not mail")
    subject, date = headers.text("subject"), headers.date()
    people = [(field, mailbox) for field in _FIELDS for mailbox in headers.mailboxes(field)]
    parent = next(iter(headers.message_ids("in-reply-to") or headers.message_ids("references")[-1:]), None)
    version = hashlib.sha256(json.dumps([subject, str(date), text, parent, people]).encode()).hexdigest()
    identity = next(iter(headers.message_ids("message-id")), f"sha256:{version}")
    return Mail(clean(identity), version, subject or None, date, text or None, parent and clean(parent), people)


def _body_texts(part: Message) -> Iterator[str]:
    kind, payload = part.get_content_type(), part.get_payload()
    if part.get_content_disposition() == "attachment" or kind.startswith("message/"):
        return
    if isinstance(payload, list):
        children = [child for child in payload if isinstance(child, Message)]
        if kind == "multipart/alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
            bodies = ("\n\n".join(_body_texts(child)) for child in children)
            yield next((body for body in bodies if body.strip()), "")
        else:
            for child in children:
                yield from _body_texts(child)
    elif kind in ("text/plain", "text/html") or kind.startswith("multipart/"):  # The last has lost its boundary.
        encoding = webencodings.lookup(part.get_content_charset("")) or webencodings.UTF8
        text, _ = webencodings.decode(part.get_payload(decode=True) or b"", encoding)
        yield html_to_text(text) if kind == "text/html" else text
