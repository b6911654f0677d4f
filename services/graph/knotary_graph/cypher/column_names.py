"""Names a query's columns. One without an alias has the name that the engine gives to the item as it was typed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from knotary.errors import BadQueryError, quoted
from knotary_graph.cypher.syntax.tree import (
    SUBQUERIES,
    Arm,
    Clause,
    Expression,
    Item,
    Match,
    Projection,
    Query,
    literal,
    returned,
)
from knotary_graph.cypher.syntax.writing import PARAMETER_PREFIX

# The tree's ops that the engine can be given only after they are respelled or repaired, and those named by their text.
_NAMED_AS_TYPED = SUBQUERIES | {"HAS LABEL", "GATHERED", "EVERY", "LAMBDA"}


def column_names(parsed: Query, bound: Arm, ask: Callable[[Query], list[str] | None]) -> list[str]:
    """`ask` gives the engine's names for the columns of a query, or None if it refuses the query."""
    names = [item.alias for item in returned(bound).items]
    unnamed = _unnamed(parsed, bound)
    typed = {at: heading for at, (_, heading) in unnamed.items()}
    asked = {at: one for at, (one, _) in unnamed.items() if not one.ops & _NAMED_AS_TYPED}
    given = _asked(asked, bound, ask)
    if len(asked) > 1 and not given:
        given = {at: name for place in asked for at, name in _asked({place: asked[place]}, bound, ask).items()}
    chosen = dict(enumerate(names)) | typed | given
    uses = Counter(chosen.values())
    names = [typed.get(at, name) if uses[name] > 1 or not name else name for at, name in chosen.items()]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadQueryError(f"Two columns are named {quoted(repeated[0])}. Give one another name with AS.")
    return names


def _unnamed(parsed: Query, bound: Arm) -> dict[int, tuple[Expression, str]]:
    """Each item that needs a name, and its text, by its place once `*` and `n.*` are spelled out."""
    written = returned(parsed.arms[0])
    needy = [
        (item.expression, heading)
        for item, heading in zip(written.items, parsed.headings[written.star :], strict=True)
        if not item.alias and item.expression.op not in ("VARIABLE", "EVERY")
    ]
    places = [at for at, item in enumerate(returned(bound).items) if item.unnamed]
    return dict(zip(places, needy, strict=True))


def _asked(items: dict[int, Expression], bound: Arm, ask: Callable[[Query], list[str] | None]) -> dict[int, str]:
    """The engine is asked a query that has the same variables, and that it knows to have no rows."""
    if not items:
        return {}
    clauses = list(map(_declarations, bound[:-1]))
    if clauses:
        clauses.append(Projection(star=True, where=(literal(False),)))
    names = ask(Query(((*clauses, Projection(tuple(map(Item, items.values())))),)))
    return {at: name.replace(f"${PARAMETER_PREFIX}", "$") for at, name in zip(items, names or (), strict=False)}


def _declarations(clause: Clause) -> Clause:
    if isinstance(clause, Match):
        return Match(clause.paths)
    return replace(clause, order=(), skip=None, limit=None, where=()) if isinstance(clause, Projection) else clause
