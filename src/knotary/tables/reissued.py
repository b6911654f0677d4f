"""The rows of today's version of a file, with the line that each is on now."""

from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import CarriedRows, EntityState, Table


def carried_rows(entity: EntityState, import_id: str) -> CarriedRows:
    return entity.imports[import_id].carried if import_id in entity.imports else CarriedRows()


def todays_rows(bench: Workbench, reissued: Table, carried: CarriedRows, keys: str | None = None) -> str:
    """`_record`, `_line` and the values of each row, or of those that have some keys."""
    values = commas(value(one.name) for one in reissued.properties)
    narrowing = f"semi join {keys} wanted using ({commas(map(value, reissued.key))})" if keys else ""
    rows = f"select _record, _line, {values} from {bench.scan(reissued)} own {narrowing}"
    if not carried.stretches.rows:
        return f"({rows})"
    earlier = f"(select _line, {values} from {bench.scan(carried.rows)} own {narrowing})"
    return f"({rows} union all {shifted(earlier, values, bench.scan(carried.stretches), carried.record)})"


def shifted(rows: str, values: str, stretches: str, record: int) -> str:
    """A query for those of some rows that are in a stretch, as they are in the record that it was carried to."""
    return f"""select {record:d}::bigint as _record, _line + shift as _line, {values}
        from {rows} own asof join {stretches} stretch on own._line >= stretch.first where _line <= stretch.last"""
