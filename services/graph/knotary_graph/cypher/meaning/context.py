"""What every step of one query's translation shares."""

from itertools import count

from knotary_graph.cypher.meaning.catalog import Catalog
from knotary_graph.cypher.syntax.tree import Clause, Expression, Item, Match, Projection, Unwind, variable
from knotary_graph.cypher.syntax.value_types import Type

# The type of each variable, in the order in which `*` lists them.
Scope = dict[str, Type]


class Context:
    def __init__(self, catalog: Catalog, engine: str, text: str) -> None:
        self.catalog = catalog
        self.on_kuzu = engine == "kuzu"
        self._numbers = count(1)
        folded = text.lower()
        self._prefix = next(prefix for n in count() if (prefix := f"_{n or ''}v") not in folded)

    def fresh_name(self) -> str:
        """One that the query does not use."""
        return f"{self._prefix}{next(self._numbers)}"

    def fresh(self, of: Type) -> Expression:
        return variable(self.fresh_name(), of)


def scope_after(clause: Clause, scope: Scope) -> Scope:
    if isinstance(clause, Match):
        if not clause.optional:
            return scope | clause.introduced
        # The repair of optional paths puts a value in the place of each path's variable.
        return scope | {
            name: (one if one.kind in ("node", "edge") else one.as_value()).or_null()
            for name, one in clause.introduced.items()
        }
    if isinstance(clause, Unwind):
        return scope | {clause.name: clause.items.type.item}
    types = {item.alias: item.expression.type for item in clause.items}
    return {name: one if one.kind in ("node", "edge") else one.as_value() for name, one in types.items()}


def passed_on(scope: Scope) -> tuple[Item, ...]:
    return tuple(Item(variable(name, one), name) for name, one in scope.items())


def adding(scope: Scope, items: tuple[Item, ...] = (), where: tuple[Expression, ...] = ()) -> Projection:
    """WITH *, and more. It is spelled out, since the engine's `*` confuses two names for one thing."""
    return Projection((*passed_on(scope), *items), where=where)
