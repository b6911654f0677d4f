"""The model's `entities`."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from knotary.model.fields import (
    PropertyName,
    PropertyNames,
    PropertyType,
    Section,
    Text,
    Texts,
)
from knotary.model.names import fold
from knotary.model.reader_options import ReaderOptions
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
    columns: dict[PropertyName, Texts] | None = None
    """Property: column, or the names that the column has had. Only these are imported."""

    @property
    def label(self) -> str:
        return self.id or self.source


class Entity(Import, ReaderOptions, GraphOptions):
    key: PropertyNames = Field(default_factory=list)
    """The properties that tell one row from another."""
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
        """By id, in order."""
        shared = {name: getattr(self, name) for name in self.model_fields_set & Import.model_fields.keys()}
        imports = [Import.model_construct(**shared)] if self.source else self.imports
        filled = (
            one.model_copy(update={k: v for k, v in shared.items() if k not in one.model_fields_set}) for one in imports
        )
        return {one.label: one for one in filled}

    def computes(self, name: str) -> bool:
        return False

    def type_of(self, name: str) -> str:
        return next((kind for typed, kind in self.types.items() if fold(typed) == fold(name)), "text")
