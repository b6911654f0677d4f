"""Gives each parameter a type.

Left to itself, the engine takes 100 for an INT8, cannot type a null, and matches the values of maps by position.
"""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from knotary.errors import BadQueryError, listed
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.tree import Expression, Query, literal
from knotary_graph.cypher.syntax.value_types import NULL, Type, common, engine_name, list_of
from knotary_graph.cypher.syntax.walking import expressions_of, found

_KINDS = {bool: "boolean", int: "integer", float: "float", Decimal: "float", str: "text"}
_KINDS |= {datetime.date: "date", datetime.datetime: "timestamp"}


@dataclass(frozen=True)
class Shape:
    """All that a translation knows of a parameter. `constant` is its value, if that must be written into the query."""

    type: Type
    constant: Expression | None = None


def parameters_in(query: Query) -> dict[str, bool]:
    """By name, whether it stands in a function of a list's items, where the engine cannot take one."""
    expressions = [one for arm in query.arms for clause in arm for one in expressions_of(clause)]
    functions = [one for whole in expressions for one in found(whole, {"LAMBDA"})]
    return {
        one.value: within
        for within, places in ((False, expressions), (True, functions))
        for whole in places
        for one in found(whole, {"PARAMETER"})
    }


def shapes_of(names: Mapping[str, bool], values: Mapping[str, object]) -> tuple[Shape, ...]:
    if missing := [f"${name[:40]}" for name in names if name not in values]:
        raise BadQueryError(f"The query has no value for {listed(missing)}. Give each as a parameter.")
    return tuple(_shape(name, values[name], written=written) for name, written in names.items())


def _shape(name: str, value: Any, *, written: bool) -> Shape:
    of = _type_of(value)
    if any(part.kind == "unknown" for part in of.within()):
        raise BadQueryError(f"The items of a list must be of one type, and in ${name[:40]} they are not.")
    return Shape(of, _constant(conformed_value(value, of)) if written or of.item.kind == "null" else None)


def _constant(value: Any) -> Expression:
    if isinstance(value, list):
        return make("LIST", *map(_constant, value))
    if isinstance(value, dict):
        return make("MAP", *map(_constant, value.values()), value=tuple(value))
    if isinstance(value, datetime.date):
        return make(_KINDS[type(value)], literal(value.isoformat()))
    return literal(value)


def _type_of(value: object) -> Type:
    if isinstance(value, list):
        return list_of(common(dict.fromkeys(map(_type_of, value))))
    if isinstance(value, dict):
        return Type("map", False, tuple((key, _type_of(part)) for key, part in value.items()))
    return NULL if value is None else Type(_KINDS[type(value)], nullable=False)


def typed_parameter(name: str, shape: Shape) -> Expression:
    if shape.constant:
        return shape.constant
    parameter = Expression("PARAMETER", (), name, shape.type)
    if shape.type.kind in ("integer", "list", "map") and (cast_to := engine_name(shape.type)):
        return Expression("cast", (parameter, literal(cast_to)), None, shape.type)
    return parameter


def conformed_value(value: Any, to: Type) -> object:
    """The value as the engine must get it: every map with the same keys in the same order, and numbers of one type."""
    if value is None:
        return None
    if to.kind == "list":
        return [conformed_value(item, to.item) for item in value]
    if to.kind == "map":
        folded = {key.lower(): part for key, part in value.items()}
        return {key: conformed_value(folded.get(key.lower()), part) for key, part in to.parts}
    if to.kind == "timestamp" and not isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value, datetime.time())
    return float(value) if to.kind == "float" else value
