"""Finds a snapshot's passages by their words. A passage is a number: its position among all, in reading order."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from tantivy import Occur, Query

from knotary.errors import DamagedError
from knotary_graph.snapshot.index.arrays import Arrays
from knotary_graph.snapshot.index.graph import Nodes
from knotary_graph.snapshot.text import PASSAGES
from knotary_graph.snapshot.text.cutting import Kind
from knotary_graph.snapshot.text.terms import SCHEMA, open_index

# What a match counts for in each kind of passage.
WEIGHTS = {Kind.OWN: 1.0, Kind.CLOSING: 0.9, Kind.FOOTER: 0.6, Kind.QUOTED: 0.7, Kind.HEADERS: 0.3}
_SCALE, _KINDS = 4, tuple(Kind)
# Of up to so many documents, the entries are listed before a search. Of more, it finds enough by chance.
_MAX_LISTED = 5000
# Tantivy adds up in single precision, in an order that depends on its segments. Scores this close are equal.
_TIE = 1 - 1e-5

# One term, or several in a row.
Phrase = tuple[str, ...]


class Wanted(NamedTuple):
    """What a passage is to hold: one or more of `any_of`, each with its weight, and all of `all_of`."""

    any_of: Mapping[Phrase, float]
    all_of: Sequence[Phrase] = ()
    # If there are any, one of these too. Only the best counts.
    one_of: Mapping[Phrase, float] = {}


class Within(NamedTuple):
    """The documents to look in, by row: those that pass the test. `rows`, if it is given, includes them all."""

    test: Callable[[int], bool]
    rows: Collection[int] | None = None

    def among(self, rows: Collection[int]) -> "Within":
        return Within(lambda row: row in rows and self.test(row), rows)


class PassagePlace(NamedTuple):
    """Where a passage's first word is in the record of its document, as an Origin says that."""

    line: int
    page: int
    sheet: str
    line_is: str
    member: str
    # Where today's file has it; 0 if none does.
    now_record: int
    now_line: int


PLACE_TYPES = {name: "integer" if kind is int else "text" for name, kind in PassagePlace.__annotations__.items()}


def stored_weight(kind: Kind) -> float:
    """The value that makes Tantivy apply a kind's weight. It multiplies by log2(2 + value), which is at least 1."""
    return math.pow(2, WEIGHTS[kind] * _SCALE) - 2


class Passages:
    """A snapshot's text index. It is safe from many threads."""

    def __init__(self, folder: Path, documents: Nodes) -> None:
        arrays, self.documents = Arrays(folder / PASSAGES), documents
        self.document, self.start, self.end, self.entry = map(arrays.__getitem__, ("document", "start", "end", "entry"))
        self._kind, self._first, self._by_date = map(arrays.__getitem__, ("kind", "first", "by_date"))
        self._by_entry, self._entries = arrays["by_entry"], arrays["by_entry/entry"]
        self._place = [arrays.column(f"place/{name}", kind) for name, kind in PLACE_TYPES.items()]
        # For each document, a number that is greater for a later one.
        self._date_order = arrays["date_order"]
        self.date_of: Callable[[int], datetime | None] = documents.properties["date"]
        self._superseded = documents.properties["superseded"]
        # Those without a date come last.
        self.dated = bisect_left(self._by_date, True, key=lambda row: self.date_of(row) is None)
        try:
            self._searcher = open_index(folder).searcher()
        except ValueError as error:
            raise DamagedError(f"{folder} is not a text index: {error}") from error

    def of(self, document: int) -> range:
        return range(self._first[document], self._first[document + 1])

    def kind(self, passage: int) -> Kind:
        return _KINDS[self._kind[passage]]

    def text(self, first: int, last: int | None = None) -> str:
        """The words of a passage; or of a run of them, in one document."""
        end = self.end[first if last is None else last]
        return self.documents.text_start("text", self.document[first], end)[self.start[first] :]

    def place(self, passage: int) -> PassagePlace:
        return PassagePlace(*(column(passage) for column in self._place))

    def copies(self, entry: int) -> memoryview:
        """The passages that have an entry's words, earliest first."""
        first = bisect_left(self._entries, entry)
        return self._by_entry[first : bisect_right(self._entries, entry, first)]

    def title_of(self, document: int) -> str:
        return self.documents.properties["title"](document) or ""

    def latest(self, documents: Collection[int], test: Callable[[int], bool], most: int) -> list[int]:
        """The latest of some documents that pass a test."""
        return list(islice(filter(test, sorted(documents, key=self._date_order.__getitem__, reverse=True)), most))

    def is_current(self, document: int) -> bool:
        return not self._superseded(document)

    def between(self, first: datetime, end: datetime) -> memoryview:
        """The documents that are dated from one moment until before another."""
        start, stop = (bisect_left(self._by_date, at, hi=self.dated, key=self._moment) for at in (first, end))
        return self._by_date[start:stop]

    def undated(self) -> memoryview:
        return self._by_date[self.dated :]

    def frequency(self, term: str) -> int:
        """How many entries have a term."""
        return self._searcher.doc_freq("words", term)

    def rarity(self, term: str) -> float:
        """What BM25 gives for a term, in a passage of average length that has it once."""
        return math.log((self._searcher.num_docs + 1) / (self.frequency(term) + 0.5))

    def best(self, wanted: Wanted, within: Within, most: int) -> dict[int, float]:
        """The passages that match best, by BM25, with their scores. Of equal scores, the later document's is first.

        An entry is given once, as its earliest copy within those documents.
        """
        if not (clauses := _clauses(wanted)):
            return {}
        entries, limit, total = self._entries_in(within), 2 * most, self._searcher.num_docs
        if entries is not None and len(entries) ** 2 <= most * total:
            # So few are quicker named to Tantivy. With more, it is quicker to ask for more hits, and sift them.
            listed = Query.term_set_query(SCHEMA, "entry", list(entries))
            clauses.append((Occur.Must, Query.const_score_query(listed, 0)))
        elif entries:
            limit = limit * total // len(entries)
        query = Query.boolean_query(clauses)
        while True:
            hits = self._searcher.search(query, limit, count=False, weight_by_field="weight").hits
            hit_entries = cast(list[int], self._searcher.fast_field_values("entry", [address for _, address in hits]))
            kept = [(hits[at][0], entry) for at, entry in enumerate(hit_entries) if entries is None or entry in entries]
            found: list[tuple[int, float]] = []
            for score, tied in _ties(kept, cut_at=hits[-1][0] if len(hits) == limit else 0):
                passages = [one for entry in tied if (one := self._first_copy(entry, within)) >= 0]
                found += [(one, score / _SCALE) for one in sorted(passages, key=self.lateness, reverse=True)]
                if len(found) >= most:
                    break
            if len(found) >= most or len(hits) < limit:
                return dict(found[:most])
            limit *= 8

    def lateness(self, passage: int) -> tuple[int, int]:
        """What breaks a tie between passages: the greater comes first."""
        return self._date_order[self.document[passage]], -passage

    def _moment(self, document: int) -> datetime:
        return self.date_of(document) or datetime.min  # noqa: DTZ901

    def _first_copy(self, entry: int, within: Within) -> int:
        for passage in self.copies(entry):
            if within.test(document := self.document[passage]) and self.is_current(document):
                return passage
        return -1

    def _entries_in(self, within: Within) -> set[int] | None:
        """The entries of the documents to look in, if those are known and not too many."""
        if within.rows is None or len(within.rows) > _MAX_LISTED:
            return None
        return set().union(*(self.entry[self._first[row] : self._first[row + 1]] for row in within.rows))


def _clauses(wanted: Wanted) -> list[tuple[Occur, Query]]:
    clauses = [(Occur.Must, _query(phrase, 1)) for phrase in wanted.all_of]
    if wanted.any_of:
        either = Query.boolean_query([(Occur.Should, _query(*one)) for one in wanted.any_of.items()])
        clauses.append((Occur.Should if wanted.all_of else Occur.Must, either))
    if wanted.one_of:
        clauses.append((Occur.Must, Query.disjunction_max_query([_query(*one) for one in wanted.one_of.items()])))
    return clauses


def _query(phrase: Phrase, weight: float) -> Query:
    if len(phrase) > 1:
        return Query.boost_query(Query.phrase_query(SCHEMA, "words", list(phrase)), weight)
    return Query.boost_query(Query.term_query(SCHEMA, "words", phrase[0], "freq"), weight)


def _ties(hits: Sequence[tuple[float, int]], cut_at: float) -> Iterator[tuple[float, list[int]]]:
    """The runs of equal scores among hits that come best first, each with its entries.

    A run at the score where the hits were cut off is left out: which of its members got in depends on the segments.
    """
    first = 0
    for at, (score, _) in enumerate(hits, 1):
        if at == len(hits) or hits[at][0] < score * _TIE:
            if not cut_at or cut_at < score * _TIE:
                yield hits[first][0], [entry for _, entry in hits[first:at]]
            first = at
