"""Turns an Outlook .msg file into the mail that it stands for. The numbers are those of Microsoft's [MS-OXPROPS]."""

import base64
import codecs
import email.utils
import io
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.parser import HeaderParser

import compressed_rtf
import olefile

from knotary_extraction.document import UnreadableError, check_size, one_line
from knotary_extraction.formats.charsets import is_utf8, mail_text
from knotary_extraction.formats.content import reading
from knotary_extraction.formats.html_text import html_encoding
from knotary_extraction.formats.mime import MAX_DEPTH, TOO_DEEP
from knotary_extraction.formats.rich_text import html_inside, read_rich_text

_SUBJECT, _TRANSPORT_HEADERS, _PLAIN_BODY, _RTF_BODY, _HTML_BODY = 0x0037, 0x007D, 0x1000, 0x1009, 0x1013
_IDS = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_SENT, _DELIVERED, _INTERNET_CODE_PAGE, _MESSAGE_CODE_PAGE = 0x0039, 0x0E06, 0x3FDE, 0x3FFD
# A name, an Internet address, and an address of any kind, which may be one of Exchange's own.
_AUTHOR, _SENDER, _RECIPIENT = (0x0042, 0x5D02, 0x0065), (0x0C1A, 0x5D01, 0x0C1F), (0x3001, 0x39FE, 0x3003)
_RECIPIENT_KIND, _FIELDS = 0x0C15, {1: "To", 2: "Cc", 3: "Bcc"}
_ATTACHED_DATA, _ATTACHED_NAMES, _ATTACHED_MEDIA_TYPE = 0x3701, (0x3707, 0x3704, 0x3001), 0x370E
_ATTACHED_MESSAGE = "__substg1.0_3701000D"
# The bytes before the properties of fixed size, in the file's own message, in an attached one, and elsewhere.
_TOP_HEADER_BYTES, _ATTACHED_HEADER_BYTES, _HEADER_BYTES = 32, 24, 8
# The code pages that Python does not know as "cp" and the number.
_CHARSETS = {
    1200: "utf-16",
    20127: "ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65000: "utf-7",
    65001: "utf-8",
    **dict.fromkeys([50220, 50221, 50222], "iso-2022-jp"),
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
}


def outlook_message(content: bytes) -> Message:
    with reading("an Outlook message"), olefile.OleFileIO(io.BytesIO(content)) as file:
        # Streams may share their sectors, so a small file can hold any amount.
        check_size(sum(entry.size for entry in file.direntries if entry and entry is not file.root), "unpacked, it is")
        return _message(_Item(file, file.root, [], _TOP_HEADER_BYTES), depth=0)


class _Item:
    """The properties of a message, a recipient or an attachment."""

    def __init__(
        self, file: olefile.OleFileIO, entry: olefile.olefile.OleDirectoryEntry, path: list[str], header_bytes: int
    ) -> None:
        self._file, self._entry, self._path = file, entry, path
        fixed = file.openstream([*path, "__properties_version1.0"]).read()[header_bytes:]
        entries = struct.iter_unpack("<HH4xQ", fixed[: len(fixed) // 16 * 16])
        # Only a time fills its eight bytes. The rest may hold anything.
        self.numbers = {key: value if kind == 0x0040 else value % 2**32 for kind, key, value in entries}
        self.charset = self.charset_in(_MESSAGE_CODE_PAGE)

    def charset_in(self, key: int) -> str:
        page = self.numbers.get(key, 0)
        try:
            return codecs.lookup(_CHARSETS.get(page, f"cp{page}")).name
        except LookupError:
            return ""

    def binary(self, key: int, kind: str = "0102") -> bytes:
        name = f"__substg1.0_{key:04X}{kind}"
        return self._file.openstream([*self._path, name]).read() if name.lower() in self._entry.kids_dict else b""

    def text(self, key: int) -> str:
        if wide := self.binary(key, "001F"):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        narrow = self.binary(key, "001E").rstrip(b"\0")
        return mail_text(narrow, self.charset or ("" if is_utf8(narrow) else self.charset_in(_INTERNET_CODE_PAGE)))

    def mailbox(self, keys: tuple[int, int, int]) -> str:
        name, internet, other = (one_line(self.text(key)) for key in keys)
        return f"{_encoded(name)} <{internet or other}>" if internet or other else _encoded(name)

    def items(self, prefix: str, header_bytes: int = _HEADER_BYTES) -> Iterator["_Item"]:
        for entry in self._entry.kids:
            if entry.name.startswith(prefix) and "__properties_version1.0" in entry.kids_dict:
                item = _Item(self._file, entry, [*self._path, entry.name], header_bytes)
                item.charset = item.charset or self.charset
                yield item


def _message(item: _Item, depth: int) -> Message:
    if depth > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)
    # Mail that came over the Internet keeps its headers. They count first, so that it equals its copy as .eml.
    received = item.text(_TRANSPORT_HEADERS).removeprefix("Microsoft Mail Internet Headers Version 2.0").lstrip()
    message = Message()
    for name, value in HeaderParser().parsestr(received.encode().decode("ascii", "surrogateescape")).raw_items():
        if not name.lower().startswith("content-"):
            message[name] = value
    for name, value in _headers(item).items():
        if value and name not in message:
            message[name] = value.encode().decode("ascii", "surrogateescape")
    message["Content-Type"] = "multipart/mixed"
    message.attach(body := _part("multipart/alternative"))
    body.set_payload(list(_bodies(item)) or [_part("text/plain")])
    for attachment in item.items("__attach_version1.0_"):
        message.attach(_attached(attachment, depth))
    return message


def _headers(item: _Item) -> dict[str, str]:
    recipients = [(one.numbers.get(_RECIPIENT_KIND, 1) % 4, one.mailbox(_RECIPIENT)) for one in item.items("__recip_")]
    ticks = item.numbers.get(_SENT) or item.numbers.get(_DELIVERED)
    sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7) if ticks else None
    senders = [item.mailbox(_AUTHOR), item.mailbox(_SENDER)]
    return {
        "Subject": _encoded(item.text(_SUBJECT)),
        "Date": email.utils.format_datetime(sent) if sent else "",
        "From": senders[0] or senders[1],
        **{name: ", ".join(one for kind, one in recipients if kind == number) for number, name in _FIELDS.items()},
        **{name: item.text(key) for name, key in _IDS.items()},
    }


def _bodies(item: _Item) -> Iterator[Message]:
    plain, html = item.text(_PLAIN_BODY), item.text(_HTML_BODY)
    if written := item.binary(_HTML_BODY):
        html = mail_text(written, item.charset_in(_INTERNET_CODE_PAGE) or html_encoding(written, ""))
    if not html and (packed := item.binary(_RTF_BODY)):
        rich = compressed_rtf.decompress(packed)
        if b"\\fromhtml" in rich[:200]:
            html = html_inside(rich)
        elif not plain.strip() or b"\\trowd" in rich:  # The plain body would lose a table's empty cells.
            plain = read_rich_text(rich).text
    for kind, text in (("plain", plain), ("html", html)):
        if text:
            yield _part(f"text/{kind}; charset=utf-8", text.encode())


def _attached(attachment: _Item, depth: int) -> Message:
    if inner := next(attachment.items(_ATTACHED_MESSAGE, _ATTACHED_HEADER_BYTES), None):
        part = _part("message/rfc822")
        part.set_payload([_message(inner, depth + 1)])
        return part
    part = _part(attachment.text(_ATTACHED_MEDIA_TYPE) or "application/octet-stream", attachment.binary(_ATTACHED_DATA))
    name = next(filter(None, map(attachment.text, _ATTACHED_NAMES)), "")
    part["Content-Disposition"] = f'attachment; filename="{_encoded(name)}"'
    return part


def _part(media_type: str, content: bytes = b"") -> Message:
    part = Message()
    part["Content-Type"], part["Content-Transfer-Encoding"] = media_type, "base64"
    part.set_payload(base64.b64encode(content).decode())
    return part


def _encoded(text: str) -> str:
    """Text as an encoded word, in which no comma or bracket can pass for part of the header."""
    return text and f"=?utf-8?b?{base64.b64encode(text.encode()).decode()}?="
