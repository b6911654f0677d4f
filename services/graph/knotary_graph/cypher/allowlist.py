"""Which functions a query may call. The grammar has already left out every clause that does more than read."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.catalog import Catalog
from knotary_graph.cypher.spellings.advice import advice_on

_WITH_STATE = {"nextval", "currval", "setseed"}
# The tree's own ops that stand for no function, and that can stand only in certain places.
_MISPLACED = {
    "EVERY": "n.* can stand only as an item of RETURN.",
    "GATHERED": "In place of [(a)-->(b) | b.name], write OPTIONAL MATCH (a)-->(b), and then WITH a, collect(b.name).",
    "LAMBDA": "A function such as x -> x + 1 can stand only after a list, as in list_transform(list, x -> x + 1).",
}


def require_allowed(op: str, catalog: Catalog) -> None:
    if op in _MISPLACED:
        raise BadQueryError(_MISPLACED[op])
    if op in _WITH_STATE:
        raise BadQueryError(f"{op}() is not allowed. A query may only read the graph.")
    if op.islower() and op not in catalog.functions:
        raise BadQueryError(f"There is no function {op[:40]}().{advice_on(op, catalog.functions)}")
