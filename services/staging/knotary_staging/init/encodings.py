"""Guesses the encoding of a text file that is not UTF-8."""

import itertools
import re

import charset_normalizer
import webencodings

from knotary.errors import quoted
from knotary.formats.file import File

# In the order in which they are believed, since a few accents cannot tell one from another.
_LIKELY = (
    *("windows-1252", "windows-1250", "windows-1251", "shift_jis", "gb18030", "big5", "euc-kr", "euc-jp"),
    *("windows-1254", "windows-1253", "windows-1255", "windows-1256", "windows-1257", "windows-874", "koi8-r"),
)
_SAMPLE_BYTES = 2**20


def guess_encoding(file: File) -> tuple[str | None, str]:
    """The encoding, which is None for plain ASCII; and if it is a guess, a word as that guess reads it."""
    head = next(iter(file.pieces()), b"")[:200]
    if len(head) > 1 and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        for name, high in (("utf-16le", head[1::2]), ("utf-16be", head[::2])):
            if high.count(0) > len(high) / 2:
                return name, ""
    try:
        texts = webencodings.iter_decode(file.pieces(), "utf-8", errors="strict")[0]
        return None if min(map(str.isascii, texts), default=True) else "utf-8", ""
    except UnicodeDecodeError:
        pass
    sample = bytearray()
    for line in itertools.chain.from_iterable(piece.splitlines() for piece in file.pieces()):
        sample += b"" if line.isascii() else line + b"\n"
        if len(sample) > _SAMPLE_BYTES:
            break
    name = _likeliest(bytes(sample))
    word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", webencodings.decode(bytes(sample), name)[0])
    return name, word[0] if word else ""


def doubt_about(encoding: str | None, word: str) -> str:
    return f"it is not UTF-8, and {encoding} is a guess. Is {quoted(word)} right?"


def _likeliest(sample: bytes) -> str:
    # Western text has its accents here and there. Other scripts, read as Western, are nothing else.
    foreign = sum(map(len, re.findall(rb"[\x80-\xff]{3,}|(?:[\x80-\xff][@-~]){3,}", sample)))
    unusual = re.search(rb"[A-Za-z][\x81\x8d\x8f\x90\x9d\xb3\xb9][a-z]", sample)
    if not unusual and foreign * 5 < len(re.findall(rb"[\x80-\xff]", sample)):
        return _LIKELY[0]
    codecs = {webencodings.lookup(name).codec_info.name: name for name in _LIKELY}
    best = charset_normalizer.from_bytes(sample, cp_isolation=list(codecs)).best()
    fitting = {codec.replace("_", "-") for codec in best.could_be_from_charset} if best else set()
    return next((name for codec, name in codecs.items() if codec.replace("_", "-") in fitting), _LIKELY[0])
