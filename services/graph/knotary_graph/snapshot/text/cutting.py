"""Cuts a document's text into passages, and tells what a mail says itself from what it quotes or ends with."""

import re
from collections.abc import Iterator
from enum import IntEnum

# A stretch of up to so many characters stays whole. A longer one is cut into parts of the second length at most.
WHOLE_CHARACTERS, _PART_CHARACTERS = 1000, 800


class Kind(IntEnum):
    OWN = 0
    # The last paragraph of a mail that has no signature. Only other mails can tell whether it is a footer.
    CLOSING = 1
    FOOTER = 2
    QUOTED = 3
    # Those of a message that is quoted or forwarded.
    HEADERS = 4


Cut = tuple[int, int, Kind]

_MARK = re.compile(
    r"""\n[ \t]*(?:
      (?P<quote>(?:(?:On|Am|Le|El|Op)\ .{0,200}(?:\n[^>\n]{0,100})?:\s{1,4})?>.*(?:\n[ \t]*>.*)*)
    | (?P<headers>\*?(?:From|To|Von|De|Van)\ ?:.*(?:\n.*){0,12}?
        \n[ \t]*\*?(?:Subject|Betreff|Objet|Asunto|Onderwerp)\ ?:.*
        | -{2,}\ ?(?:Original\ Message|Forwarded|Ursprüngliche|Message\ d'origine|Mensaje\ original).*(?:\n.*--\ ?$)?)
    | (?P<footer>(?:--|_{10,}|\*{10,}
        | (?i:(?:(?:kind|best|warm)\ )?regards|(?:many\ )?thanks|cheers|(?:yours\ )?sincerely)[,.!]?)\ ?(?=\n)
        | (?i:this\ (?:e-?mail|message|communication)\b[^.]{0,120}(?:confidential|intended|privileged)))
    )""",
    re.VERBOSE | re.MULTILINE,
)
# Where a long stretch is cut, best first.
_BREAKS = ("\n\n", ". ", ".\n", "\u3002", "\n", " ")
_GREETING_CHARACTERS = 24


def cut(text: str, *, is_mail: bool) -> list[Cut]:
    """The start, end and kind of each passage, in order. Together they hold every word, and there is at least one."""
    stretches = _stretches(text) if is_mail else [(0, len(text), Kind.OWN)]
    cuts = [(*span, kind) for start, end, kind in stretches for span in _spans(text, start, end)]
    # A mail that only forwards another still has its subject, which goes with a passage of its own words.
    return cuts if any(kind == Kind.OWN for _, _, kind in cuts) else [(0, 0, Kind.OWN), *cuts]


def _stretches(text: str) -> Iterator[Cut]:
    at, kind = 0, Kind.OWN
    for mark in _MARK.finditer(f"\n{text}"):
        yield from _with_closing(text, at, mark.start(), kind, ends=mark.lastgroup != "footer")
        at = mark.start()
        if mark.lastgroup == "quote":
            yield at, (at := mark.end() - 1), Kind.QUOTED
        elif mark.lastgroup == "headers":
            yield at, (at := mark.end() - 1), Kind.HEADERS
            kind = Kind.QUOTED
        elif kind == Kind.OWN and at:
            kind = Kind.FOOTER
    yield from _with_closing(text, at, len(text), kind, ends=True)


def _with_closing(text: str, start: int, end: int, kind: Kind, *, ends: bool) -> Iterator[Cut]:
    """A stretch, with its last paragraph apart if that may be a footer."""
    if ends and (last := text[start:end].rstrip().rfind("\n\n")) > 0:
        head = text[start : start + last].strip()
        if len(head) > _GREETING_CHARACTERS or head.endswith((".", "?")):
            yield start, start + last, kind
            start, kind = start + last, max(kind, Kind.CLOSING)
    yield start, end, kind


def _spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cuts a stretch into parts of about equal length, without the space around them."""
    while start < end:
        stop = end
        if end - start > WHOLE_CHARACTERS:
            even = (end - start) // -((start - end) // _PART_CHARACTERS)
            first, last = start + even // 2, start + min(_PART_CHARACTERS, even * 5 // 4)
            stop = next((at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, first, last)) >= 0), last)
        part = text[start:stop]
        if part.strip("> \t\r\n"):
            yield stop - len(part.lstrip()), start + len(part.rstrip())
        start = stop
