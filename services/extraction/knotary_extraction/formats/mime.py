"""A message as a tree of parts, and the content of each."""

import codecs
import email
import email.errors
import email.policy
from email.message import Message
from functools import lru_cache
from typing import Any

from knotary_extraction.document import UnreadableError
from knotary_extraction.formats.charsets import base64_bytes, header_text, mail_text
from knotary_extraction.formats.headers import HEADERS_END, with_broken_lines_named
from knotary_extraction.formats.mail_places import note_lines

MAX_DEPTH = 50
TOO_DEEP = f"its parts nest more than {MAX_DEPTH} deep"
# Python takes quadratic time over the parameters of one header.
_MAX_PARAMETERS = 20_000
_UNFINISHED = (email.errors.CloseBoundaryNotFoundDefect, email.errors.StartBoundaryNotFoundDefect)


class _Policy(email.policy.Compat32):
    """Leaves headers alone. The default policy raises on some that real mail has."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        # A boundary must stay as the body has it.
        return value if "boundary" in value.lower() else header_text(value)


_POLICY = _Policy()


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
        """A parameter of a header, or `failobj` if it is broken."""
        value = self.get(header)
        found = None if value is None or len(value) > _MAX_PARAMETERS else _parameter(value, param, unquote)
        return failobj if found is None else found


@lru_cache(maxsize=256)
def _parameter(value: str, name: str, unquote: bool) -> str | None:
    """A parameter in a header's value. Python raises on some broken RFC 2231 parameters."""
    holder = Message(_POLICY)
    holder["content-type"] = value
    try:
        found = holder.get_param(name, unquote=unquote)
        return mail_text(found[2].encode("latin-1"), found[0] or "") if isinstance(found, tuple) else found
    except (TypeError, ValueError):
        return None


class _PartSavedAsUnicode(_Part):
    """A part of a file that was saved anew as Unicode. Only encoded text is still in the charset that it names."""

    def get_content_charset(self, failobj: Any = None) -> Any:
        is_encoded = transfer_encoding(self) in ("base64", "quoted-printable")
        return super().get_content_charset(failobj) if is_encoded else "utf-8"


def parse_message(content: bytes) -> Message:
    kind = _PartSavedAsUnicode if content.startswith(codecs.BOM_UTF8) else _Part
    content = content.removeprefix(codecs.BOM_UTF8)
    text = with_broken_lines_named(trimmed := content.lstrip()).decode("ascii", "surrogateescape")
    message = email.message_from_string(text, kind, policy=_POLICY)
    note_lines(message, text, first_line=1 + content.count(b"\n", 0, len(content) - len(trimmed)))
    return message


def body_size(content: bytes) -> int | None:
    """The bytes that follow the headers, whatever the line ends. None if the headers never end."""
    blank = HEADERS_END.search(content.lstrip())
    return blank and len(blank.string[blank.end() :].strip().replace(b"\r", b""))


def lacks_its_end(message: Message) -> bool:
    return any(isinstance(defect, _UNFINISHED) for defect in message.defects)


def transfer_encoding(part: Message) -> str:
    return str(part.get("content-transfer-encoding", "")).strip().lower()


def part_bytes(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    if not isinstance(content, bytes):
        return b""
    # Python leaves base64 undecoded if it is cut short at a certain place.
    is_cut = any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects)
    return base64_bytes(content) if is_cut else content


def plain_text(part: Message) -> str:
    """The text of a part, with the lines of flowed text joined again as RFC 3676 says."""
    text = mail_text(part_bytes(part), part.get_content_charset(""))
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    drops_space = str(part.get_param("delsp", "")).lower() == "yes"
    paragraphs: list[tuple[int, list[str]]] = []
    flows = False
    for line in text.replace("\r\n", "\n").split("\n"):
        unquoted = line.lstrip(">")
        depth, words = len(line) - len(unquoted), unquoted.removeprefix(" ")
        opens_signature = words == "-- "
        if not flows or opens_signature or depth != paragraphs[-1][0]:
            paragraphs.append((depth, []))
        flows = words.endswith(" ") and not opens_signature
        paragraphs[-1][1].append(words[:-1] if flows and drops_space else words)
    return "\n".join(">" * depth + " " * (depth > 0) + "".join(pieces) for depth, pieces in paragraphs)
