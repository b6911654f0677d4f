"""What reading gives, and what the rules find in it."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from knotary.tables.places import Place

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_TEXT_CHARACTERS = 16_000_000
# Mail repeats its names and addresses, so what is made of this many short texts is kept.
REMEMBERED = 50_000
_as_json = json.JSONEncoder(default=str).encode


class UnreadableError(Exception):
    """A document that cannot be read. Its message ends the sentence "... was set aside: "."""


class Mailbox(NamedTuple):
    # None for a sender who is known only by name.
    address: str | None
    name: str | None


class Mention(NamedTuple):
    start: int
    end: int
    rule: str
    # None where several nodes share the name.
    entity: str | None
    key: Sequence[str]
    property: str = "text"
    # Whether it is a keyword, which makes the document ABOUT a term.
    about: bool = False
    # What it says of an extracted node.
    name: str | None = None
    email: str | None = None
    domain: str | None = None
    role: str | None = None
    phone: str | None = None
    kind: str | None = None
    date: datetime | None = None
    # Of the mentions of an event, those of the highest revision, and then standing, describe it.
    revision: int = 0
    standing: int = 0
    # A short name that it defines for all documents.
    short: str | None = None


@dataclass
class Document:
    id: str
    # Equal for copies that say the same, whatever servers added to their headers.
    version: str
    format: str
    name: str | None
    text: str
    date: datetime | None = None
    parent: str | None = None
    attached_to: str | None = None
    people: list[tuple[str, Mailbox]] = field(default_factory=list)
    found: list[Mention] = field(default_factory=list)
    title: str | None = None
    # Why it has no text, if it could not be read.
    unread: str | None = None
    # These choose between copies: whether it plainly lacks its end, and the size of its body.
    unfinished: bool = False
    extent: int = 0
    # Where it and its words are in the file.
    places: list[Place] = field(default_factory=lambda: [Place("", 0, 1, line_is="file")])


@dataclass
class Outcome:
    """What came of reading one file or message. The first document is it, and the others were attached."""

    documents: list[Document] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # Attachments that are empty or in no format that is read, such as pictures.
    passed_over: int = 0


def hash_of(*parts: object) -> str:
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()


def event_id(*identity: object) -> str:
    return f"event:{hash_of(*identity)[:24]}"


def storable(text: str) -> str:
    check_length(len(text))
    text = text.replace("\0", "")
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def clean(text: str) -> str:
    return storable(text).strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise UnreadableError(f"its text is longer than {MAX_TEXT_CHARACTERS:,} characters")


def check_size(size_bytes: int, what: str = "it is") -> None:
    if size_bytes > MAX_DOCUMENT_BYTES:
        raise UnreadableError(f"{what} larger than {MAX_DOCUMENT_BYTES // 2**20} MiB")
