"""A text as words, and which of them stand together as the words of one name do."""

import re
from collections.abc import Iterable
from functools import cached_property

from knotary_extraction.document import Mention
from knotary_extraction.rules.name_lists import is_ordinary
from knotary_extraction.rules.vocabulary import ABBREVIATIONS, STOP_WORDS

# The first look-ahead only makes it quicker to pass over what is no word.
_WORD = re.compile(r"(?=[\w&])(?:(?:[^\W\d_]\.){2,}+|[^\W_]++(?:(?:[&-]|['\u2019](?![sS]\b))[^\W_]++)*+|&)")
_CODE = re.compile(r"://|[@=\\]|\w_\w|[a-z]\.[a-z]{2}|\w\([\w)]|\w/\w++/")
# Three characters or more between spaces, with a mark that _CODE looks for.
_MARKED = re.compile(r"(?<!\S)(?=\S{3})[^\s:@=\\_.(/]*+\S+")
_SPACE = {" ", "\u00a0"}
_WRAP = re.compile(r" ?\r?\n[ \t]{0,8}")
_PROSE = re.compile(r"(?<!\S)[a-z]|\.\s*\Z")
_LINE_REACH = 200


class Taken:
    """The characters that some mention already has."""

    def __init__(self, length: int, mentions: Iterable[Mention] = ()) -> None:
        self._taken = bytearray(length)
        for mention in mentions:
            self.take(mention)

    def take(self, mention: Mention) -> Mention:
        self._taken[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
        return mention

    def is_free(self, start: int, end: int) -> bool:
        return self._taken.find(1, start, end) < 0

    def covers(self, start: int, end: int) -> bool:
        return self._taken.find(0, start, end) < 0


class Words:
    """The words of a text, each known by its number. Asking about one beyond either end is harmless."""

    def __init__(self, text: str, taken: Taken) -> None:
        self.text, self.taken = text, taken
        prose = _MARKED.sub(lambda chunk: "\0" * len(chunk[0]) if _CODE.search(chunk[0]) else chunk[0], text)
        found = list(_WORD.finditer(prose))
        self._written = [word[0] for word in found]
        self.starts, self.ends = [word.start() for word in found], [word.end() for word in found]
        self.capitalised = [number for number, word in enumerate(self._written) if word[0].isupper()]
        # A word that this text also has in lower case is an ordinary word, whatever a list of names says.
        self.in_lower_case = {word for word in self._written if word.islower()}
        self._name_like = {
            n
            for n in self.capitalised
            if self.lower(n) not in STOP_WORDS or self[n] == "US" or self._is_initial_despite(n)
        }

    def __getitem__(self, number: int) -> str:
        return self._written[number] if 0 <= number < len(self._written) else ""

    def lower(self, number: int) -> str:
        return self[number].lower()

    def gap(self, number: int) -> str:
        """What lies between a word and the one before it."""
        return self.text[self.ends[number - 1] : self.starts[number]] if 0 < number < len(self._written) else "\0"

    def follows(self, number: int) -> bool:
        """Whether a word could go on a name that the word before it is part of."""
        gap, before = self.gap(number), self[number - 1]
        if gap in _SPACE:
            return True
        if is_initial(before) or before.lower() in ABBREVIATIONS:
            gap = gap.removeprefix(" .").removeprefix(".")
        return gap in ("", *_SPACE) or (bool(_WRAP.fullmatch(gap)) and self._wraps(number))

    def begins_sentence(self, number: int) -> bool:
        return not self.follows(number) and self.gap(number).strip() not in (",", "(", ";")

    def is_proper(self, number: int) -> bool:
        """Whether a word is free to be part of a name, and is written like one."""
        return number in self._name_like and self.taken.is_free(self.starts[number], self.ends[number])

    def goes_on(self, number: int) -> bool:
        return self.is_proper(number) and self.follows(number)

    def has_article(self, number: int) -> bool:
        return self.lower(number - 1) in ("the", "a", "an") and self.follows(number)

    def stands_alone_after(self, number: int) -> bool:
        return self._last_alone.get(self[number], -1) > number

    def is_plain(self, number: int) -> bool:
        return is_ordinary(self.lower(number)) or self.lower(number) in self.in_lower_case

    @cached_property
    def ending_longer_names(self) -> set[str]:
        return {
            self[n]
            for n in self.capitalised
            if self.follows(n) and self[n - 1][0].isupper() and self.lower(n - 1) not in STOP_WORDS
        }

    @cached_property
    def capitalised_within(self) -> set[str]:
        """The words that have a capital where no sentence begins."""
        return {self[n] for n in self.capitalised if not self.begins_sentence(n)}

    @cached_property
    def _last_alone(self) -> dict[str, int]:
        """Where each word last has a capital of its own, and no name around it."""
        return {
            self[n]: n
            for n in self.capitalised
            if not (self.goes_on(n + 1) or self.has_article(n) or (self.follows(n) and self.is_proper(n - 1)))
            and not (self.begins_sentence(n) and self.lower(n) in self.in_lower_case)
        }

    def after(self, number: int, characters: int = 100) -> str:
        return self.text[self.ends[number] : self.ends[number] + characters]

    def between(self, first: int, last: int) -> str:
        return " ".join(self.text[self.starts[first] : self.ends[last]].split())

    def _is_initial_despite(self, number: int) -> bool:
        return len(self[number]) == 1 and self.after(number, 1) == "."

    def _wraps(self, number: int) -> bool:
        """Whether the line break before a word is one in running text.

        A signature, a list or an address has one thing on each line.
        """
        end, start = self.ends[number - 1], self.starts[number]
        above = self.text[max(0, end - _LINE_REACH) : end].rpartition("\n")[2]
        return bool(_PROSE.search(above) and _PROSE.search(self.text[start : start + _LINE_REACH].partition("\n")[0]))


def is_initial(word: str) -> bool:
    return word.isupper() and (len(word) == 1 or word.endswith("."))
