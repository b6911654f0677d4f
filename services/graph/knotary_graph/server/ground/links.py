"""Where a passage leads: to the documents whose titles it has, its thread, its attachments, and what it mentions."""

import math
from collections.abc import Collection, Iterator, Sequence

from knotary_graph.server.ground.naming import runs_in
from knotary_graph.server.ground.wording import Wording
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.correspondence import documents_by_role
from knotary_graph.snapshot.index import ROW_MASK
from knotary_graph.snapshot.index.words import SMALL_WORDS
from knotary_graph.snapshot.text.passages import Passages, Phrase
from knotary_graph.snapshot.text.terms import stems

# A title, a node or a name that more documents have says little about any of them.
_MAX_TITLED, _MAX_SHARING, _MAX_HAVING = 4, 12, 60
_MAX_NEIGHBOURS, _MAX_NAMES = 20, 16
# How strong each kind of link is. A title's strength is 1.
_THREAD, _ENTITY, _NAME = 0.8, 0.4, 0.5


class Links:
    def __init__(self, reading: GraphReading, passages: Passages) -> None:
        self._reading, self._graph, self._passages = reading, reading.graph, passages

    def of(self, passage: int, wording: Wording) -> dict[int, float]:
        """The documents that a passage leads to, by row, each with the strength of its link."""
        linked: dict[int, float] = {}
        for row, strength in self._by_edges(self._passages.document[passage], wording):
            linked[row] = max(linked.get(row, 0), strength)
        return linked | dict.fromkeys(self.titled(wording, wording.capitalised), 1.0)

    def titled(self, wording: Wording, starts: Sequence[int]) -> dict[int, list[str]]:
        """The documents whose titles start at some words of a text, by row, each with its terms. The longest wins."""
        words, names, documents = wording.words, self._reading.names, [self._passages.documents.position]
        runs = [run for run in runs_in(names, words, starts, self._reading.check) if run.is_whole]
        taken, found = bytearray(len(words)), dict[int, list[str]]()
        for start, length, title, _ in sorted(runs, key=lambda run: -run.length):
            stands_out = wording.is_proper if length == 1 else wording.stands_out
            if 1 not in taken[start : start + length] and any(map(stands_out, range(start, start + length))):
                nodes = names.named(title, documents, _MAX_TITLED + 1)
                if 0 < len(nodes) <= _MAX_TITLED:
                    taken[start : start + length] = b"\1" * length
                    terms = stems(word for word in title.split() if word not in SMALL_WORDS)
                    found |= {node & ROW_MASK: terms for node in nodes}
        return found

    def names_in(self, wording: Wording, known: Collection[str]) -> dict[Phrase, float]:
        """The rare names of a text, with weights: its runs of capitalised words, but for those that are known."""
        counts: dict[Phrase, int] = {}
        for run in _capitalised_runs(wording):
            phrase = tuple(stems(wording.words[at] for at in run))
            if any(term not in known for term in phrase) and any(map(wording.stands_out, run)):
                counts[phrase] = min(map(self._passages.frequency, phrase))
        rare = sorted((phrase for phrase, count in counts.items() if 1 < count <= _MAX_HAVING), key=counts.__getitem__)
        return {phrase: _NAME / math.sqrt(len(phrase)) for phrase in rare[:_MAX_NAMES]}

    def _by_edges(self, row: int, wording: Wording) -> Iterator[tuple[int, float]]:
        documents, said = self._passages.documents, set(wording.words)
        for side in self._graph.sides[documents.position]:
            if side.other is documents or side.edges.relationship == "MENTIONS":
                for node in side.neighbours(side.run(documents.base | row)[:_MAX_NEIGHBOURS]):
                    if side.other is documents:
                        yield node & ROW_MASK, _THREAD
                    elif said.issuperset(Wording(self._graph.name_of(node)).words[:1]):
                        sharing = [rows for _, rows in documents_by_role(self._graph, node)]
                        if sum(map(len, sharing)) <= _MAX_SHARING:
                            yield from ((other, _ENTITY) for rows in sharing for other in rows)


def _capitalised_runs(wording: Wording) -> list[list[int]]:
    """The positions of capitalised words that stand together, with no small word or punctuation between them."""
    runs: list[list[int]] = []
    for at in wording.capitalised:
        if wording.words[at] not in SMALL_WORDS:
            in_one_chunk = wording.chunk_of[at - 1] == wording.chunk_of[at]
            if runs and runs[-1][-1] == at - 1 and (in_one_chunk or wording.written(at - 1)[-1].isalnum()):
                runs[-1].append(at)
            else:
                runs.append([at])
    return runs
