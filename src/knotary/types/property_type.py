"""All that a property type must say of itself: how it is read, stored, hashed and exported.

Arrow is imported only inside methods, since it is slow to import and every service imports the types.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from knotary.errors import BadModelError
from knotary.types.parsing.column import Column, Conversion

if TYPE_CHECKING:
    import pyarrow as pa


class UnknownTypeError(BadModelError, ValueError):
    """Text that names no type. As a ValueError, the model's validation reports it with its line."""


class PropertyType(ABC):
    # As a model writes it. The digest holds this too.
    name: ClassVar[str]
    # What must follow the name, such as (p,s).
    parameters: ClassVar[str] = ""
    # Cells as people write them, with their values. The tests send these through every reader and export.
    examples: ClassVar[Mapping[str, object]]

    # Its name in DuckDB, in the graph engine, in Neo4j's import files and in GraphML.
    sql: str
    engine: ClassVar[str]
    neo4j: ClassVar[str]
    graphml: ClassVar[str] = "string"
    # The alias of the Arrow type that the engine is given.
    arrow_alias: ClassVar[str]

    # Whether the engine can index it as a primary key.
    is_engine_key: ClassVar[bool] = False
    # For a type that holds many values, the type of each.
    item: ClassVar["PropertyType | None"] = None
    # The option of a source that settles how its values are written, `decimal` or `dates`, if one does.
    convention: ClassVar[str] = ""
    # A pattern for the DuckDB types of the expressions whose results it holds.
    sql_results: ClassVar[str] = ""
    # A pattern for its values as a database gives them. A cell that matches is no guess at what someone wrote.
    database_spelling: ClassVar[str] = ""
    # The `struct` code of its values in the read index. Without one, they are kept there as text.
    index_code: ClassVar[str] = ""
    # Makes the value of what the read index holds, where the two differ.
    from_index: Callable[[Any], object] | None = None

    def __str__(self) -> str:
        """As a model and a state hold it."""
        return self.name

    @classmethod
    def with_parameters(cls, written: str) -> Self:
        """The type with what follows its name in a model, brackets included."""
        if written:
            raise UnknownTypeError(f"unknown type {cls.name + written!r}. Write {cls.name} alone.")
        return cls()

    @classmethod
    def holding_sql(cls, sql_type: str) -> Self | None:
        """The type, if it is the one for an expression's result."""
        return cls() if re.fullmatch(cls.sql_results, sql_type) else None

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        """The type, if it is the one for a column of a Parquet file."""
        return None

    @property
    def joins_as(self) -> str:
        """A name that is equal for the types whose values can be joined."""
        return (self.item or self).name

    @property
    def is_number(self) -> bool:
        return self.convention == "decimal"

    @abstractmethod
    def from_cells(self, column: Column) -> Conversion:
        """The SQL that makes values of a column's text. It gives null where it would have to round or guess."""

    @abstractmethod
    def from_key(self, text: str) -> object:
        """The value of a part of a key that a request gives. Raises ValueError if the text is none."""

    def key_as_stored(self, text: str) -> str:
        """A part of a key that a pattern found in a document, spelt as DuckDB casts the value to text."""
        return text

    def as_cell(self, value: str) -> str:
        """SQL for an expression's result as a cell, so that `from_cells` is as strict with it as with a file's."""
        return rf"nullif(regexp_replace({value}::varchar, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '')"

    def as_text(self, value: str) -> str:
        """SQL for a value in an export, as XML Schema and Java read it."""
        return f"{value}::varchar"

    def for_neo4j(self, value: str) -> str:
        """SQL for a value's cell in Neo4j's import files."""
        return self.as_text(value)

    def arrow(self) -> "pa.DataType":
        """The Arrow type that the engine is given."""
        import pyarrow as pa

        return pa.type_for_alias(self.arrow_alias)

    def for_engine(self, stored: "pa.Array") -> "pa.Array":
        """A stored column as the engine takes it."""
        return stored

    def for_index(self, stored: "pa.Array") -> "pa.Array":
        """A stored column with items as wide as `index_code` says."""
        return stored.cast(self.arrow())

    def for_digest(self, stored: "pa.Array") -> "pa.Array":
        """Values without nulls as the digest hashes them: of a fixed width, or as text if `index_code` is empty."""
        return stored
