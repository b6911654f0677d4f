"""The model's `sources`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from knotary.model.extraction import DocumentFormat
from knotary.model.fields import (
    Character,
    DateOrder,
    Encoding,
    Section,
    Text,
    Texts,
    TimeZone,
)


class Source(Section):
    path: str = ""
    """A file or a glob, from the project folder."""
    push: bool = False
    """In place of a path: producers append batches of rows."""
    format: Literal["csv", DocumentFormat] | None = None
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

    @property
    def has_own_types(self) -> bool:
        """Whether a column that `types` leaves out can be anything but text."""
        return False


def _source(given: object) -> object:
    return {"path": given} if isinstance(given, str) else given


SourceOrPath = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]
