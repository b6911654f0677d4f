"""Finds the nodes that a prompt names: whole names and aliases, longest first."""

from typing import NamedTuple

from knotary_graph.server.reading import GraphReading
from knotary_graph.snapshot.index.words import SIGNS, words_of

MAX_ENTITIES = 500
MAX_NAME_WORDS = 32


class Named(NamedTuple):
    node: int
    matched: str
    ambiguous: bool
    # Its position among the candidates for its name.
    turn: int


def named_in(reading: GraphReading, prompt: str) -> tuple[list[Named], bool]:
    """The nodes that a prompt names, in its order, and whether there were too many to give."""
    graph, words = reading.graph, words_of(prompt)
    positions = [nodes.position for nodes in graph.entities if nodes.naming.ground and nodes is not graph.documents]
    taken, chosen = bytearray(len(words)), []
    holders: dict[str, list[int]] = {}
    for start, length, name in sorted(_names(reading, words), key=lambda found: (-found[1], found[0])):
        if 1 not in taken[start : start + length] and name not in SIGNS:
            if name not in holders:
                reading.check()
                holders[name] = reading.names.named(name, positions, MAX_ENTITIES + 1)
            if holders[name]:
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


def _names(reading: GraphReading, words: list[str]) -> list[tuple[int, int, str]]:
    """The start, length and text of each run of words that is a name. A run grows only while some name starts so."""
    found, growing = [], list(enumerate(words))
    for length in range(1, MAX_NAME_WORDS + 1):
        if not growing:
            break
        reading.check()
        whole = reading.names.starting({phrase for _, phrase in growing})
        alive = [(start, phrase) for start, phrase in growing if phrase in whole]
        found += [(start, length, phrase) for start, phrase in alive if whole[phrase]]
        growing = [(at, f"{phrase} {words[at + length]}") for at, phrase in alive if at + length < len(words)]
    return found
