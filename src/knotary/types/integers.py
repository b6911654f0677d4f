"""`integer`: a whole number of 64 bits."""

from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import Column, Conversion, as_native, let, matches, with_null_advice
from knotary.types.parsing.numbers import DATABASE_NUMBER, plain_digits, with_places
from knotary.types.parsing.units import number_conversion
from knotary.types.property_type import PropertyType

if TYPE_CHECKING:
    import pyarrow as pa


class Integer(PropertyType):
    name = "integer"
    examples: ClassVar = {"+5": 5, "1 200": 1200, "-9007199254740993": -9007199254740993}
    sql, engine, neo4j, graphml, arrow_alias = "bigint", "INT64", "long", "long", "int64"
    is_engine_key = True
    convention, database_spelling = "decimal", DATABASE_NUMBER
    sql_results = "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER"
    index_code = "q"

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        return cls() if types.is_integer(arrow_type) else None

    def from_cells(self, column: Column) -> Conversion:
        complaint = (
            "which is not a whole number of up to 64 bits, with all its digits."
            " Correct it, or change the column's entry in `types`."
        )
        if column.all_match(r"[+-]?\d+"):
            return with_null_advice(column, f"try_cast({column.cell} as bigint)", complaint)
        whole = matches("digits", r"[+-]?\d+(\.0*)?")  # DuckDB's own cast would round a fraction.
        exact = f"case when {whole} then try_cast(split_part(digits, '.', 1) as bigint) end"
        return number_conversion(column, let("digits", plain_digits(column, whole=True), exact), complaint)

    def from_key(self, text: str) -> int:
        if not -(2**63) <= int(text) < 2**63:
            raise ValueError(text)
        return int(text)

    def key_as_stored(self, text: str) -> str:
        return with_places(text, 0)

    def as_cell(self, value: str) -> str:
        return as_native(f"{value}::varchar")
