"""`timestamp`: an instant, kept in UTC to the microsecond."""

import datetime
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

from knotary.types.parsing.column import Column, Conversion, as_native, let
from knotary.types.parsing.times import DATABASE_MOMENT, ISO_DAY, moments
from knotary.types.property_type import PropertyType
from knotary.values.messages import as_utc
from knotary.values.sql import literal

if TYPE_CHECKING:
    import pyarrow as pa

_EPOCH = datetime.datetime.fromisoformat("1970-01-01")
_ISO_MOMENT = rf"{ISO_DAY}([ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?Z?)?"


class Timestamp(PropertyType):
    name = "timestamp"
    examples: ClassVar = {
        "2026-04-03T16:05:06.5+02:00": datetime.datetime.fromisoformat("2026-04-03 14:05:06.5"),
        "1969-12-31": datetime.datetime.fromisoformat("1969-12-31"),
    }
    sql, engine, neo4j, arrow_alias = "timestamp", "TIMESTAMP", "datetime", "timestamp[us]"
    is_engine_key = True
    convention, database_spelling = "dates", DATABASE_MOMENT
    sql_results = r"TIMESTAMP[\w ]*"
    index_code, from_index = "q", staticmethod(lambda micros: _EPOCH + datetime.timedelta(0, 0, micros))

    @classmethod
    def holding_arrow(cls, arrow_type: "pa.DataType") -> Self | None:
        from pyarrow import types

        return cls() if types.is_timestamp(arrow_type) else None

    def from_cells(self, column: Column) -> Conversion:
        zone, complaint = column.source.timezone, "which is not a timestamp"
        if zone != "UTC":
            complaint += f" (a time that {zone} skips or repeats needs its offset)"
        castable = _ISO_MOMENT if zone == "UTC" else None
        return moments(column, self.sql, partial(_in_utc, zone), complaint, castable=castable)

    def from_key(self, text: str) -> datetime.datetime:
        return as_utc(datetime.datetime.fromisoformat(text)).replace(tzinfo=None)

    def as_cell(self, value: str) -> str:
        return as_native(f"{value}::timestamp::varchar || 'Z'")

    def as_text(self, value: str) -> str:
        return f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%fZ')"


def _in_utc(timezone: str, local: str, offset: str) -> str:
    """SQL for a local time in UTC: by its own offset, or else by the zone, if that has the time exactly once."""
    if timezone == "UTC":
        return f"coalesce({local} - {offset}, {local})"
    zone = literal(timezone)
    reads = [f"timezone({zone}, instant + to_minutes({shift})) = {local}" for shift in (0, -60, 60, -30, 30)]
    unique = f"case when {reads[0]} and not ({' or '.join(reads[1:])}) then instant::timestamp end"
    return f"coalesce({local} - {offset}, {let('instant', f'timezone({zone}, {local})', unique)})"
