"""`{age: 30.4}` in a pattern is rounded to the property's type, and matches 30. It is moved to WHERE."""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context
from knotary_graph.cypher.meaning.forms import form, joined
from knotary_graph.cypher.meaning.inference import make
from knotary_graph.cypher.meaning.patterns import Element
from knotary_graph.cypher.meaning.properties import property_of
from knotary_graph.cypher.syntax.tree import Edge, Expression, Match, conjuncts, variable
from knotary_graph.cypher.syntax.value_types import UNKNOWN


def repair(match: Match, context: Context) -> Match:
    conditions: list[Expression] = []

    def moved(element: Element) -> Element:
        if not element.properties:
            return element
        if isinstance(element, Edge) and element.walk:
            return _in_filter(element, context)
        named = element.variable if element.variable.value else context.fresh(element.variable.type)
        conditions.extend(_tests(named, element.properties, context))
        return replace(element, variable=named, properties=None)

    paths = [
        replace(path, nodes=tuple(map(moved, path.nodes)), edges=tuple(map(moved, path.edges))) for path in match.paths
    ]
    return Match(tuple(paths), (*conditions, *match.where), match.optional)


def _in_filter(edge: Edge, context: Context) -> Edge:
    if not (edge.walk and edge.properties):
        return edge
    names = edge.walk.names or (context.fresh_name(), context.fresh_name())
    step = variable(names[0], edge.variable.type.part("rels") or UNKNOWN)
    where = joined("AND", [*_tests(step, edge.properties, context), *conjuncts(edge.walk.where)])
    return replace(edge, properties=None, walk=replace(edge.walk, names=names, where=where))


def _tests(owner: Expression, properties: Expression, context: Context) -> list[Expression]:
    tests = []
    for name, value in zip(properties.value, properties.args, strict=True):
        held = property_of(owner, name, context.catalog)
        if (held.type.kind, value.type.kind) == ("text", "integer"):  # As in {postcode: 1067}.
            value = form("cast($value AS STRING)", value=value)
        tests.append(make("=", held, value))
    return tests
