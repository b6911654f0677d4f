"""Tells mail from other text by how it starts, for files whose names do not say."""

import re

# Servers may put many lines above From and Date.
START_BYTES = 2**16
# What the screen leaves of a message in a mailbox, with blank lines after it.
SCREENED_MESSAGE = b"From -\nX-Knotary-Screened: yes"
_FIRST_LINE = re.compile(rb"From \S|[A-Za-z][\w-]*:")
_FIELD = re.compile(rb"^(from|to|date|subject|message-id):[ \t]*(.*)", re.IGNORECASE | re.MULTILINE)


def starts_as_mail(start: bytes) -> bool:
    """Whether a file starts with the headers of mail. A memo has From and Subject too, but no address or id."""
    # Without its zeros and its mark, the ASCII of UTF-16 reads as any other.
    text = start[:START_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if text.startswith(SCREENED_MESSAGE):
        return True
    if not _FIRST_LINE.match(text):
        return False
    headers = re.split(rb"\n\r?\n", text, maxsplit=1)[0]
    fields = {name.lower(): value for name, value in _FIELD.findall(headers)}
    return len(fields) > 1 and (b"message-id" in fields or b"@" in fields.get(b"from", b""))
