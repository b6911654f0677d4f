"""Holds a taxonomy to being a hierarchy: every parent exists, and no term is broader than itself."""

import graphlib

from knotary.errors import BadInputError, listed, quoted
from knotary.pipeline.steps import Step
from knotary.tables.sql import origin, ranked, value
from knotary.tables.workbench import ORIGIN_TYPE
from knotary.v1.state_pb2 import EdgeState, Table


def check_hierarchy(step: Step, terms: Table, parent: str, broader: EdgeState) -> None:
    bench, name = step.bench, broader.from_entity
    rows = ranked(bench.scan(terms)) if terms.rows else ""

    def place(condition: str) -> str:
        """Where the first such term's parent is written."""
        written = f"coalesce({origin(parent)}, (_record, _line)::{ORIGIN_TYPE})"
        [(first,)] = bench.rows(f"select min({written}) from {rows} where {condition}")
        envelope = step.records.entry(first["record"]).envelope
        return f"{envelope.path or envelope.source}, line {first['line']}"

    if broader.unmatched.from_rows:
        missing = bench.rows(f"select value from {bench.scan(broader.unmatched.values)} where side = 'from'")
        linked = f"and _rank not in (select _from from {bench.scan(broader.edges)})" if broader.edges.rows else ""
        raise BadInputError(
            f"{place(f'{value(parent)} is not null {linked}')}: the taxonomy {name} has terms whose parent is missing:"
            f" {listed((quoted(p) for (p,) in missing), 10)}. Add each as a term, or leave {parent} empty."
        )
    broader.ClearField("unmatched")  # A term with none below it lacks nothing.
    if not broader.edges.rows:
        return
    sorter = graphlib.TopologicalSorter[int]()
    for term, above in bench.rows(f"select _from, _to from {bench.scan(broader.edges)}"):
        sorter.add(term, above)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        ranks, keys = error.args[1], dict(bench.rows(f"select _rank, {value(terms.key[0])} from {rows}"))
        raise BadInputError(
            f"{place(f'_rank = {ranks[-1]:d}')}: the taxonomy {name} has a cycle."
            f" From term to parent, it runs {listed(quoted(keys[rank]) for rank in reversed(ranks))}."
        ) from None
