"""From the bytes of one document to it and its attachments, each with what the rules find in it."""

import io
from dataclasses import dataclass, field
from email.message import Message

import webencodings

from knotary.formats.unpacking import compression_of
from knotary.formats.unread import why_unreadable
from knotary_extraction.document import (
    Document,
    Mention,
    Outcome,
    UnreadableError,
    check_size,
    clean,
    hash_of,
    storable,
)
from knotary_extraction.formats.archives import Allowance
from knotary_extraction.formats.charsets import mail_text
from knotary_extraction.formats.files import Raw, documents_in, format_of
from knotary_extraction.formats.invitation_places import invitation_pieces
from knotary_extraction.formats.invitations import read_invitations, written_out
from knotary_extraction.formats.mail import Attachment, Mail, parse_mail
from knotary_extraction.formats.mail_places import within_part
from knotary_extraction.formats.mime import MAX_DEPTH, TOO_DEEP
from knotary_extraction.formats.places import lines_of, places_of, title_places
from knotary_extraction.formats.readers import Decode, content_places, read_content, text_of
from knotary_extraction.formats.unread import content_id, set_aside, unread_document
from knotary_extraction.rules.recognise import recognise

NOT_A_FORMAT = "its format is not one that is read"
_MAIL = ("eml", "mbox", "msg")
_MAX_ATTACHED_CHARACTERS = 256_000_000
_OFFICE = "application/vnd.openxmlformats-officedocument"
_BY_MEDIA_TYPE = {
    **dict.fromkeys(["message/rfc822", "message/global"], "eml"),
    **dict.fromkeys(["text/csv", "text/tab-separated-values"], "csv"),
    **dict.fromkeys([f"{_OFFICE}.spreadsheetml.sheet", "application/vnd.ms-excel"], "xlsx"),
    "application/vnd.ms-outlook": "msg",
    "text/plain": "text",
    "text/markdown": "markdown",
    "text/html": "html",
    "text/calendar": "ics",
    "application/pdf": "pdf",
    f"{_OFFICE}.wordprocessingml.document": "docx",
    f"{_OFFICE}.presentationml.presentation": "pptx",
    "application/vnd.oasis.opendocument.text": "odt",
}


def read(raw: Raw) -> Outcome:
    reader = _MailReader(Allowance(len(raw.content)))
    try:
        if reason := raw.problem or (not raw.format and why_unreadable(raw.name)):
            return set_aside(raw, reason)
        check_size(len(raw.content))
        if raw.format in (None, *_MAIL):
            reader.add(_mail(raw), depth=0)
        else:
            reader.outcome.documents.append(_file(raw, _strict_text))
    except UnreadableError as problem:
        advice = "" if raw.format else ". If it is a document, give it its extension, or its source a `format`"
        return set_aside(raw, f"{problem}{advice}")
    for document in reader.outcome.documents:
        document.found = recognise(document)
    return reader.outcome


@dataclass
class _MailReader:
    allowance: Allowance
    outcome: Outcome = field(default_factory=Outcome)
    characters: int = 0

    def add(self, mail: Mail, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        self.outcome.documents.append(mail.document)
        for attachment in mail.attachments:
            for attached in self._attached(attachment):
                first = len(self.outcome.documents)
                self._add_attached(attached, attachment.media_type, depth)
                if isinstance(attached, Raw):
                    verbatim = attachment.where.is_verbatim and attached.content == attachment.content
                    for document in self.outcome.documents[first:]:
                        document.places = within_part(document.places, attachment.where, verbatim=verbatim)
                for document in self.outcome.documents[first : first + 1]:
                    document.attached_to = mail.document.id
                    if document.format != "eml":
                        document.date = mail.document.date
                        document.places += [one for one in mail.document.places if one.property == "date"]

    def _attached(self, attachment: Attachment) -> list[Raw | Message]:
        """What an attachment holds: itself, or the files of an archive.

        The name counts before the media type, which mail programs often leave as application/octet-stream.
        """
        name, media_type, encoding, content, _ = attachment
        if isinstance(content, Message):
            return [content]
        if not content.strip():
            self.outcome.passed_over += 1
            return []
        name = name or ""
        by_name = compression_of(name) or format_of(name, content) or why_unreadable(name)
        chosen = None if by_name else _BY_MEDIA_TYPE.get(media_type)
        return list(documents_in(name, io.BytesIO(content), chosen, encoding, None, self.allowance))

    def _add_attached(self, attached: Raw | Message, media_type: str, depth: int) -> None:
        raw = attached if isinstance(attached, Raw) else Raw("", "eml", "", b"")
        if not (raw.format or raw.problem):
            # Nobody can correct it, so it is not among the rejects.
            reason = why_unreadable(raw.name) or NOT_A_FORMAT
            self.outcome.documents.append(unread_document(raw, reason))
            self.outcome.passed_over += 1
            return
        try:
            if raw.problem:
                raise UnreadableError(raw.problem)
            if self.characters > _MAX_ATTACHED_CHARACTERS:
                raise UnreadableError(f"the attachments before it have over {_MAX_ATTACHED_CHARACTERS:,} characters")
            if raw.format in _MAIL:
                self.add(parse_mail(attached) if isinstance(attached, Message) else _mail(raw), depth + 1)
            else:
                self.outcome.documents.append(document := _file(raw, mail_text))
                self.characters += len(document.text)
        except UnreadableError as problem:
            if raw.content:
                self.outcome.documents.append(unread_document(raw, str(problem)))
            self.outcome.problems.append(f"its attachment {raw.name or media_type}: {problem}")


def is_outlook(raw: Raw) -> bool:
    # Some programs write plain mail, and call it .msg.
    return raw.format == "msg" and raw.content.startswith(b"\xd0\xcf\x11\xe0")


def _mail(raw: Raw) -> Mail:
    if is_outlook(raw):
        from knotary_extraction.formats.outlook import outlook_message  # Slow to import.

        return parse_mail(outlook_message(raw.content))
    return parse_mail(raw.content)


def _file(raw: Raw, decode: Decode) -> Document:
    assert raw.format
    found: list[Mention] = []
    if raw.format == "ics":
        invitations = read_invitations(calendar := text_of(raw, decode))
        text, found = written_out(invitations)
        text, title = storable(text), next((one.name for one in found if one.entity == "Event"), None)
        places = places_of(text, invitation_pieces([(invitations, lines_of(calendar))]))
        places += title_places(title, text, places, [])
    else:
        content = read_content(raw, decode)
        text, title, places = content.text, content.title, content_places(raw, decode, content)
    version, name = hash_of(raw.format, text), clean(raw.name) or None
    document = Document(
        content_id(raw.content), version, raw.format, name, text, found=found, title=title, extent=len(text)
    )
    document.places += places
    return document


def _strict_text(content: bytes, encoding: str) -> str:
    try:
        return str(webencodings.decode(content, encoding, "strict")[0])
    except UnicodeDecodeError:
        raise UnreadableError(f"it is not {encoding} text. Name its `encoding` on the source") from None
