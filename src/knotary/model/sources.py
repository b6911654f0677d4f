"""The model's `sources`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from knotary.model.extraction import DocumentFormat
from knotary.model.fields import (
    Character,
    DatabaseUrl,
    DateOrder,
    Encoding,
    Section,
    Text,
    Texts,
    TimeZone,
)
from knotary.model.formats import TABLE_EXTENSIONS, TableFormat, extension_of


class Source(Section):
    path: str = ""
    """A file or a glob, from the project folder."""
    url: DatabaseUrl | None = None
    """In place of a path: sqlite:///file.db or postgresql://user:${KNOTARY_SOURCE_PASSWORD}@host/database."""
    table: Text | None = None
    """The database's table or view."""
    query: Text | None = None
    """In place of a table: one SELECT, in the database's own SQL."""
    push: bool = False
    """In place of a path: producers append batches of rows."""
    format: Literal[TableFormat, DocumentFormat] | None = None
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
    sheet: Text | None = None
    """The worksheet; by default the first, or the only one that has the key columns."""
    at: Text | None = None
    """The dotted path to the JSON array that holds the rows; by default, the top."""
    totals: bool | None = None
    """Whether a last row that starts with a word such as Total is passed over. By default, if its sums are right."""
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
        return (self.format or TABLE_EXTENSIONS.get(extension_of(self.path))) not in ("csv", "xlsx")


def _source(given: object) -> object:
    return {"path": given} if isinstance(given, str) else given


SourceOrPath = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]
