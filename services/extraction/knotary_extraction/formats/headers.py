"""Reads mail headers as they really are. One that is broken yields nothing, and costs no other."""

import binascii
import email.utils
import itertools
import re
from datetime import datetime
from email.message import Message
from typing import Any

from knotary_extraction.document import Mailbox, clean, one_line
from knotary_extraction.formats.charsets import base64_bytes, header_text, mail_text
from knotary_extraction.formats.sent_times import sent_time
from knotary_extraction.rules.addresses import EXCHANGE_ADDRESS, as_address, wrapped

# Some Python releases drop a whole header for one odd address unless told not to; the others lack the switch.
_LENIENT: dict[str, Any] = {"strict": False} if hasattr(email.utils, "supports_strict_parsing") else {}
_PLAIN = re.compile(r"([\w'-]++(?: [\w'-]++)*+) <([\w+-]++(?:\.[\w+-]++)*+@[\w-]++(?:\.[\w-]++)*+)>")
_PLAIN_LIST = re.compile(rf"{_PLAIN.pattern}(?:, {_PLAIN.pattern})*")
# What a mailing list makes of a sender's name.
VIA = re.compile(r"(.+?) \(?(?:via|über) \S.*")
# Pipermail's archives disguise addresses.
_DISGUISED = re.compile(r"([\w.+=-]+) at ([\w-]+(?:\.[\w-]+)+)(?= \(|$)")
_EXCHANGE = re.compile(rf"(?<=<){EXCHANGE_ADDRESS}(?=>)|^{EXCHANGE_ADDRESS}$")
HEADERS_END = re.compile(rb"\n\r?\n")
# The start of a line that is neither a header, as the standard writes one, nor the rest of one.
_ODD_LINE = re.compile(rb"\n(?![ \t]|[!-9;-~]+:)")
_FIELD = re.compile(rb"[!-9;-~]+[ \t]*:")
# RFC 2047: a charset, perhaps a language, b or q, and the text. Space between two such words means nothing.
_ENCODED_WORD = re.compile(r"=\?([^?*\s]+)(?:\*[\w-]*)?\?([bBqQ])\?([^?]*)\?=")
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*{_ENCODED_WORD.pattern})*")


class Headers:
    def __init__(self, message: Message) -> None:
        self._values: dict[str, list[str]] = {}
        charset = next(filter(None, (part.get_content_charset() for part in message.walk())), "")
        for name, value in message.raw_items():
            self._values.setdefault(name.lower(), []).append(header_text(value, charset))

    def has_any(self, *names: str) -> bool:
        return not self._values.keys().isdisjoint(names)

    def text(self, name: str) -> str:
        return decoded(self._first(name)) if name in self._values else ""

    def message_ids(self, name: str) -> list[str]:
        value = clean(self._first(name))
        bracketed = [found.replace(" ", "") for found in re.findall(r"<([^<>]+)>", value)]
        return bracketed or ([value] if re.fullmatch(r"[^\s<>]+", value) else [])

    def date(self) -> datetime | None:
        return sent_time(self._first("date"))

    def mailboxes(self, name: str, *, keep_via: bool = False) -> list[Mailbox]:
        """The people in a header. A reply to "Ines via Dev" goes to the list, whose name is not Ines."""
        if name not in self._values:
            return []
        found = [mailbox for value in self._values[name] for mailbox in _mailboxes(one_line(value))]
        return [one._replace(name=None) if not keep_via and VIA.fullmatch(one.name or "") else one for one in found]

    def _first(self, name: str) -> str:
        return one_line(self._values[name][0]) if name in self._values else ""


def with_broken_lines_named(message: bytes) -> bytes:
    """Gives each line among the headers that is not one a name of its own. Python would end the headers there."""
    blank = HEADERS_END.search(message)
    if not (blank and (_FIELD.match(message) or message.startswith(b"From "))):
        return message
    if not _ODD_LINE.search(b"\n" + message[: blank.start()]):
        return message
    lines = message[: blank.start()].split(b"\n")
    last = max((number for number, line in enumerate(lines) if _FIELD.match(line)), default=0)
    for number, line in enumerate(lines[: last + 1]):
        if field := _FIELD.match(line):
            lines[number] = field[0][:-1].rstrip() + b":" + line[field.end() :]
        elif number and not line.startswith((b" ", b"\t")):
            lines[number] = b"X-Broken: " + line
    return b"\n".join(lines) + message[blank.start() :]


def decoded(value: str) -> str:
    """A header's text. Python's own decoder knows other charsets than a body has, and varies by release."""
    return one_line(clean(_ENCODED_WORDS.sub(_decoded_words, value) if "=?" in value else value))


def _decoded_words(words: re.Match[str]) -> str:
    # A letter may be split between two words, so the bytes of one charset are decoded together.
    runs = itertools.groupby(_ENCODED_WORD.findall(words[0]), lambda word: word[0].lower())
    return "".join(mail_text(b"".join(_word_bytes(*word[1:]) for word in run), charset) for charset, run in runs)


def _word_bytes(encoding: str, text: str) -> bytes:
    written = text.encode(errors="replace")
    return base64_bytes(written) if encoding in "bB" else binascii.a2b_qp(written, header=True)


def _pairs(value: str) -> list[tuple[str, str]]:
    if _PLAIN_LIST.fullmatch(value):  # As most are. Python's parser gives the same, slowly.
        return _PLAIN.findall(value)
    try:
        return email.utils.getaddresses([value], **_LENIENT)
    except RecursionError:
        return []


def _mailboxes(value: str) -> list[Mailbox]:
    """The addresses and names in a header's value.

    Addresses are split before names are decoded, since an encoded name may hold a comma.
    """
    if disguised := _DISGUISED.match(value):
        value = f"{disguised[1]}@{disguised[2]}{value[disguised.end() :]}"
    if "/" in value:
        value = _EXCHANGE.sub(lambda address: wrapped(address[0]), value)
    found, surname = [], ""
    for written_name, written_address in _pairs(value):
        # A name outlives an address of another mail system, such as <Ines Varga/Sales/Harbour@Harbour>.
        if not ((address := as_address(written_address)) or (written_name and "/" in written_address)):
            # The first half of an unquoted "Varga, Ines <...>".
            surname = "" if "@" in written_address else written_address
            continue
        name = decoded(f"{surname}, {written_name}" if surname and written_name else written_name).strip("'\" ")
        found.append(Mailbox(address, name if name and ("@" not in name or VIA.fullmatch(name)) else None))
        surname = ""
    return [one for one in found if any(one)]
