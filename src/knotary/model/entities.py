"""The model's `entities`."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import Literal

from pydantic import Field

from knotary.model.expressions import parse_expression
from knotary.model.fields import (
    ExpressionText,
    PropertyName,
    PropertyNames,
    PropertyType,
    RowAllowance,
    Section,
    Text,
    Texts,
)
from knotary.model.identity import IdentityOptions
from knotary.model.names import ENGINE_KEY, fold
from knotary.model.relationships import GraphOptions

Mode = Literal["insert", "update", "preserving-merge", "merge", "delete"]


class Import(Section):
    source: str = Field("", alias="from")
    """The source to read."""
    id: Text | None = None
    """The import's name; by default, that of its source."""
    mode: Mode = "preserving-merge"
    """What to do with new, staged and missing keys."""
    distinct: bool = False
    """Count rows that are equal in every imported column as one."""
    duplicates: Literal["first", "last"] | None = None
    """Which row to keep when a file has a key twice. By default that is an error."""
    overlap: Literal["once", "keep"] = "once"
    """Without a `key`: whether a row that several files have counts once, or is kept for each."""
    columns: dict[PropertyName, Texts] | None = None
    """Property: column, or the names that the column has had. Only these are imported."""
    rename: dict[PropertyName, Texts] = Field(default_factory=dict)
    """Property: the other names that its column has had. The rest of the columns are imported too."""
    each: Text | None = None
    """A JSON array or Parquet list in each row. Its objects are the rows, with the outer fields as parent.NAME."""
    compute: dict[PropertyName, ExpressionText] = Field(default_factory=dict)
    """Property: a DuckDB expression over the row's properties, and those computed before it."""
    where: ExpressionText | None = None
    """A condition over the row's properties. Rows that fail it are skipped."""
    max_rejects: RowAllowance = "0"
    """How many bad rows may be set aside without failing the build: a number, or a percentage."""

    @property
    def label(self) -> str:
        return self.id or self.source

    def column_names(self, name: str) -> list[str]:
        """What a property's column may be called."""
        listed = next((names for mapped, names in (self.columns or {}).items() if fold(mapped) == fold(name)), [name])
        return listed + next((names for mapped, names in self.rename.items() if fold(mapped) == fold(name)), [])

    def columns_behind(self, names: Iterable[str]) -> list[list[str]]:
        """The columns that some properties are read or computed from, each with the names that it may have."""
        return [self.column_names(name) for name in self.inputs_of(names)]

    def rejects_allowed(self, read: int) -> int:
        if self.max_rejects.endswith("%"):
            return int(read * Fraction(self.max_rejects[:-1]) / 100)
        return int(self.max_rejects)

    def inputs_of(self, names: Iterable[str]) -> list[str]:
        """The properties read from columns that these properties are, or are computed from."""
        needed = {fold(name): name for name in names}
        for name, text in reversed(self.compute.items()):
            if needed.pop(fold(name), None):
                needed |= {fold(used): used for used in parse_expression(text).properties}
        return list(needed.values())

    @property
    def filtered_by(self) -> tuple[str, ...]:
        return parse_expression(self.where).properties if self.where else ()


class Context(Section):
    role: PropertyName | None = None
    """The property that says what a node does."""
    location: PropertyName | None = None
    """The property that says where it is."""
    contact: PropertyName | None = None
    """The property that says how to reach it."""


class ReaderOptions(Section):
    ground: bool = True
    """`false` keeps its names from being matched in prompts."""
    context: Context | None = None
    """The properties that the gateway's context route gives."""


class Entity(Import, ReaderOptions, GraphOptions, IdentityOptions):
    key: PropertyNames = Field(default_factory=list)
    """The properties that tell one row from another. Without them, every row is a node or an edge."""
    name: PropertyNames = Field(default_factory=list)
    """The properties that, joined with spaces, name a node."""
    aliases: PropertyNames = Field(default_factory=list)
    """Properties that hold other names."""
    types: dict[PropertyName, PropertyType] = Field(default_factory=dict)
    """Property: integer, float, decimal(p,s), boolean, date, timestamp or list. The rest are text."""
    imports: list[Import] = Field(default_factory=list)
    """Several imports, in place of `from`. Options beside this list are their defaults."""

    @cached_property
    def all_imports(self) -> dict[str, Import]:
        """Its imports by id, in order, each with the entity's defaults filled in."""
        shared = {name: getattr(self, name) for name in self.model_fields_set & Import.model_fields.keys()}
        imports = [Import.model_construct(**shared)] if self.source else self.imports
        filled = (
            one.model_copy(update={k: v for k, v in shared.items() if k not in one.model_fields_set}) for one in imports
        )
        return {one.label: one for one in filled}

    @property
    def row_key(self) -> list[str]:
        """The key of its tables: its own, or the one that each row is given."""
        return self.key or [ENGINE_KEY]

    def computes(self, name: str) -> bool:
        return any(fold(name) in map(fold, one.compute) for one in self.all_imports.values())

    def type_of(self, name: str) -> str:
        return next((kind for typed, kind in self.types.items() if fold(typed) == fold(name)), "text")
