"""`date`: a day of the years 1 to 9999."""

import datetime
from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import Column, Conversion, as_native
from knotary.types.parsing.times import DATABASE_MOMENT, ISO_DAY, moments
from knotary.types.property_type import PropertyType

if TYPE_CHECKING:
    import pyarrow as pa

_EPOCH = datetime.date(1970, 1, 1)


class Date(PropertyType):
    name = "date"
    examples: ClassVar = {"2026-04-03": datetime.date(2026, 4, 3), "31 Dec 1969": datetime.date(1969, 12, 31)}
    sql, engine, neo4j, arrow_alias = "date", "DATE", "date", "date32"
    is_engine_key = True
    convention, database_spelling = "dates", DATABASE_MOMENT
    sql_results = "DATE"
    index_code, from_index = "i", staticmethod(lambda days: _EPOCH + datetime.timedelta(days))

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        return cls() if types.is_date(arrow_type) else None

    def from_cells(self, column: Column) -> Conversion:
        complaint = "which is not a date (one with a time of day is a timestamp)"
        return moments(column, self.sql, _day_if_midnight, complaint, castable=ISO_DAY)

    def from_key(self, text: str) -> datetime.date:
        return datetime.date.fromisoformat(text)

    def as_cell(self, value: str) -> str:
        return as_native(f"{value}::varchar")


def _day_if_midnight(local: str, _offset: str) -> str:
    return f"case when {local} = date_trunc('day', {local}) then {local}::date end"
