"""Works out which labels each node and edge of a pattern can have."""

from dataclasses import replace
from typing import TypeVar

from knotary.errors import BadQueryError, listed
from knotary_graph.cypher.meaning.catalog import Catalog
from knotary_graph.cypher.meaning.context import Scope
from knotary_graph.cypher.syntax.tree import Edge, Node, Path, variable
from knotary_graph.cypher.syntax.value_types import Type, common

Element = TypeVar("Element", Node, Edge)


def in_scope(name: str, scope: Scope) -> str | None:
    """The variable that a name stands for. Names ignore case."""
    return name if name in scope else next((one for one in scope if one.lower() == name.lower()), None)


def typed_paths(paths: tuple[Path, ...], scope: Scope, catalog: Catalog) -> tuple[Path, ...]:
    """A new node is given only the labels that its edges allow.

    The engine would take every label's properties, and give a number as text if any label holds text by that name.
    A named path is left alone, since the engine needs its nodes to be alike.
    """
    scope = dict(scope)
    typed = []
    for path in paths:
        nodes = [_typed_node(node, scope, catalog) for node in path.nodes]
        edges = [_typed_edge(edge, scope, catalog) for edge in path.edges]
        for at, edge in enumerate(edges):
            _refuse_wrong_way(nodes[at], edge, nodes[at + 1], catalog)
        for at in () if path.variable.value else [*range(len(edges)), *reversed(range(len(edges) - 1))]:
            nodes[at], edges[at], nodes[at + 1] = _narrowed(nodes[at], edges[at], nodes[at + 1], catalog)
        scope |= {node.variable.value: node.variable.type for node in nodes if node.variable.value and not node.repeat}
        nodes = [_as_declared(node, scope) for node in nodes]
        named = (
            variable(path.variable.value, _path_type(nodes, edges, catalog)) if path.variable.value else path.variable
        )
        _declare(named.value, named.type, scope)
        typed.append(Path(tuple(map(_labelled, nodes)), tuple(map(_labelled, edges)), named, path.steered))
    return tuple(typed)


def _labelled(element: Element) -> Element:
    if isinstance(element, Node) and element.repeat:
        return element
    return replace(element, labels=tuple(sorted(element.variable.type.labels)))


def _declare(name: str, of: Type, scope: Scope) -> None:
    if name and in_scope(name, scope):
        raise BadQueryError(f"{name} is already defined. Give this one another name, and compare the two in WHERE.")
    if name:
        scope[name] = of


def _typed_node(node: Node, scope: Scope, catalog: Catalog) -> Node:
    labels = catalog.labels("node", node.labels)
    written = tuple(sorted(labels)) if node.labels else ()
    if name := in_scope(node.variable.value, scope):
        if scope[name].kind != "node":
            raise BadQueryError(f"{name} is not a node, so it cannot stand in a pattern as one.")
        return Node(variable(name, scope[name]), written, node.properties, repeat=True)
    of = Type("node", False, labels=labels, inferred=not node.labels, matched=True)
    _declare(node.variable.value, of, scope)
    return Node(variable(node.variable.value, of), written, node.properties)


def _as_declared(node: Node, scope: Scope) -> Node:
    return replace(node, variable=variable(node.variable.value, scope[node.variable.value])) if node.repeat else node


def _typed_edge(edge: Edge, scope: Scope, catalog: Catalog) -> Edge:
    labels = catalog.labels("edge", edge.labels)
    of = Type("edge", False, (), labels, inferred=not edge.labels, matched=True, undirected=not edge.arrow)
    if edge.walk:
        passed = frozenset(end for label in labels for ends in catalog.ends(label) for end in ends)
        parts = (("nodes", Type("node", False, labels=passed, inferred=True)), ("rels", of.as_value()))
        of = Type("walk", False, parts, labels, matched=True)
    _declare(edge.variable.value, of, scope)
    return replace(
        edge, variable=variable(edge.variable.value, of), labels=tuple(sorted(labels)) if edge.labels else ()
    )


def _path_type(nodes: list[Node], edges: list[Edge], catalog: Catalog) -> Type:
    kinds = [edge.variable.type for edge in edges]
    passed = [*(node.variable.type for node in nodes), *filter(None, (one.part("nodes") for one in kinds))]
    steps = [one.part("rels") or one for one in kinds]
    return Type("path", False, (("nodes", _shared(passed, catalog)), ("rels", _shared(steps, catalog))), matched=True)


def _shared(elements: list[Type], catalog: Catalog) -> Type:
    """The type of a path's nodes, or of its edges."""
    kinds: dict[str, set[str]] = {}
    for labels in {one.labels for one in elements}:
        for name, (_, of) in catalog.properties(labels).items():
            kinds.setdefault(name, set()).add("text" if of.kind == "unknown" else of.kind)
    return replace(common(elements), inferred=True, garbled=frozenset(name for name in kinds if len(kinds[name]) > 1))


def _routes(edge: Edge, arrow: str, catalog: Catalog) -> list[tuple[str, str, str]]:
    """Each (left node's label, edge's label, right node's label) that the edge can be, with that arrow."""
    pairs = [(start, label, end) for label in edge.variable.type.labels for start, end in catalog.ends(label)]
    return (pairs if arrow != "<" else []) + ([route[::-1] for route in pairs] if arrow != ">" else [])


def _possible(left: Node, edge: Edge, right: Node, arrow: str, catalog: Catalog) -> list[tuple[str, str, str]]:
    """The routes that fit the nodes. For a walk, the first and the last step are all that count."""
    starts, ends, routes = left.variable.type.labels, right.variable.type.labels, _routes(edge, arrow, catalog)
    if not edge.walk:
        return [route for route in routes if route[0] in starts and route[2] in ends]
    firsts, lasts = starts & {route[0] for route in routes}, ends & {route[2] for route in routes}
    staying = [(label, "", label) for label in starts & ends if edge.walk.least == 0]
    return [(first, "", last) for first in firsts for last in lasts] + staying


def can_match(path: Path, catalog: Catalog) -> bool:
    steps = zip(path.nodes, path.edges, path.nodes[1:], strict=False)
    return all(_possible(left, edge, right, edge.arrow, catalog) for left, edge, right in steps)


def _refuse_wrong_way(left: Node, edge: Edge, right: Node, catalog: Catalog) -> None:
    if not (edge.labels and edge.arrow):
        return
    turned = "<" if edge.arrow == ">" else ">"
    if not _possible(left, edge, right, edge.arrow, catalog) and _possible(left, edge, right, turned, catalog):
        routes = [f"(:{start})-[:{label}]->(:{end})" for start, label, end in sorted(_routes(edge, ">", catalog))]
        raise BadQueryError(
            f"The arrow of {'|'.join(edge.labels)} points the wrong way. The graph has {listed(routes)}."
        )


def _narrowed(left: Node, edge: Edge, right: Node, catalog: Catalog) -> tuple[Node, Edge, Node]:
    routes = _possible(left, edge, right, edge.arrow, catalog)
    if not routes:
        return left, edge, right
    starts, labels, ends = map(frozenset, zip(*routes, strict=True))
    if not edge.walk and not edge.labels:
        edge = replace(edge, variable=variable(edge.variable.value, replace(edge.variable.type, labels=labels)))
    return _limited(left, starts), edge, _limited(right, ends)


def _limited(node: Node, labels: frozenset[str]) -> Node:
    if node.repeat or not node.variable.type.inferred:
        return node
    return replace(node, variable=variable(node.variable.value, replace(node.variable.type, labels=labels)))
