"""The engine must type a bare null, and guesses: `null + null` is empty text, and `'a' + null` an error."""

from knotary_graph.cypher.repairs.mixed_types import conformed
from knotary_graph.cypher.syntax.tree import AGGREGATES, ARITHMETIC, COMPARISONS, QUANTIFIERS, Expression
from knotary_graph.cypher.syntax.value_types import Type, list_of

_OVER_ITEMS = QUANTIFIERS | {"list_filter", "list_transform"}
_NULL_FOR_NULL = ARITHMETIC | COMPARISONS | {"negate", "abs", "size", "label", "reverse", "INDEX", "list_slice", "NOT"}
_NULL_FOR_NULL |= {"date_part", "date_trunc", "regexp_full_match", "regexp_matches", "list_sort"}
OPS = _NULL_FOR_NULL | _OVER_ITEMS | AGGREGATES | {"LAMBDA", "coalesce", "CASE"}


def repair(call: Expression) -> Expression:
    args = call.args
    if call.op in AGGREGATES or call.op == "LAMBDA":
        args = tuple(conformed(one, Type("integer")) if one.type.kind == "null" else one for one in args)
    elif call.op == "CASE":
        return Expression("NULL", type=call.type) if call.type.kind == "null" else call
    elif (all if call.op == "coalesce" else any)(map(_is_null, args)):
        return Expression("NULL", type=call.type.or_null())
    elif call.op in _OVER_ITEMS and len(args) == 2:
        items, function = args
        if call.op != "list_transform" and function.type.kind == "null":
            function = Expression("LAMBDA", (Expression("NULL", type=Type("boolean")),), function.value)
        args = (conformed(items, list_of(Type("integer"))) if items.type.item.kind == "null" else items, function)
    return Expression(call.op, args, call.value, call.type)


def _is_null(operand: Expression) -> bool:
    return operand.op == "NULL" or (operand.type.kind == "null" and operand.op != "LAMBDA")
