"""The options of an entity that say how readers of the graph see it."""

from knotary.model.fields import (
    PropertyName,
    Section,
)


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
