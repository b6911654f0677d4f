"""Ranks passages for a question: by its words, by the nodes that it names, and by one link from the best."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from knotary_graph.server.ground.links import Links
from knotary_graph.server.ground.periods import Period
from knotary_graph.server.ground.question import Question
from knotary_graph.server.ground.wording import SPEAKING, Wording
from knotary_graph.server.reading import GraphReading
from knotary_graph.server.reads.correspondence import RECEIVED, SENT, documents_by_role
from knotary_graph.snapshot.index.words import SMALL_WORDS
from knotary_graph.snapshot.text.passages import WEIGHTS, Passages, Phrase, Wanted, Within
from knotary_graph.snapshot.text.terms import stems, terms_of

_CANDIDATES, _LINKED, _LATEST, _SEEDS = 30, 5, 4, 3
_MAX_TERMS, _MAX_PAIRS, _MAX_NAMES, _MAX_NAMESAKES = 24, 8, 12, 20
# What two of the question's words count for if they stand together, on top of what each does.
_PAIR = 0.1
# What the words of a correspondent's name count for. Who sent a mail says more than whose name is in it.
_CORRESPONDENT = 0.3
# What a document gains from a named node, by the node's role in it, as a multiple of the node's rarity.
_ROLES, _OTHER_ROLE, _ASKED_ROLE, _LEAST_RARITY = {SENT: 1.2, RECEIVED: 0.8}, 0.5, 1.5, 3.0
_ROLE_WORDS = {SENT: SPEAKING, RECEIVED: frozenset(["receive", "received", "get", "got"])}
# What a document gains if the question has its title, as a multiple of the rarity of the title's words.
_TITLE = 1.2
# A link passes on this share of its passage's score, and never ranks anything above that passage.
_PASSED_ON, _BELOW = 0.7, 0.99
# The share that a name passes on, if it is only in the texts. Its own rarity counts too.
_PASSED_BY_NAME = 0.2
# The score of a passage that only its date or its people speak for, before what those add.
_UNMATCHED = 1.0
# What a document's next passage counts for, after each of its better ones.
_SAME_DOCUMENT = 0.7
# A passage with less than this share of the best score is left out.
_LEAST_SHARE = 0.25


class _Involved(NamedTuple):
    """The documents in which the bearers of one name have one role."""

    name: str
    role: str
    rows: set[int]
    lift: float


def ranked_passages(reading: GraphReading, passages: Passages, question: Question) -> list[int]:
    """The passages that bear on a question, most useful first."""
    return _Ranking(reading, passages, question).ranked()


class _Ranking:
    def __init__(self, reading: GraphReading, passages: Passages, question: Question) -> None:
        self._reading, self._passages, self._question = reading, passages, question
        self._links = Links(reading, passages)
        self._involved = list(self._involvements())
        self._weights = self._weighted_words()
        self._within = _within(passages, question.period)

    def ranked(self) -> list[int]:
        scores = self._direct()
        for seed, score in [(seed, scores[seed]) for seed in self._in_order(scores)[:_SEEDS]]:
            self._reading.check()
            for passage, linked in self._linked(seed, score):
                scores[passage] = max(scores.get(passage, 0), linked)
        least = _LEAST_SHARE * max(scores.values(), default=0)
        return self._in_order({passage: score for passage, score in scores.items() if score >= least})

    def _direct(self) -> dict[int, float]:
        """Scores by the question's own words and names."""
        passages, wanted, within = self._passages, Wanted(self._weights), self._within
        scores = passages.best(wanted, within, _CANDIDATES)
        if (period := self._question.period) and passages.dated:
            # A mail of May that speaks of June bears on June too.
            if said := dict.fromkeys((tuple(stems(date.split())) for date in period.said), 0.0):
                scores |= passages.best(wanted._replace(one_of=said), Within(lambda _: True), _LINKED)
            if not self._involved:
                self._add_latest(scores, [row for span in period.spans for row in passages.between(*span)[-_LATEST:]])
        if self._involved:
            scores |= passages.best(
                wanted, within.among(set().union(*(one.rows for one in self._involved))), _CANDIDATES
            )
        for one in self._involved:
            self._add_latest(scores, one.rows)
        titled = self._links.titled(self._question.wording, range(len(self._question.wording.words)))
        scores = {passages.of(row)[0]: 0.0 for row in titled if self._allows(row)} | scores
        for passage in scores:
            row, lifts = passages.document[passage], defaultdict[str, float](float)
            for one in self._involved:
                if row in one.rows:
                    lifts[one.name] = max(lifts[one.name], one.lift)
            lift = sum(lifts.values()) + _TITLE * sum(map(passages.rarity, titled.get(row, ())))
            scores[passage] += lift * WEIGHTS[passages.kind(passage)]
        return scores

    def _linked(self, seed: int, score: float) -> Iterable[tuple[int, float]]:
        """Scores for what one passage leads to. There, the words of the question that it lacks count."""
        passages, text, source = self._passages, self._passages.text(seed), self._passages.document[seed]
        has = {*terms_of(text), *terms_of(passages.title_of(source))}
        remaining = {phrase: weight for phrase, weight in self._weights.items() if not has.issuperset(phrase)}
        wording = Wording(text)
        linked = {row: how for row, how in self._links.of(seed, wording).items() if row != source and self._allows(row)}
        found = passages.best(Wanted(remaining), self._within.among(linked), _CANDIDATES) if linked else {}
        for row in linked.keys() - {passages.document[passage] for passage in found}:
            found[passages.of(row)[0]] = 0
        for passage, own in found.items():
            yield passage, min(_BELOW * score, _PASSED_ON * score * linked[passages.document[passage]] + own)
        if remaining and (names := self._links.names_in(wording, {phrase[0] for phrase in self._weights})):
            elsewhere = Within(lambda row: row != source and self._within.test(row), self._within.rows)
            for passage, own in passages.best(Wanted(remaining, one_of=names), elsewhere, _LINKED).items():
                yield passage, min(_BELOW * score, _PASSED_BY_NAME * score + own)

    def _add_latest(self, scores: dict[int, float], rows: Collection[int]) -> None:
        """Adds the openings of the latest of some documents, for a question that shares no word with its answer."""
        passages = self._passages
        scored = {passages.document[passage] for passage in scores}
        for row in passages.latest(rows, self._allows, _LATEST):
            if row not in scored:
                scores[passages.of(row)[0]] = _UNMATCHED

    def _allows(self, row: int) -> bool:
        return self._within.test(row) and self._passages.is_current(row)

    def _in_order(self, scores: dict[int, float]) -> list[int]:
        def ordered(scores: dict[int, float]) -> list[int]:
            return sorted(scores, key=lambda one: (round(scores[one], 3), self._passages.lateness(one)), reverse=True)

        better, spread = Counter[int](), {}
        for passage in ordered(scores):
            row = self._passages.document[passage]
            spread[passage] = scores[passage] * _SAME_DOCUMENT ** better[row]
            better[row] += 1
        return ordered(spread)

    def _involvements(self) -> Iterable[_Involved]:
        by_name: dict[str, dict[str, set[int]]] = {}
        for one in self._question.named:
            if one.turn < _MAX_NAMESAKES and (one.matched in by_name or len(by_name) < _MAX_NAMES):
                roles = by_name.setdefault(one.matched, defaultdict(set))
                for role, documents in documents_by_role(self._reading.graph, one.node):
                    roles[role].update(documents)
        for name, roles in by_name.items():
            count = sum(map(len, roles.values()))
            for role, rows in roles.items():
                rarity = max(_LEAST_RARITY, math.log(self._passages.documents.count / count))
                asked = _ASKED_ROLE if self._question.says_any(_ROLE_WORDS.get(role, ())) else 1
                yield _Involved(name, role, rows, rarity * _ROLES.get(role, _OTHER_ROLE) * asked)

    def _weighted_words(self) -> dict[Phrase, float]:
        """The question's rarest terms, and the pairs of them that stand together."""
        words, period = self._question.wording.words, self._question.period
        # Where dates narrow the documents, the 4 of "4 May" is no word by itself.
        dates = [date.split() for date in period.said] if period and self._passages.dated else []
        left_out = SMALL_WORDS.union(*dates)
        lesser = {word for one in self._involved if one.role in _ROLES for word in one.name.split()}
        if lesser:
            lesser.update(*_ROLE_WORDS.values())
        weights = {
            term: _CORRESPONDENT if word in lesser else 1.0
            for word in dict.fromkeys(words)
            if word not in left_out
            for term in stems([word])
        }
        counts = {term: count for term in weights if (count := self._passages.frequency(term))}
        kept = {term: weights[term] for term in sorted(counts, key=counts.__getitem__)[:_MAX_TERMS]}
        pairs = [pair for pair in dict.fromkeys(pairwise(stems(words))) if pair[0] in kept and pair[1] in kept]
        together: dict[Phrase, float] = {pair: _PAIR * min(kept[pair[0]], kept[pair[1]]) for pair in pairs[:_MAX_PAIRS]}
        together |= {tuple(stems(date)): 1 for date in dates}
        return {**{(term,): weight for term, weight in kept.items()}, **together}


def _within(passages: Passages, period: Period | None) -> Within:
    """The documents of a period, and those without a date."""
    if not (period and passages.dated):
        return Within(lambda _: True)
    rows = set(chain(passages.undated(), *(passages.between(*span) for span in period.spans)))
    return Within(rows.__contains__, rows)
