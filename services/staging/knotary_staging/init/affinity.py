"""How likely it is, by names and by the look of the values, that one column refers to another."""

import re
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from knotary_staging.init.keys import ENOUGH_ROWS, NEARLY_UNIQUE, is_borrowed, leading_column, own_ids
from knotary_staging.init.table import Counts, Table
from knotary_staging.init.words import (
    ID_WORDS,
    PREPOSITIONS,
    endings,
    is_id,
    is_label,
    is_measure,
    is_row_number,
    singular,
    squashed,
    subject,
    words,
)

PEOPLE = ("employee", "staff", "user", "person")
MAX_KEY_CHARACTERS = 200
_SUPERIORS = ("parent", "manager", "reportsto", "boss", "supervisor", "managedby")
_ROLES = frozenset(["rep", "agent", "owner", "manager", "assignee", "author", "creator", "by"])
_ENDS = re.compile(r"from|to|origin|dest(ination)?|source|src|target|dst|home|away|winner|loser|sender|recipient")
_GENERIC = ("name", "title", "column1", "index", "date", "description", "label", "value", "type")
_CODES = re.compile(r"iata|icao|iso\d?|alpha\d?|abbr(ev|eviation)?|symbol|slug|e?mail|username|login")
_CONTACTS = re.compile(r"zip|post|plz|phone|tel|fax|mobile|ext")
# So many values are not all among another table's by chance.
_DISTINCTIVE_VALUES = 5


class Affinity(IntEnum):
    NONE = 0
    # It is only suggested, even if all its values are there.
    POSSIBLE = 1
    # It does refer, if nearly all its values are there.
    BY_VALUES = 2
    # Its name says so, and half of its values are enough.
    BY_NAME = 3
    EXACTLY_NAMED = 4


class Target(NamedTuple):
    """A column that others may refer to."""

    table: Table
    column: str
    # Whether it is the table's key, or the likeliest.
    is_main: bool

    @property
    def counts(self) -> Counts:
        return self.table.counts[self.column]


def targets_in(table: Table, nouns: Collection[str]) -> list[Target]:
    """The columns that tell a table's rows apart, and are not borrowed from another table."""
    own = [c for c in own_ids(table, nouns) if table.counts[c].distinct >= NEARLY_UNIQUE * table.different_rows]
    first = [c for c in [leading_column(table, nouns)] if c and table.is_unique(c) and not table.parent]
    main = (table.key if len(table.key) == 1 else own or first)[:1]

    def is_other_code(column: str) -> bool:
        counts, name = table.counts[column], squashed(column)
        is_own = subject(column, nouns) in ([], table.noun) or counts.distinct >= ENOUGH_ROWS
        named = (is_label(column, nouns) and is_own) or any(map(_CODES.fullmatch, words(column)))
        many = counts.distinct >= ENOUGH_ROWS and not (counts.numeric or counts.spaced)
        unique = counts.distinct == counts.filled > table.different_rows / 2
        return unique and ([column] == table.name or ((named or many) and not _CONTACTS.search(name)))

    return [
        Target(table, column, column in main)
        for column in table.columns
        if (column in main or is_other_code(column)) and can_join(table, column)
        if not is_borrowed(table, column, nouns)
    ]


def can_join(table: Table, column: str) -> bool:
    kind, counts = table.type_of(column), table.counts[column]
    plain = kind in ("text", "integer") or (kind == "float" and is_id(column))
    if not counts.filled or (is_row_number(column) and counts.distinct == counts.numeric == table.different_rows):
        return False
    return kind == "list" or (plain and counts.longest <= MAX_KEY_CHARACTERS)


def is_role(column: str, target: Table) -> bool:
    return not _ROLES.isdisjoint(words(column)) and target.noun[-1] in PEOPLE


def affinity(table: Table, column: str, target: Target, nouns: Collection[str]) -> Affinity:
    if table is target.table:
        return _within_table(table, column, target, nouns)
    about, counts, noun = singular(subject(column, nouns)), table.counts[column], "".join(target.table.noun)
    numeric = counts.numeric == counts.filled
    if table.parent and squashed(column) == "id":  # An order's products have the ids of products.
        about = table.noun[-1:]
    if numeric and not is_id(column, nouns) and about != subject(column, nouns):  # A plural, such as orders, counts.
        return Affinity.NONE
    # A column that is named after one table, its own too, does not refer to another whose name is a part of that.
    if "".join(about) != noun and "".join(about) in nouns:
        return Affinity.NONE
    if noun in endings(about) and (target.is_main or not numeric):
        if "".join(about) == noun and target.is_main:
            return Affinity.EXACTLY_NAMED
        return Affinity.BY_NAME if is_id(column, nouns) or not numeric else Affinity.POSSIBLE
    if squashed(column) == noun + squashed(target.column):
        return Affinity.BY_NAME
    if _is_the_larger_twin(table, column, target):
        return Affinity.NONE
    theirs = words(target.column)
    if subject(target.column, nouns) and squashed(target.column) not in _GENERIC:
        joined_id = is_label(theirs[-1]) and len(theirs[-1]) > 5 and theirs[-1].endswith(tuple(ID_WORDS))
        if words(column)[-len(theirs) :] == theirs or (joined_id and words(column)[-1:] == theirs[-1:]):
            return Affinity.BY_NAME if target.is_main else Affinity.BY_VALUES
    if [column] == table.key or column in table.name or (numeric and column in own_ids(table, nouns)):
        return Affinity.NONE
    return _by_numbers(table, column, target, nouns) if numeric else _by_texts(column, counts, target)


def _within_table(table: Table, column: str, target: Target, nouns: Collection[str]) -> Affinity:
    counts = table.counts[column]
    if column == target.column or [column] == table.key or is_measure(column):
        return Affinity.NONE
    about = subject(column, nouns)
    named = is_id(column) and about[1:][-1:] == table.noun[-1:] and about != table.noun
    if named or any(word in squashed(column) for word in _SUPERIORS):
        return Affinity.NONE if {"is", "has"} & set(words(column)) else Affinity.BY_VALUES
    distinctive = counts.numeric < counts.filled and counts.distinct >= _DISTINCTIVE_VALUES
    return Affinity.POSSIBLE if distinctive and target.is_main and not table.is_unique(column) else Affinity.NONE


def _is_the_larger_twin(table: Table, column: str, target: Target) -> bool:
    """Of two columns that could each refer to the other, the one with fewer values does, or else that without names."""
    counts, other = table.counts[column], target.table
    mine, theirs = (
        (counts.distinct, bool(table.name), other.entity),
        (target.counts.distinct, bool(other.name), table.entity),
    )
    return counts.distinct == counts.filled and counts.filled * 2 > table.different_rows and mine > theirs


def _by_texts(column: str, counts: Counts, target: Target) -> Affinity:
    many = counts.distinct >= _DISTINCTIVE_VALUES
    distinctive = (many and counts.longest > 1) or (counts.distinct > 1 and counts.longest > 2)
    if not target.is_main:
        is_name = target.column in target.table.name
        return Affinity.BY_VALUES if distinctive and (many or not is_name) else Affinity.NONE
    named = (is_label(column) and counts.distinct > 1) or is_role(column, target.table) or _is_end(column)
    return Affinity.BY_VALUES if distinctive or (named and counts.longest > 1) else Affinity.POSSIBLE


def _by_numbers(table: Table, column: str, target: Target, nouns: Collection[str]) -> Affinity:
    """Small numbers are in every table's ids, so it takes a hint in the name, or ids that are few and far between."""
    counts, theirs, noun = table.counts[column], target.counts, target.table.noun
    is_year = counts.low >= 1800 and counts.high <= 2200 and not is_id(column)
    if not target.is_main or is_measure(column) or is_year or column in target.table.columns:
        return Affinity.NONE
    about = [word for word in subject(column, nouns) if word not in PREPOSITIONS]
    pointing = is_id(column, nouns) or about != words(column)
    shortened = 0 < len(about) <= len(noun) and all(
        len(word) > 2 and whole.startswith(word) for word, whole in zip(about, noun[-len(about) :], strict=True)
    )
    covering = counts.distinct * 3 >= theirs.distinct
    paired = _is_end(column) and sum(map(_is_end, table.columns)) > 1
    if (pointing and (shortened or is_role(column, target.table))) or (paired and covering):
        return Affinity.BY_VALUES
    scattered = all(one.distinct * 3 < one.high - one.low for one in (counts, theirs)) and counts.low >= 10
    large = min(counts.low, theirs.low) >= 1000 and (pointing or paired)
    if counts.distinct >= _DISTINCTIVE_VALUES and (scattered or large):
        return Affinity.BY_VALUES
    return Affinity.POSSIBLE if (pointing and covering) or paired else Affinity.NONE


def _is_end(column: str) -> bool:
    """Whether a column is named as one end of a journey, a message or a match."""
    return any(map(_ENDS.fullmatch, words(column)))
