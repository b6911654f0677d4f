"""Finds the nodes that a prompt names. The longest run of words wins; of equal ones, a whole name or a key."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from knotary_graph.server.ground.mentioning import Mentioning
from knotary_graph.server.ground.wording import Wording
from knotary_graph.server.reading import GraphReading
from knotary_graph.snapshot.index.graph import Graph
from knotary_graph.snapshot.index.names import Names
from knotary_graph.snapshot.index.words import SIGNS, SMALL_WORDS

MAX_ENTITIES = 500
MAX_NAME_WORDS = 32

Finder = Callable[[], Sequence[int]]


class Named(NamedTuple):
    node: int
    matched: str
    ambiguous: bool
    # Its position among the candidates for its name, which are ranked by evidence.
    turn: int


class Run(NamedTuple):
    """Some words of a text that begin a name."""

    start: int
    length: int
    phrase: str
    is_whole: bool


def named_in(reading: GraphReading, prompt: Wording) -> tuple[list[Named], bool]:
    """The nodes that a prompt names, in its order, and whether there were too many to give."""
    taken, chosen = bytearray(len(prompt.words)), list[tuple[int, str]]()
    holders: dict[str, Sequence[int]] = {}
    ways: dict[tuple[int, int], list[Finder]] = {}
    for start, length, find in _readings(reading, prompt):
        ways.setdefault((start, length), []).append(find)
    for start, length in sorted(ways, key=lambda run: -run[1]):
        if 1 not in taken[start : start + length]:
            reading.check()
            name = " ".join(prompt.words[start : start + length])
            if nodes := _surest(reading.graph, ways[start, length]):
                if name not in holders:
                    holders[name] = reading.graph.by_evidence(nodes)
                taken[start : start + length] = b"\1" * length
                chosen.append((start, name))
    names = list(dict.fromkeys(name for _, name in sorted(chosen)))

    # Every name gets its first candidate before any gets a second, so one common name crowds out no other.
    turns = sorted((turn, order, node) for order, name in enumerate(names) for turn, node in enumerate(holders[name]))
    found: dict[int, Named] = {}
    for turn, order, node in sorted(turns[:MAX_ENTITIES], key=lambda one: (one[1], one[0])):
        ambiguous = len(holders[names[order]]) > 1
        if node not in found or (found[node].ambiguous and not ambiguous):
            found[node] = Named(node, names[order], ambiguous, turn)
    return list(found.values()), len(turns) > MAX_ENTITIES


def _surest(graph: Graph, finders: Sequence[Finder]) -> list[int]:
    """What the first way that finds any node gives. But what was only found in text hides no node of a table."""
    found: list[int] = []
    for find in finders:
        nodes = find()
        own = [node for node in nodes if not graph.locate(node)[0].naming.extracted]
        found += own if found else nodes
        if own:
            break
    return found


def runs_in(names: Names, words: Sequence[str], starts: Sequence[int], check: Callable[[], None]) -> Iterator[Run]:
    """Each run of words that begins a name, from some positions. A run grows only while some name starts so."""
    growing = [(at, words[at]) for at in starts]
    for length in range(1, MAX_NAME_WORDS + 1):
        if not growing:
            break
        check()
        whole = names.starting({phrase for _, phrase in growing})
        alive = [(start, phrase) for start, phrase in growing if phrase in whole]
        yield from (Run(start, length, phrase, whole[phrase]) for start, phrase in alive)
        growing = [(at, f"{phrase} {words[at + length]}") for at, phrase in alive if at + length < len(words)]


def _readings(reading: GraphReading, prompt: Wording) -> Iterator[tuple[int, int, Finder]]:
    """The ways in which words may name nodes, surest first: a start, a length, and how to find those nodes."""
    ways, words = Mentioning(reading, prompt), prompt.words
    runs = list(runs_in(reading.names, words, range(len(words)), reading.check))
    for start, length, phrase, is_whole in runs:
        if is_whole and phrase not in SIGNS:
            yield start, length, partial(ways.by_name, start, length, phrase)
    for start, length, key in ways.possible_keys():
        yield start, length, partial(ways.by_key, start, key)
    for start, length, phrase, _ in runs:
        if phrase not in SMALL_WORDS:
            yield start, length, partial(ways.by_short_name, start, length, phrase)
    parts = set(ways.possible_parts())
    for at in sorted(parts):
        if at + 1 in parts:
            yield at, 2, partial(ways.by_first_and_last_name, at)
        yield at, 1, partial(ways.by_part_of_name, at)
