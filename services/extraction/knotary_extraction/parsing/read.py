"""From the bytes of one document to it and its attachments, each with what the rules find in it."""

import hashlib
from collections.abc import Callable

import webencodings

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
from knotary_extraction.formats.charsets import mail_text
from knotary_extraction.formats.files import Raw, format_of
from knotary_extraction.formats.html_text import html_encoding, html_to_text
from knotary_extraction.formats.invitations import read_invitations, written_out
from knotary_extraction.formats.mail import MAX_DEPTH, TOO_DEEP, Attachment, Mail, parse_mail
from knotary_extraction.rules.recognise import recognise

_BY_MEDIA_TYPE = {
    "message/rfc822": "eml",
    "message/global": "eml",
    "text/plain": "text",
    "text/markdown": "markdown",
    "text/html": "html",
    "text/calendar": "ics",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
}


def read(raw: Raw) -> Outcome:
    outcome = Outcome()
    try:
        check_size(len(raw.content))
        if raw.format in (None, "eml", "mbox"):
            _add_mail(outcome, parse_mail(raw.content), depth=0)
        else:
            outcome.documents.append(_file(raw, _strict_text))
    except UnreadableError as problem:
        advice = "" if raw.format else ". If it is a document, give it its extension, or its source a `format`"
        return Outcome(problems=[f"{problem}{advice}"])
    for document in outcome.documents:
        document.found = recognise(document)
    return outcome


def _add_mail(outcome: Outcome, mail: Mail, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    outcome.documents.append(mail.document)
    for attachment in mail.attachments:
        first = len(outcome.documents)
        try:
            _add_attachment(outcome, attachment, depth)
        except UnreadableError as problem:
            outcome.problems.append(f"its attachment {attachment.name or attachment.media_type}: {problem}")
        for attached in outcome.documents[first : first + 1]:
            attached.attached_to = mail.document.id
            if attached.format != "eml":
                attached.date = mail.document.date


def _add_attachment(outcome: Outcome, attachment: Attachment, depth: int) -> None:
    """Reads an attachment, or passes over one that is no document.

    The name counts before the media type, which mail programs often leave as application/octet-stream.
    """
    name, media_type, encoding, content = attachment
    chosen = format_of(name or "") or _BY_MEDIA_TYPE.get(media_type)
    if chosen == "eml" or not isinstance(content, bytes):
        _add_mail(outcome, parse_mail(content), depth + 1)
    elif chosen in (None, "mbox") or not content.strip():
        outcome.passed_over += 1
    else:
        outcome.documents.append(_file(Raw(name or "", chosen, encoding, content), mail_text))


def _file(raw: Raw, decode: Callable[[bytes, str], str]) -> Document:
    assert raw.format
    found: list[Mention] = []
    if raw.format == "pdf":
        from knotary_extraction.formats.pdf import pdf_text  # This and the next are slow to import.

        text = pdf_text(raw.content)
    elif raw.format == "docx":
        from knotary_extraction.formats.word import word_text

        text = word_text(raw.content)
    elif raw.format == "html":
        text = html_to_text(_decoded(raw._replace(encoding=html_encoding(raw.content, raw.encoding)), decode))
    elif raw.format == "ics":
        text, found = written_out(read_invitations(_decoded(raw, decode)))
    else:
        text = _decoded(raw, decode)
    identity, text = f"sha256:{hashlib.sha256(raw.content).hexdigest()}", storable(text)
    return Document(identity, hash_of(raw.format, text), raw.format, clean(raw.name) or None, text, found=found)


def _strict_text(content: bytes, encoding: str) -> str:
    try:
        return str(webencodings.decode(content, encoding, "strict")[0])
    except UnicodeDecodeError:
        raise UnreadableError(f"it is not {encoding} text. Name its `encoding` on the source") from None


def _decoded(raw: Raw, decode: Callable[[bytes, str], str]) -> str:
    text = decode(raw.content, raw.encoding)
    if "\0" in text:
        raise UnreadableError("it holds NUL bytes, so it is not text")
    return text
