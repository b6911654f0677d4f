"""What an expression gives, as a cell, so that it is held to a property's type as strictly as any other."""

import re

from knotary.tables.sql import literal
from knotary_staging.readers.native import MARK

_TYPES = {
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": "integer",
    r"FLOAT|DOUBLE": "float",
    r"BOOLEAN": "boolean",
    r"DATE": "date",
    r"TIMESTAMP[\w ]*": "timestamp",
    r"VARCHAR|JSON|UUID|TIME|INTERVAL|\"NULL\"": "text",
}


def property_type(sql_type: str) -> str | None:
    if sql_type.endswith("[]"):
        return "list" if property_type(sql_type[:-2]) not in (None, "list") else None
    if sql_type.startswith("DECIMAL"):
        return sql_type.lower()
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, sql_type)), None)


def as_cell(result: str, sql_type: str) -> str:
    match property_type(sql_type):
        case "list":
            return f"to_json({result}::varchar[])::varchar"
        case "text" | "boolean":
            return rf"nullif(regexp_replace({result}::varchar, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '')"
        case "timestamp":
            return f"{literal(MARK)} || {result}::timestamp::varchar || 'Z'"
    return f"{literal(MARK)} || {result}::varchar"
