"""A text as words, and which of them stand together as the words of one name do."""

import re
from collections.abc import Iterable
from functools import cached_property

from knotary_extraction.document import Mention
from knotary_extraction.rules.name_lists import is_ordinary, name_lists
from knotary_extraction.rules.vocabulary import ABBREVIATIONS, PLACE_PREFIXES, STOP_WORDS, word_set

# The first look-ahead only makes it quicker to pass over what is no word.
_WORD = re.compile(r"(?=[\w&])(?:(?:[^\W\d_]\.){2,}+|[^\W_]++(?:(?:[&-]|['\u2019](?![sS]\b))[^\W_]++)*+|&)")
# It starts with the marks and looks back from each, since `re` is quick to pass over other characters.
_CODE = re.compile(r"[:@=\\_.(/](?:(?<=:)//|(?<=[@=\\])|(?<=\w_)\w|(?<=[a-z]\.)[a-z]{2}|(?<=\w\()[\w)]|(?<=\w/)\w++/)")
# Three characters or more between spaces, with a mark that _CODE looks for.
_MARKED = re.compile(r"(?<!\S)(?=\S{3})[^\s:@=\\_.(/]*+\S+")
# Lotus Notes writes a name before its place in the firm: Ines Varga/Sales/Harbour.
_SURNAME_OF_A_PATH = re.compile(r"(?:[A-Z][a-z]+[-']?){1,3}(?=/[A-Z])")
_SPACE = {" ", "\u00a0"}
_WRAP = re.compile(r" ?\r?\n[ \t]{0,8}")
_PROSE = re.compile(r"(?<!\S)[a-z]|\.\s*\Z")
# As in "Austin, Tex., " and "Austin, TX 78701".
_SHORT_STATE = re.compile(r", (?:(?!Inc|Ltd|Corp|Co\.|Jr|Sr)[A-Z][a-z]{1,4}\.[,-]|[A-Z]{2} +\d{5})")
_LOWER_CASE = re.compile(r"(?<!\S)[a-z]+")
_LINE_REACH = 200
_FULL_LINE = 65
_UNSURE_GAP = re.compile(r"  |[ \t]*\r?\n[^\w\n\0*\u2022-]*")
# A headline leaves these in lower case too.
SMALL_WORDS = word_set("a an and as at but by de for from in of on or s the to with")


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
        prose = _MARKED.sub(_without_code, text) if _CODE.search(text) else text
        found = list(_WORD.finditer(prose.rstrip("\0\n")))
        self._written = [word[0] for word in found]
        self._count, self._following = len(found), dict[int, bool]()
        self.starts, self.ends = list(map(re.Match.start, found)), list(map(re.Match.end, found))
        self.capitalised = [number for number, word in enumerate(self._written) if word[0].isupper()]
        # A word that this text also has in lower case is an ordinary word, whatever a list of names says.
        self.in_lower_case = set(filter(str.islower, self._written))
        self._name_like = {
            n
            for n in self.capitalised
            if self.lower(n) not in STOP_WORDS or self[n] == "US" or self._is_initial_despite(n)
        }

    def __getitem__(self, number: int) -> str:
        return self._written[number] if 0 <= number < self._count else ""

    def lower(self, number: int) -> str:
        return self._written[number].lower() if 0 <= number < self._count else ""

    def gap(self, number: int) -> str:
        """What lies between a word and the one before it."""
        return self.text[self.ends[number - 1] : self.starts[number]] if 0 < number < self._count else "\0"

    def follows(self, number: int) -> bool:
        """Whether a word could go on a name that the word before it is part of."""
        if (known := self._following.get(number)) is None:
            known = self._following[number] = self._follows(number)
        return known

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

    def is_in_prose(self, first: int, last: int) -> bool:
        """Whether a name's line is running text. In a headline, a list or a table, capitals say little."""
        for number, step in ((first, -1), (last + 1, 1)):
            for gap in range(number, number + 12 * step, step):
                word = self[gap if step > 0 else gap - 1]
                if "\n" in self.gap(gap) or not word:
                    break
                if word.islower() and word not in SMALL_WORDS:
                    return True
        return False

    def may_be_cut(self, first: int, last: int) -> bool:
        """Whether a name in running text may go on over a line break, or a double space, at either end."""
        for gap, neighbour in ((first, first - 1), (last + 1, last + 1)):
            unsure = neighbour in self._name_like and _UNSURE_GAP.fullmatch(self.gap(gap)) and not self.follows(gap)
            if unsure and (
                self.is_in_prose(first, last)
                or self.is_in_prose(neighbour, neighbour)
                or self.lower(gap - 1) in PLACE_PREFIXES
            ):
                return True
        return False

    def near(self, number: int, wanted: frozenset[str], words: int = 100) -> set[str]:
        """Those of some words that stand near this one."""
        return {word for word in self._written[max(0, number - words) : number + words] if word in wanted}

    @cached_property
    def used_as_places(self) -> set[str]:
        """The words that the text uses for places: "in Oban,", "Oban-based", "Oban, Scotland"."""
        places = {self[n].removesuffix("-based") for n in self.capitalised if self[n].endswith("-based")}
        for n in self.capitalised:
            placed = self.lower(n - 1) in ("in", "near") and self.gap(n + 1).strip()[:1] in (",", ".", "\0")
            region = self.lower(n + 1) in name_lists().regions or _SHORT_STATE.match(self.after(n, 12))
            if placed or (self.gap(n + 1).strip() == "," and region):
                places.add(self[n])
        return places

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

    def _follows(self, number: int) -> bool:
        if (gap := self.gap(number)) in _SPACE:
            return True
        if is_initial(before := self[number - 1]) or before.lower() in ABBREVIATIONS:
            gap = gap.removeprefix(" .").removeprefix(".")
        return not gap or gap in _SPACE or (bool(_WRAP.fullmatch(gap)) and self._wraps(number))

    def _is_initial_despite(self, number: int) -> bool:
        return len(self[number]) == 1 and self.after(number, 1) == "."

    def _wraps(self, number: int) -> bool:
        """Whether the line break before a word is one in running text.

        A signature, a list or an address has one thing on each line.
        """
        end, start = self.ends[number - 1], self.starts[number]
        above = self.text[max(0, end - _LINE_REACH) : end].rpartition("\n")[2]
        if len(above) >= _FULL_LINE and self.text[end] == " ":  # A mail program broke it, and kept the space.
            return True
        below = self.text[start : start + _LINE_REACH].partition("\n")[0]
        is_prose = _PROSE.search(above) and _PROSE.search(below)
        return bool(is_prose) and not SMALL_WORDS.issuperset(_LOWER_CASE.findall(f"{above} {below}"))


def _without_code(chunk: re.Match[str]) -> str:
    if not _CODE.search(chunk[0]):
        return chunk[0]
    surname = _SURNAME_OF_A_PATH.match(chunk[0])
    return (surname[0] if surname else "").ljust(len(chunk[0]), "\0")


def is_initial(word: str) -> bool:
    return word.isupper() and (len(word) == 1 or word.endswith("."))


def is_attribute(word: str) -> bool:
    """Whether a word only describes the name after it, as Oban-based and Labour-led do."""
    return "-" in word and bool(re.search(r"-(?:[a-z]+ed|led|run|born|built|area)\Z", word))
