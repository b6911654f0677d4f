"""One message, parsed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from typing import NamedTuple

from knotary.tables.places import Place
from knotary_extraction.document import Document, UnreadableError, clean, hash_of
from knotary_extraction.formats.charsets import mail_text, without_wide_characters
from knotary_extraction.formats.content import first_title
from knotary_extraction.formats.display_names import with_display_names
from knotary_extraction.formats.headers import Headers, decoded
from knotary_extraction.formats.html_text import read_html
from knotary_extraction.formats.invitation_places import invitation_pieces
from knotary_extraction.formats.invitations import Invitation, read_invitations, written_out
from knotary_extraction.formats.mail_places import Written, header_places, written
from knotary_extraction.formats.mime import (
    body_size,
    lacks_its_end,
    parse_message,
    part_bytes,
    plain_text,
    transfer_encoding,
)
from knotary_extraction.formats.places import Piece, places_of, without_markup
from knotary_extraction.formats.senders import senders

_BODIES = ("text/plain", "text/html", "text/enriched")


class Attachment(NamedTuple):
    name: str | None
    media_type: str
    encoding: str
    content: bytes | Message
    where: Written


class _Body(NamedTuple):
    text: str
    part: Message


@dataclass
class Mail:
    document: Document
    attachments: list[Attachment]


@dataclass
class _Extras:
    # Each calendar's invitations, with its part.
    calendars: list[tuple[list[Invitation], Message]] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    # How many HTML parts say something else than a plain version of them could.
    needing_html: int = 0


def parse_mail(content: bytes | Message) -> Mail:
    content = content if isinstance(content, Message) else without_wide_characters(content)
    message = content if isinstance(content, Message) else parse_message(content)
    headers = Headers(message)
    if not headers.has_any("from", "to", "subject", "message-id", "date"):
        raise UnreadableError("it has no From, To, Subject, Date or Message-ID header, so it is not mail")
    extras = _Extras()
    bodies = list(_bodies(message, extras, root=True))
    body = clean("\n\n".join(one.text for one in bodies).replace("\r\n", "\n"))
    text, found = written_out((one for invitations, _ in extras.calendars for one in invitations), body)
    subject, date = headers.text("subject"), headers.date()
    people = [("from", sender) for sender in senders(headers)]
    people += [(name, mailbox) for name in ("to", "cc", "bcc") for mailbox in headers.mailboxes(name)]
    people = with_display_names(headers, people)
    parent = next(iter(headers.message_ids("in-reply-to") or headers.message_ids("references")[-1:]), None)
    attached = [one.name for one in extras.attachments]
    version = hash_of(subject, date, text, parent, people, found, attached)
    if not (identity := next(iter(headers.message_ids("message-id")), None)):
        # Only the sender's copy has the Bcc. With that in the key, a view's reader could test a guess at it.
        seen = [one for one in people if one[0] != "bcc"]
        identity = f"sha256:{hash_of(subject, date, text, parent, seen, found, attached)}"
    document = Document(identity, version, "eml", subject or None, text, date, parent, people=people, found=found)
    size = body_size(content) if isinstance(content, bytes) else len(text)
    document.title, document.extent = first_title(subject), size or 0
    document.unfinished = size is None or lacks_its_end(message)
    document.places = header_places(document, written(message)) + _text_places(text, body, bodies, extras, message)
    return Mail(document, extras.attachments)


def _text_places(text: str, body: str, bodies: list[_Body], extras: _Extras, message: Message) -> list[Place]:
    """The places of a mail's text: first what was written out for its invitations, and then its `body`."""
    start = len(text) - len(body)
    calendars = [(invitations, _lines(part)) for invitations, part in extras.calendars]
    places = places_of(text[:start], invitation_pieces(calendars), written(message).start)
    pieces = (
        piece
        for _, part in bodies
        for piece in (without_markup(_lines(part)) if part.get_content_type() == "text/html" else _lines(part))
    )
    whole = written(bodies[0].part).content if len(bodies) == 1 else written(message).start
    in_body = places_of(body, pieces, whole)
    return places + ([one._replace(start=start + one.start) for one in in_body] if start else in_body)


def _lines(part: Message) -> Iterator[Piece]:
    charset = part.get_content_charset("")
    return written(part).pieces(mail_text(part_bytes(part), charset), charset)


def _bodies(part: Message, extras: _Extras, *, root: bool = False) -> Iterator[_Body]:
    kind, payload = part.get_content_type(), part.get_payload()
    children = [child for child in payload if isinstance(child, Message)] if isinstance(payload, list) else []
    name = decoded(str(part.get_filename(""))) or None
    if kind in ("message/rfc822", "message/global") and children:
        # Some programs encode an attached message, against the standard. The parser then sees it as one body.
        encoded = transfer_encoding(part) == "base64" and not children[0].keys()
        if encoded:
            children[0]["content-transfer-encoding"] = "base64"
        content = part_bytes(children[0]) if encoded else children[0]
        extras.attachments.append(Attachment(name, kind, "utf-8", content, written(part)))
    elif kind == "multipart/alternative" and children:
        yield from _best_alternative(children, extras)
    elif kind.startswith("multipart/") and children:
        for child in children:
            yield from _bodies(child, extras)
    else:
        yield from _leaf_body(part, name, extras, inline=root or not name)


def _best_alternative(parts: list[Message], extras: _Extras) -> list[_Body]:
    """The plain version of a body, unless it is blank or would mislead."""
    needed, others = list[list[_Body]](), list[list[_Body]]()
    for part in sorted(parts, key=lambda part: part.get_content_type() != "text/plain"):
        before = extras.needing_html
        body = list(_bodies(part, extras))
        if any(one.text.strip() for one in body):
            (needed if extras.needing_html > before else others).append(body)
    return next(iter(needed + others), [])


def _leaf_body(part: Message, name: str | None, extras: _Extras, *, inline: bool) -> Iterator[_Body]:
    kind = part.get_content_type()
    encoding = part.get_content_charset("")
    if kind in ("text/calendar", "application/ics") or (name or "").lower().endswith(".ics"):
        try:
            extras.calendars.append((read_invitations(mail_text(part_bytes(part), encoding)), part))
        except UnreadableError:  # As an attachment it is set aside, and the mail stays.
            extras.attachments.append(Attachment(name, "text/calendar", encoding, part_bytes(part), written(part)))
    # A multipart without parts has lost its boundary.
    elif (kind in _BODIES or kind.startswith("multipart/")) and inline and not _attached(part):
        if kind == "text/html":
            page = read_html(mail_text(part_bytes(part), encoding))
            extras.needing_html += page.needs_html
        yield _Body(page.text if kind == "text/html" else plain_text(part), part)
    else:
        extras.attachments.append(Attachment(name, kind, encoding, part_bytes(part), written(part)))


def _attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment"
