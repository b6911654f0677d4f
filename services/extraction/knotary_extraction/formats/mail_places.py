"""Where a message's headers and parts are written. Python's parser keeps their text as it is, but not its lines."""

import binascii
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from itertools import accumulate

from knotary.tables.places import Place
from knotary_extraction.document import Document, one_line
from knotary_extraction.formats.charsets import header_text, mail_text
from knotary_extraction.formats.headers import decoded
from knotary_extraction.formats.places import WHOLE_FILE, Piece, Spot, lines_of, on_line, places_of, split_lines

_UNENCODED = ("", "7bit", "8bit", "binary")
# Beyond its own header, a name or an address may be from one of these.
_NAMING = re.compile(r"from|to|b?cc|sender|reply-to|x-(from|to|b?cc|original-from|original-sender)")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_ESCAPE = re.compile(r"=(?:[0-9A-Fa-f]{2}|\s*$)")


@dataclass
class _Header:
    name: str
    line: int
    value: str
    # Where the last search ended. Recipients are asked for in order, so that a long list is read only once.
    _searched: int = 0

    def find(self, words: str) -> Spot | None:
        text, starts = self._folded
        at = text.find(wanted := words.casefold(), self._searched)
        if at < 0 and (at := text.find(wanted)) < 0:
            return None
        self._searched, first = at, bisect_right(starts, at) - 1
        return self.pieces[first][1]

    @cached_property
    def pieces(self) -> list[Piece]:
        return [
            (decoded(header_text(line)), Spot(number, line_is="encoded") if "=?" in line else on_line(number))
            for number, line in enumerate(split_lines(self.value), self.line)
        ]

    @cached_property
    def _folded(self) -> tuple[str, list[int]]:
        lines = [f"{words.casefold()} " for words, _ in self.pieces]
        return "".join(lines), [0, *accumulate(map(len, lines))]


@dataclass
class Written:
    """Where one part is. A part that was not parsed from lines, as those of an Outlook file, is just in its file."""

    start: Spot = WHOLE_FILE
    headers: list[_Header] = field(default_factory=list)
    # The first line of its content, and that content before any decoding.
    body_line: int = 0
    body: str = ""
    transfer_encoding: str = "base64"
    # What to cite for encoded content. For a whole message that is its body, whose lines are no header's.
    content: Spot = WHOLE_FILE

    @property
    def is_verbatim(self) -> bool:
        return self.transfer_encoding in _UNENCODED

    def pieces(self, text: str, charset: str) -> Iterator[Piece]:
        """The lines of the part's content, which is `text` once it is decoded."""
        if self.is_verbatim:
            yield from lines_of(text, self.body_line)
        elif self.transfer_encoding == "quoted-printable":
            for number, line in enumerate(split_lines(self.body), self.body_line):
                words = mail_text(binascii.a2b_qp(line.encode(errors="surrogateescape")), charset).strip("\ufffd")
                yield words, Spot(number, 0, "", "encoded") if "=" in line and _ESCAPE.search(line) else on_line(number)
        else:
            yield from ((line, self.content) for line in split_lines(text))


def written(part: Message) -> Written:
    return getattr(part, "written", None) or Written()


def note_lines(message: Message, text: str, first_line: int) -> None:
    """Notes on each part of a message where it is, by finding its headers and content in the text, in their order."""
    at, line = 0, first_line
    # A carriage return ends a line only with no line feed after it.
    ends = _LONE_RETURN.sub("\n", text) if "\r" in text else text

    def pass_over(words: str) -> int:
        """Moves past the next such words, and gives the line that they start on."""
        nonlocal at, line
        start = max(at, text.find(words, at))
        starts_on, at = line + ends.count("\n", at, start), start + len(words)
        line = starts_on + ends.count("\n", start, at)
        return starts_on

    for part in message.walk():
        where = Written(transfer_encoding=str(part.get("content-transfer-encoding", "")).strip().lower())
        for name, value in part.raw_items():
            starts_on = pass_over(f"{name}:")
            # Newer releases of Python leave out a first line that is empty.
            where.headers.append(_Header(name.lower(), pass_over(value) if value else starts_on, value))
        if isinstance(body := vars(part)["_payload"], str):
            where.body, where.body_line = body, pass_over(body)
        pass_over(part.preamble or "")
        where.start = Spot(where.headers[0].line if where.headers else where.body_line or line, line_is="part")
        is_whole = any(header.name in ("from", "subject", "message-id") for header in where.headers)
        where.content = Spot(where.body_line, line_is="part") if is_whole and where.body_line else where.start
        vars(part)["written"] = where


def header_places(document: Document, where: Written) -> list[Place]:
    """The places of a mail as a whole, and of all that its headers say."""
    by_name: dict[str, list[_Header]] = {}
    for header in where.headers:
        by_name.setdefault(header.name, []).append(header)
    naming = [header for header in where.headers if _NAMING.fullmatch(header.name)]

    def place(name: str, words: str, own: Sequence[_Header], others: Sequence[_Header] = ()) -> list[Place]:
        found = next(filter(None, (header.find(words) for header in (*own, *others))), None)
        spot = found or (Spot(own[0].line, line_is="header") if own else None)
        return [Place(name, 0, *spot)] if spot else []

    places = [Place("", 0, *where.start), *place("id", document.id, by_name.get("message-id", []))]
    places += [Place("date", 0, header.line) for header in by_name.get("date", [])[:1]]
    for subject in by_name.get("subject", [])[:1]:
        name = places_of(document.name or "", subject.pieces, Spot(subject.line, line_is="header"), "name")
        places += [*name, *(one._replace(property="title") for one in name[:1])]
    if document.parent:
        places += place("parent", document.parent, [*by_name.get("in-reply-to", []), *by_name.get("references", [])])
    for header_name, words in dict.fromkeys((name, one) for name, person in document.people for one in person if one):
        places += place(f"{header_name} {words}", one_line(words), by_name.get(header_name, []), naming)
    return places


def within_part(places: Sequence[Place], where: Written, *, verbatim: bool) -> list[Place]:
    """The places of an attached file, as they are in the mail. If it is encoded or packed, only its pages are left."""
    return [
        one._replace(line=where.body_line + one.line - 1)
        if verbatim and one.line_is != "file"
        else one._replace(line=where.start.line, line_is=where.start.line_is)
        for one in places
    ]
