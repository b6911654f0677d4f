"""Splits an mbox file into its messages."""

import mmap
import re
from collections.abc import Iterator

# Mail programs do not always escape a body line that starts with "From ", so the whole shape must be there.
# It looks back for the start of the line, since `re` is quick only to find a pattern that begins with plain text.
_SEPARATOR = re.compile(
    rb"From (?:(?<=^From )|(?<=^(?P<mark>\xef\xbb\xbf)From ))"
    rb"(?:\S* *|[^\n]{0,300}\d:\d\d[^\n]{0,60})\r?\n(?=[!-9;-~]+:)",
    re.MULTILINE,
)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)

Bytes = bytes | mmap.mmap


def is_mailbox(content: Bytes) -> bool:
    return content[:1000].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"From ")


def split_mailbox(content: Bytes) -> Iterator[tuple[int, bytes]]:
    """Each message, with the line that its headers start on."""
    line, start = 1, 0
    for separator in _SEPARATOR.finditer(content):
        message = content[start : separator.start("mark" if separator["mark"] else 0)]
        if message.strip():
            yield line, _unescaped(message)
        line, start = line + message.count(b"\n") + 1, separator.end()
    if (message := content[start:]).strip():
        yield line, _unescaped(message)


def _unescaped(message: bytes) -> bytes:
    return _ESCAPED.sub(rb"\1", message) if b">From " in message else message
