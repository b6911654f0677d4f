"""A document that cannot be read is still a node, with its name and the reason."""

import hashlib

from knotary_extraction.document import Document, Outcome, clean, hash_of
from knotary_extraction.formats.files import Raw


def content_id(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def unread_document(raw: Raw, reason: str) -> Document:
    # Format `eml` is for mail that has headers to go by.
    known = raw.format if raw.format not in (None, "eml", "mbox", "msg") else "other"
    return Document(content_id(raw.content), hash_of(known, ""), str(known), clean(raw.name) or None, "", unread=reason)


def set_aside(raw: Raw, reason: str) -> Outcome:
    return Outcome([unread_document(raw, reason)], [reason])
