"""A table, and what has been found out about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from knotary.model.names import fold
from knotary.model.sources import Source
from knotary_staging.init.words import noun_of
from knotary_staging.readers.tables import Cells
from knotary_staging.sources.databases.database import Declared


class Counts(NamedTuple):
    """Counts of a column's values, among the rows that differ."""

    filled: int
    distinct: int
    numeric: int
    longest: int
    # How many different values have a space in them.
    spaced: int
    # The least and the greatest whole number.
    low: int
    high: int


@dataclass(eq=False)
class Table:
    title: str
    # The source, as the model will have it.
    options: dict[str, Any]
    cells: Cells
    rows: int
    declared: Declared | None = None
    # The files that a build will read, in their order.
    paths: Sequence[str] = ()
    # For the objects of an array inside other rows: the table of those, and the path to the array.
    parent: "Table | None" = None
    each: str = ""
    rename: dict[str, str] = field(default_factory=dict)
    # What a person should check, of the source and of the entity.
    source_doubts: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    # A temporary table of the rows that differ, and its size.
    different: str = ""
    different_rows: int = 0
    counts: dict[str, Counts] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    # Whether only its values speak for the key.
    key_is_guess: bool = False
    # Whether one id may stand for different things in different files.
    ids_restart: bool = False
    mode: str = "merge"
    name: list[str] = field(default_factory=list)
    location: dict[str, str] = field(default_factory=dict)
    # The columns that hold arrays of objects.
    arrays: list[str] = field(default_factory=list)
    compute: dict[str, str] = field(default_factory=dict)
    is_link: bool = False
    source_name: str = ""
    entity: str = ""

    @property
    def columns(self) -> Sequence[str]:
        return self.cells.names

    @cached_property
    def noun(self) -> list[str]:
        return noun_of(self.title)

    def source(self, **changes: Any) -> Source:
        return Source.model_construct(**(self.options | changes))

    def own_type(self, column: str) -> str:
        return self.cells.types.get(fold(column), "text")

    def type_of(self, column: str) -> str:
        return self.types.get(column) or self.own_type(column)

    def spelt(self, names: Sequence[str]) -> list[str]:
        """Some names as the table's columns spell them, or none if it lacks one."""
        columns = {fold(column): column for column in self.columns}
        return [columns[fold(name)] for name in names] if set(map(fold, names)) <= columns.keys() else []

    def is_unique(self, column: str) -> bool:
        return self.counts[column].distinct == self.different_rows


class Reference(NamedTuple):
    table: Table
    columns: Sequence[str]
    target: Table
    by: Sequence[str]
    # Why it is only suggested.
    doubt: str = ""
    # How many of its values find no row, if any do.
    remark: str = ""
