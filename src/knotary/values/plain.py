"""Values as JSON can hold them."""

import datetime
import json
import math
from decimal import Decimal


def rfc3339(moment: datetime.datetime, timespec: str = "auto") -> str:
    return moment.replace(tzinfo=None).isoformat(timespec=timespec) + "Z"


def plain(value: object) -> object:
    match value:
        case str():
            return value
        case datetime.datetime():
            return rfc3339(value)
        case datetime.date():
            return value.isoformat()
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {name: plain(item) for name, item in value.items()}
    return value
