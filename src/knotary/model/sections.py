"""The shape of `knotary.yaml`. The docstrings become the JSON Schema that editors show."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from knotary.model.fields import (
    Character,
    DateOrder,
    Encoding,
    Name,
    PropertyName,
    PropertyNames,
    PropertyType,
    Section,
    Text,
    Texts,
    TimeZone,
    WorkspaceName,
)
from knotary.model.names import fold

Mode = Literal["insert", "update", "preserving-merge", "merge", "delete"]
ExtractedKind = Literal["Document", "Person", "Organisation"]


class Source(Section):
    path: Text
    """A file or a glob, from the project folder."""
    format: Literal["csv", "eml", "mbox"] | None = None
    """By default, from the file's extension."""
    files: Literal["all", "latest"] = "all"
    """`latest` reads only the file that arrived last."""
    delimiter: Character | None = None
    """By default, the one of , ; tab | that splits the header."""
    quote: Character = '"'
    """An empty text turns quoting off."""
    comment: Text | None = None
    """Lines that start with this are passed over."""
    encoding: Encoding = "utf-8"
    """Used unless the file has a byte-order mark."""
    header: PositiveInt | list[Text] | None = None
    """The header's line number, or the column names of a file without one."""
    nulls: Texts = Field(default_factory=list)
    """Texts that mean null, besides the empty cell."""
    dates: DateOrder | None = None
    """day-first, month-first, or a pattern such as %d/%m/%y."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    timezone: TimeZone = "UTC"
    """The zone of times that have no offset."""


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


class Entity(Import):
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

    def type_of(self, name: str) -> str:
        return next((kind for typed, kind in self.types.items() if fold(typed) == fold(name)), "text")


class End(Section):
    entity: str
    """The entity at this end."""
    by: PropertyNames = Field(default_factory=list)
    """The properties to join on; by default, the key."""
    separator: Text | None = None
    """Splits the text of `by` into several values."""
    via: PropertyNames = Field(default_factory=list)
    """The link entity's properties that must equal `by`."""


def _end(given: object) -> object:
    if not isinstance(given, str):
        return given
    entity, dot, by = given.partition(".")
    return {"entity": entity, "by": by} if dot else {"entity": entity}


def _source(given: object) -> object:
    return {"path": given} if isinstance(given, str) else given


EndOrText = Annotated[End, BeforeValidator(_end, json_schema_input_type=str | End)]
SourceOrPath = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]


class Relationship(Section):
    start: EndOrText = Field(alias="from")
    """Entity, Entity.property, or {entity, by, separator, via}."""
    end: EndOrText = Field(alias="to")
    """Entity, Entity.property, or {entity, by, separator, via}."""
    through: str | None = None
    """A link entity: each of its rows becomes an edge with its properties."""
    label: Name | None = None
    """The edges' label; by default, the relationship's name. Relationships may share one."""
    match: Literal["exact", "caseless"] = "exact"
    """Whether text must agree in letter case."""
    loops: bool = True
    """`false` leaves out edges from a node to itself."""

    @property
    def ends(self) -> dict[str, End]:
        return {"from": self.start, "to": self.end}


class Extraction(Section):
    documents: Texts
    """The sources that hold mail."""
    dictionaries: Texts = Field(default_factory=list)
    """The entities whose names and aliases are looked for in documents."""
    ignore: Texts = Field(default_factory=list)
    """Addresses and names that are nobody."""
    names: dict[ExtractedKind, Name] = Field(default_factory=dict)
    """Other names for the entities that extraction adds."""


class ModelFile(Section):
    """A Knotary model."""

    name: WorkspaceName = "default"
    """The workspace."""
    sources: dict[Text, SourceOrPath]
    """Where rows and documents come from."""
    entities: dict[Name, Entity] = Field(default_factory=dict)
    """What becomes nodes."""
    relationships: dict[Name, Relationship] = Field(default_factory=dict)
    """What becomes edges."""
    extraction: Extraction | None = None
    """What is found in documents."""
