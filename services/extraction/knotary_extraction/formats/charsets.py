"""The text of mail. Nobody can correct a mail, so a sender's wrong charset may cost single characters and no more."""

import binascii
import codecs
import encodings.aliases
import re
from functools import lru_cache

import webencodings

# Mail has these, though browsers read none of them.
_BEYOND_THE_WEB = {"utf_7", "utf_32", "cp437", "cp850", "cp852", "iso2022_kr", "hz", "latin_1", "cp932", "cp949"}


def mail_text(content: bytes, charset: str = "") -> str:
    codec, known = _looked_up(charset)
    if codec == "utf_8" and known and content.isascii():
        return content.decode()
    if codec in _BEYOND_THE_WEB and not (known and known.name != "replacement"):
        return content.decode(codec, errors="replace")
    if not known or codec == "ascii" or known.name == "replacement":
        # Programs that name no charset, or only ASCII, write one of these two.
        known = webencodings.lookup("utf-8" if is_utf8(content) else "windows-1252")
    return str(webencodings.decode(content, known)[0])


@lru_cache(maxsize=1000)
def _looked_up(charset: str) -> tuple[str, webencodings.Encoding | None]:
    """What Python calls a charset, and what browsers take it for."""
    label = encodings.normalize_encoding(charset.lower())
    return encodings.aliases.aliases.get(label, label), webencodings.lookup(charset)


def header_text(value: str, charset: str = "") -> str:
    """A header's value with its raw bytes decoded. Those that are not UTF-8 are in the charset of the body."""
    if value.isascii() and "\x1b" not in value:  # Japanese mail switches to its own letters with an escape.
        return value
    content = value.encode(errors="surrogateescape")
    # No program writes a header in a form of Unicode other than UTF-8, or in a code page of DOS.
    is_own = charset.startswith(("utf", "cp4", "cp8", "ibm")) or (not value.isascii() and is_utf8(content))
    return mail_text(content, "" if is_own else charset)


def without_wide_characters(content: bytes) -> bytes:
    """Mail that was saved as UTF-16, as UTF-8 with a byte-order mark. Other mail as it is.

    Mail begins with ASCII, so its first bytes tell, even without a mark.
    """
    if not (start := re.match(rb"(\xff\xfe|[^\0]\0[^\0]\0)|\xfe\xff|\0[^\0]\0[^\0]", content)):
        return content
    text = content.decode("utf-16-le" if start[1] else "utf-16-be", "replace")
    return codecs.BOM_UTF8 + text.removeprefix("\ufeff").encode()


def base64_bytes(written: bytes) -> bytes:
    """Decodes as much as is there, whatever the padding."""
    letters = re.sub(rb"[^A-Za-z0-9+/]", b"", written)
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"=" * (-len(letters) % 4 % 3))


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
