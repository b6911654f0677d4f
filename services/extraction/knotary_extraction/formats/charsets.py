"""The text of mail. Nobody can correct a mail, so a sender's wrong charset may cost single characters and no more."""

import encodings.aliases

import webencodings

# Mail has these, though browsers read none of them.
_BEYOND_THE_WEB = {"utf_7", "utf_32", "cp437", "cp850", "cp852", "iso2022_kr", "hz", "latin_1", "cp932", "cp949"}


def mail_text(content: bytes, charset: str = "") -> str:
    label = encodings.normalize_encoding(charset.lower())
    codec, known = encodings.aliases.aliases.get(label, label), webencodings.lookup(charset)
    if codec in _BEYOND_THE_WEB and not (known and known.name != "replacement"):
        return content.decode(codec, errors="replace")
    if not known or codec == "ascii" or known.name == "replacement":
        # Programs that name no charset, or only ASCII, write one of these two.
        known = webencodings.lookup("utf-8" if is_utf8(content) else "windows-1252")
    return str(webencodings.decode(content, known)[0])


def is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
