"""A sort of thousands of rows, or one on several threads, mistakes null keys. Such a key becomes two, neither null.

With a LIMIT, the engine drops each row that does not beat the last one that it keeps, and a null beats nothing. And as
it merges sorted rows, it skips the keys before a text that is null in both. Kuzu also skips those after the last text.
"""

from dataclasses import replace

from knotary_graph.cypher.meaning.context import Context, Scope, passed_on, scope_after
from knotary_graph.cypher.meaning.forms import form
from knotary_graph.cypher.syntax.tree import Clause, Projection, Sort

_ANY_VALUE = {
    "boolean": "false",
    "integer": "0",
    "float": "0.0",
    "text": "''",
    "date": "cast('1970-01-01', 'DATE')",
    "timestamp": "cast('1970-01-01', 'TIMESTAMP')",
    "interval": "cast('0 days', 'INTERVAL')",
}


def repair(clause: Clause, _scope: Scope, context: Context) -> list[Clause]:
    if not (isinstance(clause, Projection) and clause.order):
        return [clause]
    order: list[Sort] = []
    for sort in (one for one in clause.order if one.key.type.kind != "null"):
        is_mistaken = clause.limit or (order and sort.key.type.kind == "text")
        order += _never_null(sort) if is_mistaken else [sort]
    texts = [sort.key for sort in order if sort.key.type.kind == "text"]
    if context.on_kuzu and texts and order[-1].key.type.kind != "text":
        order.append(Sort(form("CASE WHEN $text IS NULL THEN '' ELSE '' END", text=texts[0])))
    whole = replace(clause, order=tuple(order))
    if clause.limit and any(sort.key.type.kind not in _ANY_VALUE for sort in order):
        # No value can take the place of this key's nulls. So all rows are sorted, and then cut.
        cut = Projection(passed_on(scope_after(clause, {})), skip=clause.skip, limit=clause.limit, where=clause.where)
        return [replace(whole, skip=None, limit=None, where=()), cut]
    return [whole]


def _never_null(sort: Sort) -> list[Sort]:
    if not (sort.key.type.nullable and (value := _ANY_VALUE.get(sort.key.type.kind))):
        return [sort]
    return [replace(sort, key=form(part, it=sort.key)) for part in ("$it IS NULL", f"coalesce($it, {value})")]
