"""Makes the tree's clauses and patterns of the grammar's rules for them. A method has its rule's name."""

from dataclasses import replace

from lark import Token

from knotary.errors import BadQueryError
from knotary_graph.cypher.syntax.expression_rules import ExpressionRules, Parts, constant
from knotary_graph.cypher.syntax.literals import read_integer
from knotary_graph.cypher.syntax.tree import (
    Edge,
    Item,
    Match,
    Node,
    Path,
    Projection,
    Query,
    Sort,
    Unwind,
    Walk,
    conjuncts,
    variable,
)


def _shortest(path: Path, mode: str) -> Path:
    if len(path.edges) != 1:
        raise BadQueryError("shortestPath takes one edge between two nodes, as in (a)-[:KNOWS*..5]-(b).")
    walk = replace(path.edges[0].walk or Walk(most=1), mode=mode)
    return replace(path, edges=(replace(path.edges[0], walk=walk),), steered=True)


class ClauseRules(ExpressionRules):
    arm = ExpressionRules.several
    shortest_mode, all_shortest_mode = constant(Walk("SHORTEST")), constant(Walk("ALL SHORTEST"))
    trail_mode, acyclic_mode = constant(Walk("TRAIL")), constant(Walk("ACYCLIC"))

    def query(self, parts: Parts) -> Query:
        if len(set(parts[1::2])) > 1:
            raise BadQueryError("UNION and UNION ALL cannot be mixed in one query.")
        return Query(tuple(parts[::2]), keeps_repeats=any(parts[1::2]))

    def matching(self, parts: Parts) -> Match:
        *paths, where = (part for part in parts if not isinstance(part, Token))  # A hint leaves its names.
        return Match(tuple(paths), conjuncts(where))

    def optional_match(self, parts: list[Match]) -> Match:
        return replace(parts[0], optional=True)

    def unwind(self, parts: Parts) -> Unwind:
        return Unwind(*parts)

    def with_clause(self, parts: Parts) -> Projection:
        projection: Projection = parts[0]
        return replace(projection, where=conjuncts(parts[1]))

    def return_clause(self, parts: list[Projection]) -> Projection:
        return parts[0]

    def projection(self, parts: Parts) -> Projection:
        distinct, (star, items), order, skip, limit = parts
        return Projection(items, star, distinct, order or (), skip, limit)

    def items(self, parts: Parts) -> tuple[bool, tuple[Item, ...]]:
        star = isinstance(parts[0], Token)
        return star, tuple(parts[star:])

    def item(self, parts: Parts) -> Item:
        return Item(parts[0], parts[1] or "")

    def ascending(self, parts: Parts) -> Sort:
        return Sort(parts[0])

    def descending(self, parts: Parts) -> Sort:
        return Sort(parts[0], descending=True)

    def named_path(self, parts: Parts) -> Path:
        path: Path = parts[2]
        return replace(path, variable=variable(parts[0]))

    def chain(self, parts: Parts) -> Path:
        return Path(tuple(parts[::2]), tuple(parts[1::2]))

    def shortest(self, parts: Parts) -> Path:
        return _shortest(parts[0], "SHORTEST")

    def all_shortest(self, parts: Parts) -> Path:
        return _shortest(parts[0], "ALL SHORTEST")

    def node(self, parts: Parts) -> Node:
        return Node(variable(parts[0] or ""), parts[1] or (), parts[2])

    def labels(self, parts: Parts) -> tuple[str, ...]:
        return tuple(part for part in parts if not isinstance(part, Token))

    def edge(self, parts: Parts) -> Edge:
        left, _, detail, end = parts
        name, labels, walk, properties = detail or (None,) * 4
        right = end.type == "ARROW"
        arrow = "" if bool(left) == right else ">" if right else "<"
        return Edge(variable(name or ""), labels or (), properties, arrow, walk)

    def cheapest_mode(self, parts: Parts) -> Walk:
        return Walk("WSHORTEST", parts[0])

    def all_cheapest_mode(self, parts: Parts) -> Walk:
        return Walk("ALL WSHORTEST", parts[0])

    def exact_hops(self, parts: Parts) -> tuple[str, str]:
        return parts[0], parts[0]

    def walk(self, parts: Parts) -> Walk:
        _, mode, hops, steps = parts
        least, most = (read_integer(bound) if bound else None for bound in hops or (None, None))
        walk: Walk = replace(mode or Walk(), least=1 if least is None else least, most=most)
        if not steps:
            return walk
        edge, node, where, *kept = steps
        return replace(walk, names=(edge, node), where=where, kept=None if kept[0] is None else (kept[0], kept[1]))
