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
from knotary.model.names import fold
from knotary.model.urls import is_remote


class Source(Section):
    path: str = ""
    """A file or a glob, from the project folder or in a bucket (s3://...); or one address (https://...)."""
    url: DatabaseUrl | None = None
    """In place of a path: a database, such as postgresql://user:${KNOTARY_SOURCE_PASSWORD}@host/database."""
    table: Text | None = None
    """The database's table or view."""
    query: Text | None = None
    """In place of a table: one SELECT, in the database's own SQL."""
    plugin: Text | None = None
    """In place of a path: the name of an installed package's entry point in knotary.sources."""
    options: dict[str, str] = Field(default_factory=dict)
    """What the plug-in is called with."""
    push: bool = False
    """In place of a path: producers append batches of rows."""
    format: Literal[TableFormat, DocumentFormat] | None = None
    """By default, from the file's extension."""
    files: Literal["all", "latest"] = "all"
    """`latest` reads only the last file in their order."""
    order: Literal["name", "arrival"] | None = None
    """The order in which its files apply. By default, by the date or number in their names, or else by arrival."""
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
    header_rows: int = Field(1, ge=1, le=5)
    """How many rows the header has. A column's name is made of its cells in all of them."""
    label_rows: int = Field(0, ge=0, le=5)
    """How many rows of labels or units stand between the header and the data."""
    sheet: Text | None = None
    """The worksheet; by default the first, or the only one that has the key columns."""
    at: Text | None = None
    """The dotted path to the JSON array that holds the rows; by default, the top."""
    keyed_by: Text | None = None
    """For rows that are the values of a JSON object: the column that gets the name of each."""
    totals: bool | None = None
    """Whether a last row that starts with a word such as Total is passed over. By default, if its sums are right."""
    nulls: dict[Text, Texts] | Texts = Field(default_factory=list)
    """Texts that mean null, besides the empty cell: a list, or a list for each column, where "*" is every column."""
    dates: DateOrder | None = None
    """day-first, month-first, or a pattern such as %d/%m/%y."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    timezone: TimeZone = "UTC"
    """The zone of times that have no offset."""
    drop: Texts = Field(default_factory=list)
    """Columns whose values are kept out of the ledger. A file that lacks one is refused."""

    def nulls_in(self, *names: str) -> list[str]:
        """The texts that mean null in a column that goes by these names."""
        if isinstance(self.nulls, list):
            return self.nulls
        folded = {"*", *map(fold, names)}
        return [word for column, words in self.nulls.items() if fold(column) in folded for word in words]

    @property
    def privileged_part(self) -> str:
        """What of it could send the operator's secrets somewhere, or run code. Only an admin may add or change that."""
        if self.plugin:
            return repr((self.plugin, sorted(self.options.items())))
        return self.url or (self.path if is_remote(self.path) and "${" in self.path else "")

    @property
    def has_own_types(self) -> bool:
        """Whether a column that `types` leaves out can be anything but text."""
        return (self.format or TABLE_EXTENSIONS.get(extension_of(self.path))) not in ("csv", "xlsx")


def _source(given: object) -> object:
    return {"path": given} if isinstance(given, str) else given


SourceOrPath = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]
