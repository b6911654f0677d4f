"""The model's `extraction`."""

from typing import Literal

from pydantic import Field

from knotary.model.fields import (
    Name,
    Section,
    Texts,
)

ExtractedKind = Literal["Document", "Person", "Organisation"]
DocumentFormat = Literal["eml", "mbox"]


class Extraction(Section):
    documents: Texts
    """The sources that hold mail."""
    dictionaries: Texts = Field(default_factory=list)
    """The entities whose names and aliases are looked for in documents."""
    ignore: Texts = Field(default_factory=list)
    """Addresses and names that are nobody."""
    names: dict[ExtractedKind, Name] = Field(default_factory=dict)
    """Other names for the entities that extraction adds."""
