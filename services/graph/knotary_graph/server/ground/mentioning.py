"""The ways in which people name a node, and when words that could be a name are only ordinary ones."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from knotary_graph.server.ground.wording import SPEAKING, Wording, is_ordinary
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.search import keyed
from knotary_graph.snapshot.index import ROW_BITS
from knotary_graph.snapshot.index.graph import Nodes
from knotary_graph.snapshot.index.words import SIGNS, SMALL_WORDS, label_words, words_of
from knotary_graph.snapshot.text.passages import Wanted, Within
from knotary_graph.snapshot.text.terms import stems

# So many namesakes are ranked by evidence.
_MAX_HOLDERS = 1000
# A first name or surname counts if so few different names have it.
_FEW_NAMES = 5
# So many nodes that have some words are looked at.
_MAX_SHARING = 100
_MAX_ADDRESSES = 20
_DETERMINERS = frozenset(["a", "an", "the", "our", "your", "my", "their", "its", "any", "each", "every", "no"])
_BEFORE_A_PERSON = frozenset(["mr", "mrs", "ms", "miss", "dr", "prof"])
_BEFORE_A_SPEAKER = frozenset(["did", "does", "has"])
_BEFORE_A_KEY = frozenset(["#", "no", "nr", "number", "id", "key", "code", "ref", "order", "invoice", "ticket"])
_KINDS_OF_PERSON = frozenset(stems(["person", "people", "employee", "staff", "contact", "user", "member", "author"]))
_AROUND_A_KEY = re.compile(r"^(?:\W|mailto:)+|(?:['\u2019]s)?\W{0,8}$")
_YEAR = re.compile(r"(19|20)\d\d")


class Mentioning:
    """Looks up the words of one prompt. Each `by_` method gives the nodes that they name in that way."""

    def __init__(self, reading: GraphReading, prompt: Wording) -> None:
        self._graph, self._names, self._passages, self._prompt = reading.graph, reading.names, reading.passages, prompt
        self._entities = [
            one for one in self._graph.entities if one.naming.ground and one is not reading.graph.documents
        ]
        self._positions = [nodes.position for nodes in self._entities]
        self._persons = tuple(nodes.position for nodes in self._entities if _is_of_persons(nodes))
        self._own = tuple(nodes.position for nodes in self._entities if not nodes.naming.extracted)
        self._addresses = 0
        # A long prompt repeats its names.
        self._holders, self._with_ends = cache(self._find_holders), cache(self._find_with_ends)
        self._is_common = cache(self._find_is_common)

    def by_name(self, start: int, length: int, name: str) -> Sequence[int]:
        """By a whole name or alias. An ordinary word may name a product, but no person and nothing extracted."""
        nodes = self._holders(name)
        if not nodes or (length == 1 and not self._is_name(start)):
            return [node for node in nodes if not ((of := self._of(node)).naming.extracted or _is_of_persons(of))]
        # "Kean" in a text may be the Steven J Kean of the headers, and so may "Steven Kean".
        is_found_person = any(self._of(node).naming.extracted == "Person" for node in nodes)
        return list(dict.fromkeys([*nodes, *self._with_ends(name, self._persons)])) if is_found_person else nodes

    def by_first_and_last_name(self, start: int) -> Sequence[int]:
        """By a person's name without what stands in its middle."""
        stands_out = self._prompt.stands_out(start) and self._prompt.stands_out(start + 1)
        return (
            list(self._with_ends(" ".join(self._prompt.words[start : start + 2]), self._persons)) if stands_out else []
        )

    def by_short_name(self, start: int, length: int, name: str) -> Sequence[int]:
        """By a name without its legal form."""
        if not any(map(self._prompt.stands_out, range(start, start + length))):
            return []
        longer = self._names.continuing(name, self._positions)
        nodes = [node for node, rest in longer if rest in _legal_forms()]
        return nodes if length > 1 or (nodes and self._is_name(start)) else []

    def possible_parts(self) -> Iterator[int]:
        """The positions of the words that may be a first name or a surname."""
        prompt = self._prompt
        words = {word for word in set(prompt.words) - SMALL_WORDS if word.isalpha() and len(word) > 1}
        unusual, cues = {word for word in words if not is_ordinary(word)}, _BEFORE_A_PERSON | _BEFORE_A_SPEAKER
        likely = {
            at for at, word in enumerate(prompt.words) if word in unusual or (at and prompt.words[at - 1] in cues)
        }
        return (at for at in sorted(likely.union(prompt.capitalised)) if prompt.words[at] in words)

    def by_part_of_name(self, at: int) -> Sequence[int]:
        """By a first name or surname that few have. With its capital, it may be that of any node."""
        prompt = self._prompt
        if prompt.before(at) in _DETERMINERS or not (prompt.stands_out(at) or self._is_marked(at)):
            return []
        # In "Peter Smith", Peter is not Peter Quill.
        beside = (other for other in (at - 1, at + 1) if 0 <= other < len(prompt.words))
        if prompt.has_capital(at) and any(self._goes_on(at, other) for other in beside):
            return []
        names = self._with_ends(prompt.words[at], self._persons)
        if not names and prompt.has_capital(at):
            names = self._with_ends(prompt.words[at], self._own)
        return list(names) if 0 < len(set(names.values())) <= _FEW_NAMES and self._is_name(at) else []

    def possible_keys(self) -> Iterator[tuple[int, int, str]]:
        """The start, the length in words and the text of each chunk that may be a key or an address."""
        prompt, labels = self._prompt, {word for nodes in self._entities for word in label_words(nodes.entity)}
        after_label = {prompt.chunk_of[at] + 1 for at, word in enumerate(prompt.words) if word in labels}
        for number, chunk in enumerate(prompt.chunks):
            if not chunk.isalpha() or number in after_label or (chunk.isupper() and prompt.has_case):
                start, end = bisect_left(prompt.chunk_of, number), bisect_right(prompt.chunk_of, number)
                if start < end and prompt.words[start] == "#":
                    start += 1
                if start < end and prompt.words[start] not in SIGNS and (key := _AROUND_A_KEY.sub("", chunk)):
                    yield start, min(end - start, len(words_of(key))), key

    def by_key(self, start: int, key: str) -> Sequence[int]:
        """By a key or an address. A short number or a plain word is a key only if the word before it says so."""
        prompt = self._prompt
        # As in "order 7", or "order no. 7".
        before = set(prompt.words[max(0, start - 1 - (prompt.before(start) in _BEFORE_A_KEY)) : start])
        if key.lower() not in SMALL_WORDS:
            labelled = [one.position for one in self._entities if before.intersection(label_words(one.entity))]
            if found := keyed(self._graph, key, labelled):
                return found
        if key.isdigit():
            is_key = not before.isdisjoint(_BEFORE_A_KEY) or (len(key) > 3 and not _YEAR.fullmatch(key))
        else:
            is_key = not key.isalpha() or (key.isupper() and len(key) > 2 and prompt.has_case)
        found = keyed(self._graph, key, self._positions) if is_key else []
        if "@" in key and self._addresses < _MAX_ADDRESSES:
            self._addresses += 1
            found += [node for nodes in self._entities if not nodes.naming.extracted for node in nodes.addressed(key)]
        return list(dict.fromkeys(found))[:_MAX_HOLDERS]

    def _of(self, node: int) -> Nodes:
        return self._graph.entities[node >> ROW_BITS]

    def _is_marked(self, at: int) -> bool:
        """Whether the words around one say that it is a person: "Mr. Green", "Green's", "what did mark say"."""
        prompt = self._prompt
        after = prompt.words[at + 1] if at + 1 < len(prompt.words) else ""
        return (
            prompt.before(at) in _BEFORE_A_PERSON
            or (after == "s" and prompt.has_capital(at))
            or (after in SPEAKING and prompt.before(at) in _BEFORE_A_SPEAKER and prompt.words[at] not in SMALL_WORDS)
        )

    def _is_name(self, at: int) -> bool:
        """Whether a word by itself is meant as a name."""
        prompt = self._prompt
        if prompt.is_proper(at) or self._is_marked(at):
            return prompt.words[at] != "i"
        return not (is_ordinary(prompt.words[at]) or self._is_common(prompt.words[at]))

    def _goes_on(self, at: int, other: int) -> bool:
        """Whether the word beside one belongs to the same name."""
        prompt = self._prompt
        return (
            prompt.is_proper(other)
            and prompt.words[other] not in SMALL_WORDS | _BEFORE_A_PERSON
            and prompt.written(min(at, other)).isalpha()
        )

    def _find_holders(self, name: str) -> list[int]:
        return self._names.named(name, self._positions, _MAX_HOLDERS)

    def _find_with_ends(self, phrase: str, positions: tuple[int, ...]) -> dict[int, frozenset[str]]:
        """The nodes whose names have some words at their ends, and those ends. An address ends at its @."""
        words, found = phrase.split(), {}
        for node in self._names.with_words(words, positions, _MAX_SHARING, prefixes=False) if positions else ():
            name = words_of(self._graph.name_of(node).partition("@")[0])
            if (ends := frozenset(name[:1] + name[-1:])).issuperset(words):
                found[node] = ends
        return found

    def _find_is_common(self, word: str) -> bool:
        """Whether the documents mostly write a word in lower case, as they would a word of their trade."""
        if not (self._passages and (terms := tuple(stems([word])))):
            return False
        found = self._passages.best(Wanted({terms: 1}), Within(lambda _: True), 8)
        spelling = re.compile(rf"(?<= ){re.escape(word)}(?= |[,.?]\s)", re.IGNORECASE)
        lower = [one.islower() for passage in found for one in spelling.findall(self._passages.text(passage))]
        return 2 * sum(lower) > len(lower)


def _is_of_persons(nodes: Nodes) -> bool:
    """Whether an entity's nodes are persons, as far as its name and the shape of their names tell."""
    return (
        nodes.naming.extracted == "Person"
        or len(nodes.naming.name) > 1
        or not _KINDS_OF_PERSON.isdisjoint(stems(label_words(nodes.entity)))
    )


@cache
def _legal_forms() -> frozenset[str]:
    from cleanco.termdata import terms_by_type

    forms = {" ".join(words_of(term)) for terms in terms_by_type.values() for term in terms}
    return frozenset(forms | {f"{before} {form}" for before in ("co", "& co", "and", "company") for form in forms})
