"""`decimal(p,s)`: an exact number of p digits, of which s follow the point."""

import decimal
import re
from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.floats import Float
from knotary.types.parsing.column import Column, Conversion, as_native, let, matches, with_null_advice
from knotary.types.parsing.numbers import DATABASE_NUMBER, dot_is_decimal, plain_digits, with_places
from knotary.types.parsing.units import number_conversion
from knotary.types.property_type import PropertyType, UnknownTypeError

if TYPE_CHECKING:
    import pyarrow as pa

# Cypher holds a decimal as a double, which keeps this many digits whatever they are.
MAX_DECIMAL_DIGITS = 15
_MAX_PRECISION = 38


class Decimal(PropertyType):
    name, parameters = "decimal", "(p,s)"
    examples: ClassVar = {"-0.05": decimal.Decimal("-0.05"), "1,234.50": decimal.Decimal("1234.5")}
    # The engine's own DECIMAL cannot be loaded, summed or read back when negative.
    engine, neo4j, graphml, arrow_alias = "DOUBLE", "double", "double", "float64"
    convention, database_spelling = "decimal", DATABASE_NUMBER
    from_index = decimal.Decimal

    def __init__(self, precision: int = MAX_DECIMAL_DIGITS, scale: int = 2) -> None:
        self.precision, self.scale, self.sql = precision, scale, f"decimal({precision},{scale})"

    def __str__(self) -> str:
        return self.sql

    @classmethod
    def with_parameters(cls, written: str) -> Self:
        if not (digits := re.fullmatch(r"\((\d{1,2}),(\d{1,2})\)", written)):
            raise UnknownTypeError('write a decimal with its digits and in quotes, such as "decimal(10,2)".')
        precision, scale = map(int, digits.groups())
        if not (1 <= precision <= _MAX_PRECISION and scale <= precision):
            raise UnknownTypeError(f"decimal(p,s) needs p from 1 to {_MAX_PRECISION}, and s no greater than p.")
        return cls(precision, scale)

    @classmethod
    def holding_sql(cls, sql_type: str) -> Self | None:
        return cls.with_parameters(sql_type.removeprefix("DECIMAL")) if sql_type.startswith("DECIMAL") else None

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        if not types.is_decimal(arrow_type):
            return None
        return cls(min(arrow_type.precision, _MAX_PRECISION), min(max(arrow_type.scale, 0), _MAX_PRECISION))

    def from_cells(self, column: Column) -> Conversion:
        complaint = (
            f"which is no number, or does not fit {self} and {MAX_DECIMAL_DIGITS} significant digits without rounding."
            " Correct it, or change the column's entry in `types`."
        )
        if not column.workbooks() and dot_is_decimal(column) and column.all_match(r"[+-]?\d+(\.\d+)?"):
            return with_null_advice(column, self._exact(column.cell), complaint)
        return number_conversion(column, let("digits", plain_digits(column), self._exact("digits")), complaint)

    def _exact(self, text: str) -> str:
        """SQL for the decimal, or null where DuckDB's cast or the engine would round it."""
        fits = matches(text, rf"[+-]?\d*(\.\d{{0,{self.scale}}}0*)?")
        digits = f"length(trim(replace({text}, '.', ''), '+-0'))"
        return f"case when {fits} and {digits} <= {MAX_DECIMAL_DIGITS} then try_cast({text} as {self.sql}) end"

    def from_key(self, text: str) -> decimal.Decimal:
        """Reads it by way of a double, since that is how Cypher gave it to the caller."""
        return decimal.Decimal(repr(Float().from_key(text)))

    def key_as_stored(self, text: str) -> str:
        return with_places(text, self.scale)

    def as_cell(self, value: str) -> str:
        return as_native(f"{value}::varchar")

    def for_engine(self, stored: "pa.Array") -> "pa.Array":
        # By way of text, since Arrow's own cast does not always give the nearest double.
        return stored.cast("string").cast(self.arrow())

    def for_digest(self, stored: "pa.Array") -> "pa.Array":
        """Plain digits without trailing zeros, so that 1.50 as decimal(6,2) equals 1.5 as decimal(9,3)."""
        import pyarrow as pa
        import pyarrow.compute as pc

        scale = stored.type.scale
        unscaled = pc.abs(stored).view(pa.decimal128(_MAX_PRECISION, 0)).cast(pa.string())
        digits = pc.utf8_lpad(unscaled, scale + 1, "0")
        if scale:
            digits = pc.utf8_rtrim(pc.utf8_rtrim(pc.utf8_replace_slice(digits, -scale, -scale, "."), "0"), ".")
        return pc.binary_join_element_wise(pc.if_else(pc.less(pc.sign(stored), 0), "-", ""), digits, "")
