"""`float`: a finite number in double precision."""

import math
from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import Column, Conversion, as_native, let, matches, with_null_advice
from knotary.types.parsing.numbers import DATABASE_NUMBER, NUMBER_IN_TEXT, dot_is_decimal, with_decimal_point
from knotary.types.parsing.units import number_conversion
from knotary.types.property_type import PropertyType

if TYPE_CHECKING:
    import pyarrow as pa


class Float(PropertyType):
    name = "float"
    examples: ClassVar = {"0.25": 0.25, "-1e-7": -1e-7, "3": 3.0}
    sql, engine, neo4j, graphml, arrow_alias = "double", "DOUBLE", "double", "double", "float64"
    convention, database_spelling = "decimal", DATABASE_NUMBER
    sql_results = "FLOAT|DOUBLE"
    index_code = "d"

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        return cls() if types.is_floating(arrow_type) else None

    def from_cells(self, column: Column) -> Conversion:
        complaint = "which is not a number that a float holds. Correct it, or set `decimal` if the mark was misread."
        if dot_is_decimal(column) and column.all_match(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?"):
            return with_null_advice(column, _exact(column.cell), complaint)
        return number_conversion(column, let("digits", with_decimal_point(column), _exact("digits")), complaint)

    def from_key(self, text: str) -> float:
        if math.isnan(number := float(text)):
            raise ValueError(text)
        return number + 0.0

    def key_as_stored(self, text: str) -> str:
        return repr(float(text)) if NUMBER_IN_TEXT.fullmatch(text) else text

    def as_cell(self, value: str) -> str:
        return as_native(f"{value}::varchar")


def _exact(text: str) -> str:
    """SQL for the double, or null where the cast would lose a tiny number, or a digit of a large whole one."""
    real = f"try_cast({text} as double)"
    vanished = f"{real} = 0 and regexp_matches({text}, '^[^eE]*[1-9]')"
    changed = f"""abs({real}) > 9e15 and {matches(text, r"[+-]?[0-9]*[1-9]")}
        and try_cast({real} as hugeint) is distinct from try_cast({text} as hugeint)"""
    # Adding zero turns -0.0 into 0.0.
    return f"case when {vanished} then null when {changed} then null when isfinite({real}) then {real} + 0.0 end"
