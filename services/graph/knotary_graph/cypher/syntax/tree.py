"""A query as a tree of frozen values."""

from dataclasses import dataclass, field
from typing import Any

from knotary.errors import LimitError
from knotary_graph.cypher.syntax.value_types import NULL, UNKNOWN, Type

MAX_DEPTH = 1000
# Repairs repeat operands, so a tree can outgrow its text.
MAX_PARTS = 300_000

LITERALS = {bool: "BOOLEAN", int: "INTEGER", float: "FLOAT", str: "TEXT", type(None): "NULL"}
COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">="})
ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "^"})
SUBQUERIES = frozenset({"EXISTS", "COUNT"})
QUANTIFIERS = frozenset({"all", "any", "none", "single"})
AGGREGATES = frozenset({"avg", "collect", "count", "count_star", "max", "min", "sum"})
AGGREGATES |= {"histogram", "percentilecont", "percentiledisc"}


@dataclass(frozen=True, slots=True)
class Expression:
    """`op` is a function's name in lower case, an operator's sign, or one of the following.

    | op                           | args                            | value                    |
    | a value of LITERALS          |                                 | the value                |
    | VARIABLE, PARAMETER          |                                 | the name                 |
    | PROPERTY, NAMED, EVERY (.*)  | the owner, or a named argument  | the name                 |
    | LIST, MAP                    | the values                      | a map's keys             |
    | AND, OR, XOR, NOT, IN, INDEX | the operands                    |                          |
    | IS NULL, IS NOT NULL         | the operand                     |                          |
    | HAS LABEL                    | the node or edge                | the labels               |
    | CASE                         | when, then, ..., else           |                          |
    | LAMBDA                       | the body                        | the variables' names     |
    | EXISTS, COUNT                |                                 | a Match                  |

    An aggregate's value is whether it is DISTINCT.
    """

    op: str
    args: tuple["Expression", ...] = ()
    value: Any = None
    type: Type = field(default=UNKNOWN, compare=False)
    # Every op at or below this one, so that a walk can skip what does not concern it.
    ops: frozenset[str] = field(init=False, compare=False, repr=False)
    size: int = field(init=False, compare=False, repr=False)
    depth: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        ops, size, depth = {self.op}, 1, 0
        for child in self.children:
            ops |= child.ops
            size, depth = size + child.size, max(depth, child.depth + 1)
        if depth > MAX_DEPTH or size > MAX_PARTS:
            raise LimitError("An expression is too long or too deeply nested. Name its parts in a WITH.")
        object.__setattr__(self, "ops", frozenset(ops))
        object.__setattr__(self, "size", size)
        object.__setattr__(self, "depth", depth)

    @property
    def children(self) -> tuple["Expression", ...]:
        return self.value.expressions if self.op in SUBQUERIES else self.args


def literal(value: bool | int | float | str | None) -> Expression:
    op = LITERALS[type(value)]
    return Expression(op, (), value, NULL if value is None else Type(op.lower(), nullable=False))


def variable(name: str, of: Type = UNKNOWN) -> Expression:
    return Expression("VARIABLE", (), name, of)


@dataclass(frozen=True, slots=True)
class Node:
    """An anonymous node's variable has an empty name. `repeat` says that the variable was bound before."""

    variable: Expression
    labels: tuple[str, ...] = ()
    properties: Expression | None = None
    repeat: bool = False


@dataclass(frozen=True, slots=True)
class Walk:
    """What follows the `*` of an edge. `where` and `kept` speak of each step's edge and node, by `names`."""

    mode: str = ""
    weight: str = ""
    least: int = 1
    most: int | None = None
    names: tuple[str, str] | None = None
    where: Expression | None = None
    kept: tuple[tuple[Expression, ...], tuple[Expression, ...]] | None = None


@dataclass(frozen=True, slots=True)
class Edge:
    """`arrow` is ">", "<" or empty."""

    variable: Expression
    labels: tuple[str, ...] = ()
    properties: Expression | None = None
    arrow: str = ""
    walk: Walk | None = None


@dataclass(frozen=True, slots=True)
class Path:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    variable: Expression = field(default=variable(""))
    # Written as shortestPath(...), whose WHERE steers Neo4j's search.
    steered: bool = False


@dataclass(frozen=True, slots=True)
class Match:
    """`where` holds conditions that must all be true."""

    paths: tuple[Path, ...]
    where: tuple[Expression, ...] = ()
    optional: bool = False

    @property
    def nodes(self) -> list[Node]:
        return [node for path in self.paths for node in path.nodes]

    @property
    def edges(self) -> list[Edge]:
        return [edge for path in self.paths for edge in path.edges]

    @property
    def introduced(self) -> dict[str, Type]:
        """The new variables, in the order in which the engine's `*` lists them."""
        new: list[Expression] = []
        for path in self.paths:
            for node, edge in zip(path.nodes, (None, *path.edges), strict=True):
                new += [*([] if node.repeat else [node.variable]), *([edge.variable] if edge else [])]
            new.append(path.variable)
        return {one.value: one.type for one in new if one.value}

    @property
    def expressions(self) -> tuple[Expression, ...]:
        elements: list[Node | Edge] = [*self.nodes, *self.edges]
        filters = [edge.walk.where for edge in self.edges if edge.walk]
        repeats = [node.variable for node in self.nodes if node.repeat]
        return tuple(filter(None, [*(one.properties for one in elements), *filters, *repeats, *self.where]))


@dataclass(frozen=True, slots=True)
class Unwind:
    items: Expression
    name: str


@dataclass(frozen=True, slots=True)
class Item:
    """`unnamed` says that the alias was made up, and is not the column's name."""

    expression: Expression
    alias: str = ""
    unnamed: bool = False


@dataclass(frozen=True, slots=True)
class Sort:
    key: Expression
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Projection:
    """A RETURN if it is the last clause, and else a WITH."""

    items: tuple[Item, ...] = ()
    star: bool = False
    distinct: bool = False
    order: tuple[Sort, ...] = ()
    skip: Expression | None = None
    limit: Expression | None = None
    where: tuple[Expression, ...] = ()

    @property
    def aggregates(self) -> bool:
        return any(item.expression.ops & AGGREGATES for item in self.items)


Clause = Match | Unwind | Projection
Arm = tuple[Clause, ...]


@dataclass(frozen=True, slots=True)
class Query:
    """`headings` are the items of the first RETURN as they were typed."""

    arms: tuple[Arm, ...]
    keeps_repeats: bool = False
    headings: tuple[str, ...] = field(default=(), compare=False)


def returned(arm: Arm) -> Projection:
    last = arm[-1]
    if not isinstance(last, Projection):
        raise TypeError("An arm ends with its RETURN.")
    return last


def conjuncts(condition: Expression | None) -> tuple[Expression, ...]:
    if condition is None:
        return ()
    if condition.op != "AND":
        return (condition,)
    return tuple(part for operand in condition.args for part in conjuncts(operand))
