"""The model's `relationships`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from knotary.model.fields import (
    Name,
    PropertyName,
    PropertyNames,
    Section,
    Text,
)
from knotary.sphere import metres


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


EndOrText = Annotated[End, BeforeValidator(_end, json_schema_input_type=str | End)]


def _distance(written: str) -> str:
    metres(written)
    return written


class Relationship(Section):
    start: EndOrText = Field(alias="from")
    """Entity, Entity.property, or {entity, by, separator, via}."""
    end: EndOrText = Field(alias="to")
    """Entity, Entity.property, or {entity, by, separator, via}."""
    through: str | None = None
    """A link entity: each of its rows becomes an edge with its properties."""
    properties: PropertyNames | None = None
    """The link entity's properties that the edges have; by default, all of them."""
    label: Name | None = None
    """The edges' label; by default, the relationship's name. Relationships may share one."""
    match: Literal["exact", "caseless"] = "exact"
    """Whether text must agree in letter case."""
    loops: bool = True
    """`false` leaves out edges from a node to itself."""
    max_edges: PositiveInt | None = None
    """The most edges that it may have. By default 10,000,000, or 100 for each row that is joined if that is more."""
    within: Annotated[str, AfterValidator(_distance)] | None = None
    """Joins located nodes that are no further apart than this, such as 3km."""
    nearest: PositiveInt | None = None
    """Joins each located node at `from` to this many of the nearest at `to`."""

    @property
    def by_distance(self) -> bool:
        return bool(self.within or self.nearest)

    @property
    def ends(self) -> dict[str, End]:
        return {"from": self.start, "to": self.end}


class Taxonomy(Section):
    parent: PropertyName | None = None
    """The property that holds the key of the broader term."""
    keywords: PropertyName | None = None
    """The property that holds the words that make a document ABOUT the term."""
    separator: Text = "|"
    """Splits the keywords."""


class Location(Section):
    lat: PropertyName
    """The property that holds the latitude, in degrees."""
    lon: PropertyName
    """The property that holds the longitude, in degrees."""


class GraphOptions(Section):
    """The options of an entity that give it edges."""

    taxonomy: Taxonomy | None = None
    """Makes its nodes the terms of a taxonomy."""
    location: Location | None = None
    """Puts its nodes in the location index."""
