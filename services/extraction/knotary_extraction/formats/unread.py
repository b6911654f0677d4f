"""A document that cannot be read is still a node, with its name and the reason."""

import hashlib
from pathlib import PurePosixPath

from knotary_extraction.document import Document, Outcome, clean, hash_of
from knotary_extraction.formats.files import Raw

_REASONS = {
    "it is a picture. Run OCR on it, and save it as a PDF": ".bmp .gif .heic .jpeg .jpg .png .tif .tiff .webp",
    "it is a recording": ".avi .m4a .mov .mp3 .mp4 .mpeg .mpg .wav .wmv",
    "it is in Word's old format. Save it as .docx": ".doc .dot",
    "it is in PowerPoint's old format. Save it as .pptx": ".pps .ppt",
    "it is an Outlook folder. Export its mail as .eml, .msg or mbox": ".ost .pst",
    "it is encrypted or signed in a way that hides its text": ".gpg .p7m .pgp .rpmsg",
}
_BY_EXTENSION = {extension: reason for reason, extensions in _REASONS.items() for extension in extensions.split()}


def why_unreadable(name: str) -> str | None:
    """The reason, for a file whose name shows a format that is not read."""
    return _BY_EXTENSION.get(PurePosixPath(name).suffix.lower())


def content_id(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def unread_document(raw: Raw, reason: str) -> Document:
    # Format `eml` is for mail that has headers to go by.
    known = raw.format if raw.format not in (None, "eml", "mbox", "msg") else "other"
    return Document(content_id(raw.content), hash_of(known, ""), str(known), clean(raw.name) or None, "", unread=reason)


def set_aside(raw: Raw, reason: str) -> Outcome:
    return Outcome([unread_document(raw, reason)], [reason])
