"""Holds a taxonomy to being a hierarchy: every parent exists, and no term is broader than itself."""

import graphlib

from knotary.errors import BadInputError, listed, quoted
from knotary.sql import value
from knotary.v1.state_pb2 import EdgeState, Table
from knotary.workbench import Workbench
from knotary_staging.joins import ranked


def check_hierarchy(bench: Workbench, terms: Table, broader: EdgeState) -> None:
    name = broader.from_entity
    if broader.unmatched.from_rows:
        missing = bench.rows(f"select value from {bench.scan(broader.unmatched.values)} where side = 'from'")
        raise BadInputError(
            f"The taxonomy {name} has terms whose parent is missing: {listed((quoted(p) for (p,) in missing), 10)}."
            " Add each as a term, or leave the parent empty."
        )
    broader.ClearField("unmatched")  # A term with none below it lacks nothing.
    if not broader.edges.rows:
        return
    sorter = graphlib.TopologicalSorter[int]()
    for term, parent in bench.rows(f"select _from, _to from {bench.scan(broader.edges)}"):
        sorter.add(term, parent)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        keys = dict(bench.rows(f"select _rank, {value(terms.key[0])} from {ranked(bench.scan(terms))}"))
        cycle = listed(quoted(keys[rank]) for rank in reversed(error.args[1]))
        raise BadInputError(f"The taxonomy {name} has a cycle. From term to parent, it runs {cycle}.") from None
