"""The model's `extraction`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from knotary.model.fields import (
    Name,
    Section,
    Text,
    Texts,
)
from knotary.model.patterns import compile_pattern

ExtractedKind = Literal["Document", "Person", "Organisation", "Asset", "Event"]
DocumentFormat = Literal[
    "eml", "msg", "mbox", "maildir", "text", "markdown", "html", "pdf", "docx", "pptx", "odt", "rtf", "ics"
]


def _pattern(written: str) -> str:
    compile_pattern(written)
    return written


class Rule(Section):
    name: Text
    """Each mention names the rule that found it."""
    pattern: Annotated[Text, AfterValidator(_pattern)]
    """A regular expression, in RE2's syntax."""
    links: str | None = None
    """An entity whose key is in the pattern's named groups."""
    makes: str | None = None
    """Person, Organisation, Asset or Event: each match is one."""
    kind: Text | None = None
    """The `kind` of the asset or event; by default, the rule's name."""


class Extraction(Section):
    documents: Texts
    """The sources that hold mail and other documents."""
    dictionaries: Texts = Field(default_factory=list)
    """The entities whose names and aliases are looked for in documents."""
    identify: dict[str, Texts] = Field(default_factory=dict)
    """Such as Person.email: Employee.email. On an exact match, the edges go to that node instead."""
    ignore: Texts = Field(default_factory=list)
    """Addresses and names that are nobody."""
    rules: list[Rule] = Field(default_factory=list)
    """Patterns of your own."""
    names: dict[ExtractedKind, Name] = Field(default_factory=dict)
    """Other names for the entities that extraction adds."""
