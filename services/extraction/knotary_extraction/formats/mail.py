"""One message, parsed."""

import email
import email.utils
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from typing import Any, NamedTuple

from knotary_extraction.document import Document, UnreadableError, clean, hash_of
from knotary_extraction.formats.charsets import mail_text
from knotary_extraction.formats.headers import Headers, decoded, with_broken_lines_named
from knotary_extraction.formats.html_text import html_to_text
from knotary_extraction.formats.invitations import Invitation, read_invitations, written_out
from knotary_extraction.formats.senders import senders

MAX_DEPTH = 50
TOO_DEEP = f"its parts nest more than {MAX_DEPTH} deep"
# Python takes quadratic time over the parameters of one header.
_MAX_PARAMETERS = 20_000
_BODIES = ("text/plain", "text/html", "text/enriched")


class Attachment(NamedTuple):
    name: str | None
    media_type: str
    encoding: str
    content: bytes | Message


@dataclass
class Mail:
    document: Document
    attachments: list[Attachment]


@dataclass
class _Extras:
    invitations: list[Invitation] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


class _Part(Message):
    _depth = 0

    def attach(self, payload: Any) -> None:
        """Adds a part, unless parts nest too deeply.

        The parser attaches a part before it reads it, so this stops it in time.
        """
        payload._depth = self._depth + 1
        if payload._depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        super().attach(payload)

    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True) -> Any:
        """A parameter of a header, or `failobj` if it is broken.

        Python raises on some broken RFC 2231 parameters, and on others when it later decodes them.
        """
        if len(str(self.get(header, ""))) > _MAX_PARAMETERS:
            return failobj
        try:
            found = super().get_param(param, failobj, header, unquote)
            return email.utils.collapse_rfc2231_value(found) if isinstance(found, tuple) else found
        except (TypeError, ValueError):
            return failobj


def parse_mail(content: bytes | Message) -> Mail:
    message = content if isinstance(content, Message) else _message(content)
    headers = Headers(message)
    if not headers.has_any("from", "to", "subject", "message-id", "date"):
        raise UnreadableError("it has no From, To, Subject, Date or Message-ID header, so it is not mail")
    extras = _Extras()
    body = clean("\n\n".join(_body_texts(message, extras, root=True)).replace("\r\n", "\n"))
    text, found = written_out(extras.invitations, body)
    subject, date = headers.text("subject"), headers.date()
    people = [("from", sender) for sender in senders(headers)]
    people += [(name, mailbox) for name in ("to", "cc", "bcc") for mailbox in headers.mailboxes(name)]
    parent = next(iter(headers.message_ids("in-reply-to") or headers.message_ids("references")[-1:]), None)
    version = hash_of(subject, date, text, parent, people, found, [one.name for one in extras.attachments])
    identity = next(iter(headers.message_ids("message-id")), f"sha256:{version}")
    document = Document(identity, version, "eml", subject or None, text, date, parent, people=people, found=found)
    return Mail(document, extras.attachments)


def _message(content: bytes) -> Message:
    # The old policy leaves headers alone. The default one raises on some that real mail has.
    return email.message_from_bytes(with_broken_lines_named(content.removeprefix(b"\xef\xbb\xbf").lstrip()), _Part)


def _body_texts(part: Message, extras: _Extras, *, root: bool = False) -> Iterator[str]:
    kind, payload = part.get_content_type(), part.get_payload()
    children = [child for child in payload if isinstance(child, Message)] if isinstance(payload, list) else []
    name = decoded(str(part.get_filename(""))) or None
    if kind in ("message/rfc822", "message/global") and children:
        # Some programs encode an attached message, against the standard. The parser then sees it as one body.
        encoded = str(part.get("content-transfer-encoding", "")).strip().lower() == "base64" and not children[0].keys()
        if encoded:
            children[0]["content-transfer-encoding"] = "base64"
        extras.attachments.append(Attachment(name, kind, "utf-8", _bytes(children[0]) if encoded else children[0]))
    elif kind == "multipart/alternative" and children:
        children.sort(key=lambda child: child.get_content_type() != "text/plain")
        bodies = ["\n\n".join(_body_texts(child, extras)) for child in children]
        yield next((body for body in bodies if body.strip()), "")
    elif kind.startswith("multipart/") and children:
        for child in children:
            yield from _body_texts(child, extras)
    else:
        yield from _leaf_text(part, name, extras, inline=root or not name)


def _leaf_text(part: Message, name: str | None, extras: _Extras, *, inline: bool) -> Iterator[str]:
    kind = part.get_content_type()
    encoding = part.get_content_charset("")
    if kind in ("text/calendar", "application/ics") or (name or "").lower().endswith(".ics"):
        try:
            extras.invitations += read_invitations(mail_text(_bytes(part), encoding))
        except UnreadableError:  # As an attachment it is set aside, and the mail stays.
            extras.attachments.append(Attachment(name, "text/calendar", encoding, _bytes(part)))
    # A multipart without parts has lost its boundary.
    elif (kind in _BODIES or kind.startswith("multipart/")) and inline and not _attached(part):
        text = mail_text(_bytes(part), encoding)
        yield html_to_text(text) if kind == "text/html" else text
    else:
        extras.attachments.append(Attachment(name, kind, encoding, _bytes(part)))


def _attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment"


def _bytes(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""
