"""What each operator and function means, in the dialect of docs/cypher.md."""

import datetime
import math
import operator
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    nodes: tuple
    edges: tuple


def divided(a, b):
    return a / b if isinstance(a, float) or isinstance(b, float) else (a - remainder(a, b)) // b


def remainder(a, b):
    return abs(a) % abs(b) * (1 if a >= 0 else -1)


def plus(a, b):
    return a + datetime.timedelta(b) if isinstance(a, datetime.date) else a + b


def minus(a, b):
    return (a - b).days if isinstance(a, datetime.date) else a - b


def rounded(number, digits=0):
    return math.copysign(math.floor(abs(number) * 10**digits + 0.5), number) / 10**digits


def number_in(value):
    try:
        return float(value)
    except ValueError:
        return None


def to_integer(value):
    return None if (number := number_in(value)) is None else int(number)


def item_at(items, at):
    return items[at - 1 if at > 0 else at] if 0 < abs(at) <= len(items) else None


def sliced(items, first, last):
    first, last = (at if at >= 0 else len(items) + 1 + at for at in (first, last))
    return items[max(first - 1, 0) : max(last, 0)]


def every(truths):
    return False if False in truths else None if None in truths else True


def some(truths):
    return True if True in truths else None if None in truths else False


def negated(truth):
    return None if truth is None else not truth


def exactly_one(truths):
    return False if truths.count(True) > 1 else None if None in truths else True in truths


def member(item, items):
    return None if items is None else some([None if None in (item, one) else item == one for one in items])


# These give null if any argument is null.
STRICT = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": plus,
    "-": minus,
    "*": operator.mul,
    "/": divided,
    "%": remainder,
    "NOT": operator.not_,
    "XOR": operator.ne,
    "INDEX": item_at,
    "negate": operator.neg,
    "abs": abs,
    "floor": lambda number: type(number)(math.floor(number)),
    "ceil": lambda number: type(number)(math.ceil(number)),
    "round": rounded,
    "size": len,
    "tolower": str.lower,
    "toupper": str.upper,
    "trim": str.strip,
    "left": lambda text, count: text[:count],
    "right": lambda text, count: text[-count:],
    "substring": lambda text, first, count=None: text[first - 1 :][:count],
    "replace": str.replace,
    "split": str.split,
    "reverse": lambda items: items[::-1],
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "regexp_full_match": lambda text, pattern: bool(re.fullmatch(pattern, text)),
    "tostring": lambda value: str(value).lower() if isinstance(value, bool) else str(value),
    "tointeger": to_integer,
    "tofloat": number_in,
    "date": datetime.date.fromisoformat,
    "date_part": lambda part, day: getattr(day, part),
    "date_trunc": lambda part, day: day.replace(day=1, month=1 if part == "year" else day.month),
    "range": lambda first, last: list(range(first, last + 1)),
    "head": lambda items: item_at(items, 1),
    "last": lambda items: item_at(items, -1),
    "tail": lambda items: items[1:],
    "list_slice": sliced,
    "list_sort": lambda items: sorted(items, key=lambda item: (item is not None, item)),
    "label": lambda element: element.label,
    "type": lambda element: element.label,
    "length": lambda route: len(route.edges),
    "nodes": lambda route: list(route.nodes),
    "relationships": lambda route: list(route.edges),
}
LENIENT = {
    "AND": lambda *truths: every(truths),
    "OR": lambda *truths: some(truths),
    "IN": member,
    "IS NULL": lambda value: value is None,
    "IS NOT NULL": lambda value: value is not None,
    "LIST": lambda *items: list(items),
    "coalesce": lambda *values: next((one for one in values if one is not None), None),
}
# Of a list, and the result of a function for each item.
OVER_ITEMS = {
    "all": lambda _, truths: every(truths),
    "any": lambda _, truths: some(truths),
    "none": lambda _, truths: negated(some(truths)),
    "single": lambda _, truths: exactly_one(truths),
    "list_filter": lambda items, truths: [item for item, truth in zip(items, truths, strict=True) if truth],
    "list_transform": lambda _, results: results,
}
# Of the values that are not null.
AGGREGATES = {
    "count": len,
    "collect": list,
    "sum": lambda values: sum(values) if values else None,
    "avg": lambda values: sum(values) / len(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
}
