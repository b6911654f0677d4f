"""What a document says in its own words. A reply repeats the message that it answers, which is not matched again."""

import re
from functools import lru_cache

from knotary_extraction.document import Document

_QUOTED_LINE = re.compile(
    r"^[ \t]*>.*$|^(?:On|Am|Le|El|Op) .{0,200}(?:\n.{0,100})?"
    r"(?:wrote|schrieb.{0,100}|écrit|escribió|schreef.{0,100}) ?:$",
    re.MULTILINE,
)
_QUOTED_TAIL = re.compile(
    r"^[ \t]*-{2,20} ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original) ?-{2,}"
    r"|^\*?(?:From|Von|De|Van) ?:.*\n(?:.*\n)?\*?(?:Sent|Date|Gesendet|Envoyé|Enviado|Enviado el|Verzonden) ?:.*\n"
    r"(?:.*\n){0,6}?\*?(?:Subject|Betreff|Objet|Asunto|Onderwerp) ?:",
    re.MULTILINE | re.IGNORECASE,
)
_STRESS = re.compile(r"(?<!\w)_{1,3}(?=[^\W_])|(?<=[^\s_])_{1,3}(?!\w)")
_FORWARD = re.compile(r"^[- ]{0,20}(?:begin )?forwarded (?:message|by)", re.MULTILINE | re.IGNORECASE)
_FORWARDED = re.compile(r"(?:\[[^\]]*\] *)?\[?(?:fwd?|wg|tr|rv) ?:", re.IGNORECASE)


def own_words(document: Document) -> dict[str, str]:
    """A document's own words, by property. What is left out is blanked or cut off, so the offsets of the rest hold."""
    if document.format == "markdown":  # An underscore would pass for a letter of the word that it stresses.
        return {"text": _STRESS.sub(lambda mark: " " * len(mark[0]), document.text)}
    if document.format != "eml":
        return {"text": document.text}
    subject = document.name or ""
    # What is forwarded may be in no other document.
    return {"name": subject, "text": document.text if _FORWARDED.match(subject) else without_quotes(document.text)}


@lru_cache(maxsize=1)  # The signature is looked for in the same text.
def without_quotes(text: str) -> str:
    if tail := _QUOTED_TAIL.search(text):
        text = text[: tail.start()]
    return _QUOTED_LINE.sub(lambda line: "\0" * len(line[0]), text)


def before_any_other_message(text: str) -> str:
    """The part that the sender wrote and may have signed."""
    return without_quotes(_FORWARD.split(text, maxsplit=1)[0] if "forwarded " in text.lower() else text)
