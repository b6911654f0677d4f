"""The model's `relationships`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from knotary.model.fields import (
    Name,
    PropertyNames,
    Section,
    Text,
)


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


class GraphOptions(Section):
    """The options of an entity that give it edges."""
