"""Where a filter stands among a pattern's steps, Ladybug follows its edges in one chain, and may lose rows.

It does so if it takes two edges from one node and goes on from the first, or if it goes on from an edge that has no
arrow or that may join several kinds of node. So where a pattern could be followed like that, its filters wait until the
whole of it is matched. The node that narrows it most is found first, in a MATCH of its own, so that the whole graph is
not searched.
"""

from collections import defaultdict
from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope, adding, scope_after
from knotary_graph.cypher.meaning.forms import form, joined
from knotary_graph.cypher.repairs import repeated_nodes
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Clause, Expression, Match, Node, Path
from knotary_graph.cypher.syntax.walking import found, item_names_in, names_in

_FEWEST_EDGES = 2


class _Shape:
    """How the single edges of a match join its nodes. All nodes have names. An edge that closes a cycle is left out."""

    def __init__(self, match: Match, context: Context) -> None:
        self.nodes = {node.variable.value: node.variable for node in match.nodes}
        self._neighbours: dict[str, list[str]] = defaultdict(list)
        self._start_of: dict[str, str] = {}
        self._mixed: set[str] = set()
        self._has_cycle = False
        for path in match.paths:
            for left, edge, right in zip(path.nodes, path.edges, path.nodes[1:], strict=False):
                if not edge.walk:
                    self._join(left.variable.value, right.variable.value)
                    self._start_of[edge.variable.value] = left.variable.value
                    routes = sum(len(context.catalog.ends(label)) for label in edge.variable.type.labels)
                    ends = (left.variable, right.variable)
                    if not edge.arrow or routes > 1 or any(len(end.type.labels) > 1 for end in ends):
                        self._mixed |= {end.value for end in ends}

    def _join(self, one: str, other: str) -> None:
        if other in self._tree(one):
            self._has_cycle = True
        else:
            self._neighbours[one].append(other)
            self._neighbours[other].append(one)

    def is_unsafe_start(self, name: str, came_from: str = "") -> bool:
        onward = [one for one in self._neighbours[name] if one != came_from]
        if self._has_cycle or (onward and came_from and name in self._mixed):
            return True
        if len(onward) == 1:
            return self.is_unsafe_start(onward[0], name)
        return any(len(self._neighbours[one]) > 1 for one in onward)

    def _tree(self, name: str, came_from: str = "") -> list[str]:
        return [name, *(far for one in self._neighbours[name] if one != came_from for far in self._tree(one, name))]

    def awaited_by(self, condition: Expression) -> list[Expression]:
        """The outermost nodes, if the condition must wait for them."""
        names = {self._start_of.get(name, name) for name in names_in(condition) - item_names_in(condition)}
        if not names & self.nodes.keys() or condition.ops & SUBQUERIES:
            return []
        if not names <= {*(tree := self._tree(min(names)))}:
            return []
        # The engine reads a node's properties while it follows edges only if it starts at that node.
        read = {one.args[0].value for one in found(condition, {"PROPERTY"})} & self.nodes.keys()
        if len(read) > 1 or not any(map(self.is_unsafe_start, read or tree)):
            return []
        return [self.nodes[name] for name in tree if self._has_cycle or len(self._neighbours[name]) == 1]


def repair(match: Match, context: Context) -> Match:
    if len(match.edges) < _FEWEST_EDGES or not match.where:
        return match
    named = _with_names(match, context)
    shape = _Shape(named, context)
    where = tuple(_after(shape.awaited_by(one), one) for one in match.where)
    return match if where == match.where else replace(named, where=where)


def with_start_found_first(clause: Clause, scope: Scope, context: Context) -> list[Clause]:
    if not isinstance(clause, Match) or clause.optional or len(clause.edges) < _FEWEST_EDGES:
        return [clause]
    filters = {node: own for node in clause.nodes if not node.repeat and (own := _filters_of(node, clause))}
    if not filters or any(node.variable.value in scope for node in clause.nodes):
        return [clause]
    start = max(filters, key=lambda node: any(one.op == "=" for one in filters[node]))
    if not _Shape(_with_names(clause, context), context).is_unsafe_start(start.variable.value):
        return [clause]
    first = Match((Path((start,), ()),), filters[start])
    again = Node(start.variable, repeat=True)
    paths = [replace(path, nodes=tuple(again if one == start else one for one in path.nodes)) for path in clause.paths]
    rest = Match(tuple(paths), tuple(one for one in clause.where if one not in first.where))
    return [first, adding(scope_after(first, scope)), repeated_nodes.repair(rest, context)]


def _filters_of(node: Node, match: Match) -> tuple[Expression, ...]:
    return tuple(one for one in match.where if names_in(one) == {node.variable.value})


def _with_names(match: Match, context: Context) -> Match:
    def named(node: Node) -> Node:
        return node if node.variable.value else replace(node, variable=context.fresh(node.variable.type))

    return replace(match, paths=tuple(replace(path, nodes=tuple(map(named, path.nodes))) for path in match.paths))


def _after(nodes: list[Expression], condition: Expression) -> Expression:
    never = joined("OR", [form("id($node) IS NULL", node=node) for node in nodes])
    return form("coalesce($it, $never)", it=condition, never=never) if nodes else condition
