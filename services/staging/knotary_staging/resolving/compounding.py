"""How the evidence of extracted nodes adds up when they are merged: all their names, and each document once."""

from typing import NamedTuple

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import State, Table
from knotary_staging.resolving.grouping import Grouping

# `basis` is address if any row has one, and that sorts before name.
_EXTREMES = {"first_seen": "min", "last_seen": "max", "basis": "min"}


class Compounded(NamedTuple):
    # An aggregate of a node's rows.
    value: str
    # `min` or `max`, if the value is that of one row, whose origin it then has.
    extreme: str = ""


def compounded(
    bench: Workbench, model: Model, state: State, name: str, rows: Table, grouping: Grouping
) -> dict[str, Compounded]:
    """By folded property, the aggregate of a node's rows that is its value. Only extracted entities have any."""
    aggregates = {}
    for one in rows.properties if name in model.extracted.values() else ():
        cell = value(one.name)
        if type_named(one.type).item:
            aggregates[fold(one.name)] = Compounded(f"list_sort(list_distinct(flatten(list({cell}))))")
        elif extreme := _EXTREMES.get(one.name):
            aggregates[fold(one.name)] = Compounded(f"{extreme}({cell})", extreme)
        elif one.name == "documents":
            counts = bench.temporary(f"""select _head as head, count(distinct document) as documents
                from {grouping.touched} join {_sightings(bench, model, state, name)} on id = {value("id")}
                group by 1""")
            counted = f"coalesce((select documents from {counts} where head = _head), 0)"
            aggregates["documents"] = Compounded(f"greatest(max({cell}), least(sum({cell}), {counted}))::bigint")
    return aggregates


def _sightings(bench: Workbench, model: Model, state: State, name: str) -> str:
    """The `id` of each node with each `document` that shows it. An organisation is also shown by its members."""
    document, found = model.extracted["Document"], [one for one in state.extraction.edges if one.links.rows]
    selects = ["select '' as id, '' as document where false"]
    for edges in found:
        ends, links = (edges.from_entity, edges.to_entity), bench.scan(edges.links)
        if ends == (name, document):
            selects.append(f"select from_0::varchar, to_0 from {links}")
        elif ends == (document, name):
            selects.append(f"select to_0::varchar, from_0 from {links}")
        elif edges.relationship == "MEMBER_OF" and edges.to_entity == name:
            members = _sightings(bench, model, state, edges.from_entity)
            selects.append(f"select to_0::varchar, document from {links} join {members} on id = from_0::varchar")
    return f"({' union all '.join(selects)})"
