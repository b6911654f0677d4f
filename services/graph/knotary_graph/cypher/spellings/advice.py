"""Our spelling of the functions of Neo4j that have no exact rewrite."""

import difflib
from collections.abc import Iterable

_ADVICE = {
    "elementid": "Use the entity's key, or id(n), which holds for one snapshot only.",
    "exp": "Write 2.718281828459045 ^ x.",
    "e": "Write 2.718281828459045.",
    "stdev": "Write sqrt((sum(x * x) - sum(x) * avg(x)) / (count(x) - 1)).",
    "stdevp": "Write sqrt(avg(x * x) - avg(x) * avg(x)).",
    "median": "Write percentileCont(x, 0.5).",
    "randomuuid": "Write gen_random_uuid().",
    "replace": "Write regexp_replace(text, pattern, replacement, 'g').",
    "point": "There are no points. A relationship with `near` has the distance on its edges.",
    **dict.fromkeys(["year", "month", "day"], "Write d.year, d.month or d.day, or date_part('year', d)."),
    **dict.fromkeys(["time", "localtime"], "There are only date(text) and timestamp(text), which is in UTC."),
    **dict.fromkeys(["datetime", "localdatetime"], "Write timestamp('2026-01-31 12:00:00')."),
    **dict.fromkeys(["tostring", "tointeger", "tofloat", "toboolean"], "For this type, write cast(x AS TYPE)."),
}


def advice_on(function: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    if function in _ADVICE:
        return f" {_ADVICE[function]}"
    return "".join(f" Did you mean {near}()?" for near in difflib.get_close_matches(function, known, n=1))
