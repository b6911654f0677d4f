"""Works out an expression's type from those of its operands."""

from dataclasses import replace
from typing import Any

from knotary_graph.cypher.syntax.tree import ARITHMETIC, COMPARISONS, Expression
from knotary_graph.cypher.syntax.value_types import UNKNOWN, Type, common, from_engine_name, list_of

# Functions that give null only for a null argument.
_RESULTS = {
    "boolean": "AND OR XOR NOT contains starts_with ends_with regexp_full_match regexp_matches list_has list_has_all",
    "integer": "size length sign date_part datepart levenshtein list_position list_indexof list_unique offset",
    "float": "^ round sqrt cbrt ln log log10 log2 pow pi sin cos tan asin acos atan atan2 radians degrees random",
    "text": "concat lower upper tolower toupper lcase ucase initcap trim ltrim rtrim left right lpad rpad substring"
    " substr repeat replace regexp_replace regexp_extract split_part list_to_string label labels dayname monthname"
    " md5 sha256 string to_string typeof",
    "date": "date to_date make_date last_day current_date",
    "timestamp": "timestamp to_timestamp epoch_ms",
    "interval": "interval duration to_years to_months to_days to_hours to_minutes to_seconds",
}
_KINDS = {op: kind for kind, ops in _RESULTS.items() for op in ops.split()} | dict.fromkeys(COMPARISONS, "boolean")
_LIKE_THE_FIRST = {"abs", "negate", "floor", "ceil", "ceiling", "reverse", "list_slice", "list_filter", "NAMED"}
_LIKE_THE_FIRST |= {"list_reverse", "list_sort", "list_reverse_sort", "list_distinct", "LAMBDA"}
_SPLITTING = {"string_split", "str_split", "string_to_array", "regexp_split_to_array", "regexp_extract_all"}


def make(op: str, *args: Expression, value: Any = None) -> Expression:
    return Expression(op, args, value, _type_of(op, [one.type for one in args], args, value))


def retyped(expression: Expression, to: Type) -> Expression:
    return Expression(expression.op, expression.args, expression.value, to)


def _type_of(op: str, types: list[Type], args: tuple[Expression, ...], value: Any) -> Type:
    nullable = any(one.nullable for one in types)
    if op in _KINDS:
        return Type(_KINDS[op], nullable)
    if op in _SPLITTING or op in ("range", "keys"):
        return list_of(Type("integer" if op == "range" else "text", nullable=False), nullable)
    if op in ARITHMETIC:
        return _arithmetic(op, *types).or_null(nullable)
    if op in _LIKE_THE_FIRST and types:
        return types[0].as_value().or_null(nullable)
    match op, types:
        case "IS NULL" | "IS NOT NULL" | "EXISTS", _:
            return Type("boolean", nullable=False)
        case "IN" | "all" | "any" | "none" | "single", _:
            return Type("boolean")
        case "count" | "count_star" | "COUNT", _:
            return Type("integer", nullable=False)
        case "LIST", _:
            return list_of(common(types))
        case "MAP", _:
            return Type("map", False, tuple(zip(value, (one.as_value() for one in types), strict=True)))
        case "CASE", _:
            return common([*types[1::2], types[-1]])
        case "coalesce" | "ifnull", _:
            return _non_null(common(types)).or_null(all(one.nullable for one in types))
        case "min" | "max" | "sum" | "nullif" | "greatest" | "least", [first, *_]:
            return first.as_value().or_null()
        case "avg", _:
            return Type("float")
        case "collect", [item]:
            return list_of(_non_null(item))
        case "cast", [_, _] if args[1].op == "TEXT":
            return _non_null(from_engine_name(args[1].value)).or_null(nullable)
        case "id", [_]:
            return Type("unknown", nullable)
        case "date_trunc" | "datetrunc", [_, moment]:
            return moment.or_null(nullable)
        case "INDEX", [Type("text"), _]:
            return Type("text", nullable)
        case "INDEX" | "list_extract" | "list_sum" | "list_min" | "list_max" | "list_reduce", [items, *_]:
            return items.item.or_null()
        case "list_transform", [items, result]:
            return list_of(result, items.nullable)
        case "list_concat" | "list_cat", _:
            return common(types)
        case "list_append" | "list_prepend", [items, item]:
            return common([items, list_of(item)]).or_null(nullable)
        case "nodes" | "rels" | "relationships", [path] if part := path.part("nodes" if op == "nodes" else "rels"):
            return list_of(part, nullable)
    return UNKNOWN


def _non_null(of: Type) -> Type:
    return replace(of, nullable=of.kind == "null", matched=False)


def _arithmetic(op: str, left: Type, right: Type) -> Type:
    match left.kind, right.kind:
        case "date", "date":
            return Type("integer", nullable=False)
        case "timestamp", "timestamp":
            return Type("interval", nullable=False)
        case ("date" | "timestamp" as kind, "integer" | "interval") | ("integer" | "interval", "date" as kind):
            return Type(kind, nullable=False)
        case ("text", _) | (_, "text") if op == "+":
            return Type("text", nullable=False)
    return common([left, right])
