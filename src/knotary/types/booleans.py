"""`boolean`: true or false."""

from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import Column, Conversion, with_null_advice
from knotary.types.property_type import PropertyType
from knotary.values.sql import commas, literal

if TYPE_CHECKING:
    import pyarrow as pa

# Excel writes these in the language of its user.
_TRUE = ("true", "t", "yes", "y", "1", "on", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar")
_FALSE = ("false", "f", "no", "n", "0", "off", "falsch", "nein", "faux", "non", "falso", "onwaar")


class Boolean(PropertyType):
    name = "boolean"
    examples: ClassVar = {"TRUE": True, "no": False}
    sql, engine, neo4j, graphml, arrow_alias = "boolean", "BOOL", "boolean", "boolean", "bool"
    sql_results = "BOOLEAN"
    index_code, from_index = "B", bool

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        return cls() if types.is_boolean(arrow_type) else None

    def from_cells(self, column: Column) -> Conversion:
        true, false = (f"lower({column.cell}) in ({commas(map(literal, words))})" for words in (_TRUE, _FALSE))
        sql = f"case when {true} then true when {false} then false end"
        return with_null_advice(column, sql, "which is not true or false.")

    def from_key(self, text: str) -> bool:
        if text.lower() not in ("true", "false"):
            raise ValueError(text)
        return text.lower() == "true"

    def for_index(self, stored: "pa.Array") -> "pa.Array":
        """A byte for each value, where Arrow has a bit."""
        return stored.cast("uint8")

    for_digest = for_index
