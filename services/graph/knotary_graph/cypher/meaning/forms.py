"""Builds typed expressions from Cypher with gaps, so that a rewrite reads as the form that it gives."""

from functools import cache

from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.syntax.parsing import parse
from knotary_graph.cypher.syntax.tree import Expression, literal, returned


def form(cypher: str, **gaps: Expression) -> Expression:
    """Each `$name` stands for the expression of that name."""

    def filled(part: Expression) -> Expression:
        if part.op == "PARAMETER":
            return gaps[part.value]
        return make(part.op, *map(filled, part.args), value=part.value) if part.args else part

    return filled(_parsed(cypher))


@cache
def _parsed(cypher: str) -> Expression:
    return returned(parse(f"RETURN {cypher}").arms[0]).items[0].expression


def joined(op: str, operands: list[Expression]) -> Expression:
    """Their AND, or their OR."""
    if len(operands) < 2:
        return operands[0] if operands else literal(op == "AND")
    return make(op, *operands)


def unless_null(operands: list[Expression], result: Expression) -> Expression:
    """The result, or null if any operand is."""
    present = [make("IS NOT NULL", one) for one in dict.fromkeys(operands) if one.type.nullable]
    return make("CASE", joined("AND", present), result, literal(None)) if present else result


def identity(element: Expression) -> Expression:
    """What tells a node or an edge from every other."""
    return make("id", element) if element.type.matched else form("struct_extract($it, '_id')", it=element)
