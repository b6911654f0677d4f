"""Splits an mbox file into its messages."""

import codecs
import mmap
import re
from collections.abc import Iterator

from knotary.formats.mail_start import SCREENED_MESSAGE
from knotary.formats.text import line_at
from knotary_extraction.formats.charsets import without_wide_characters

# Mail programs do not always escape a body line that starts with "From ", so the whole shape must be there.
# It looks back for the start of the line, since `re` is quick only to find a pattern that begins with plain text.
_SEPARATOR = re.compile(
    rb"From (?:(?<=^From )|(?<=^(?P<mark>\xef\xbb\xbf)From ))"
    rb"(?:\S* *|[^\n]{0,300}\d:\d\d[^\n]{0,60})\r?\n(?=[!-9;-~]+:)",
    re.MULTILINE,
)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
# A file that is cut short may end inside a separator, which is no part of the message before it.
_CUT_SEPARATOR = re.compile(
    rb"(?<=\n)\r?\nFrom (?:[^\s@]++@\S*+|-)(?: ++(?:[MTWFS][a-z]{0,2}(?: .*)?)?)?(?:\r?\n[\w-]*)?\Z"
)
_NO_MESSAGE = (b"", SCREENED_MESSAGE.splitlines()[-1])

Bytes = bytes | mmap.mmap


def is_mailbox(content: Bytes) -> bool:
    return without_wide_characters(content[:1000]).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"From ")


def split_mailbox(content: Bytes) -> Iterator[tuple[int, bytes]]:
    """Each message, with the line that its headers start on."""
    if without_wide_characters(start := content[:4]) == start:
        return _messages(content)
    # Each message keeps the mark that says that it is Unicode now.
    return ((line, codecs.BOM_UTF8 + one) for line, one in _messages(without_wide_characters(content[:])))


def first_separator(piece: bytes) -> int | None:
    """Where the first line that opens a message starts, in a piece that may begin in the middle of any line."""
    separator = _SEPARATOR.search(piece, len(codecs.BOM_UTF8) + 1)
    return separator and separator.start()


def _messages(content: Bytes) -> Iterator[tuple[int, bytes]]:
    line, start = 1, 0
    for separator in _SEPARATOR.finditer(content):
        message = content[start : separator.start("mark" if separator["mark"] else 0)]
        if message.strip() not in _NO_MESSAGE:
            yield line, _unescaped(message)
        line, start = line + line_at(message, len(message)), separator.end()
    if (message := _CUT_SEPARATOR.sub(b"", content[start:])).strip() not in _NO_MESSAGE:
        yield line, _unescaped(message)


def _unescaped(message: bytes) -> bytes:
    return _ESCAPED.sub(rb"\1", message) if b">From " in message else message
