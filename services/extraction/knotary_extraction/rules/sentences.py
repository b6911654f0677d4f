"""Where sentences end, and the words that put one in doubt."""

import re
from collections.abc import Iterator

from knotary_extraction.rules.dates import MONTHS
from knotary_extraction.rules.vocabulary import ABBREVIATIONS, STOP_WORDS

_SHORT_LINE = 50
_BREAK = re.compile(
    r"(?<!\w)(\w*+)[.!?][\"')\u201d]?(?=\s+[^\sa-z]|\s*\Z)|\n[ \t\r]*(?=\n|[-*\u2022#|] |\d\d?[.)] )|\0+"
    r"|\b(?:From|To|[Cc]c|Subject):(?:\s(?i:re|fwd?):)*"
)
_LINE_END = re.compile(r"\n(?=[ \t>]*[^\sa-z>])")
_GOES_ON = re.compile(r"(?:(?<!\S)[a-z]+,?|\b[a-z]+ [A-Z][\w.]*(?: [A-Z][\w.]*){0,3},?|\bOn(?: .{5,30},)?)\s*\Z")
_SENTENCE_OPENERS = STOP_WORDS - set(MONTHS)
_NEXT_WORD = re.compile(r"\s+(\w+)")
# It did not happen, or has not yet, or someone only supposes so.
DOUBT = re.compile(
    r"\b(?:not|never|no(?!\.)|nobody|nothing|none|neither|nor|cannot|if|unless|whether"
    r"|would|shall|should|could|might|must|(?-i:will|may|can)|be|being|to have|until|once"
    r"|denie[sd]|deny|allegedly|unsigned)\b|n['\u2019]t\b|['\u2019]ll\b",
    re.IGNORECASE,
)


def sentence_bounds(text: str, inside: set[int]) -> list[int]:
    """Where each sentence of a text begins or ends, in order. None does at a position in `inside`."""
    return sorted({0, *_sentence_ends(text, inside), *_line_ends(text, inside), len(text)})


def _line_ends(text: str, inside: set[int]) -> Iterator[int]:
    """The ends of headlines, datelines and other lines that are no running text, and so need no full stop."""
    for match in _LINE_END.finditer(text):
        line = text[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]
        is_full = len(line) > _SHORT_LINE or "".join(line.split()[-1:]).lower() in STOP_WORDS
        wrapped = is_full and _GOES_ON.search(line)
        # A denial must stay with what it denies.
        if not (wrapped or match.start() in inside or DOUBT.search(line.rpartition(". ")[2])):
            yield match.end()


def _sentence_ends(text: str, inside: set[int]) -> Iterator[int]:
    for match in _BREAK.finditer(text):
        word = match[1]
        abbreviated = word and (word.lower() in ABBREVIATIONS or (len(word) == 1 and word.isalpha()))
        following = _NEXT_WORD.match(text, match.end())
        if following and len(following[1]) > 1 and following[1].lower() in _SENTENCE_OPENERS:
            abbreviated = False  # "... by Azul S.A. The ship ..."
        if not abbreviated and match.end() - 1 not in inside:
            yield match.end()
