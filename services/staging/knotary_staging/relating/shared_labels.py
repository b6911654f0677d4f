"""Holds the relationships that share a label to one type for each property."""

from collections.abc import Iterator, Sequence

from knotary.model.model import Model
from knotary.model.names import fold
from knotary.model.yaml_tree import Mistake
from knotary.pipeline.steps import Step
from knotary.types import type_named
from knotary.v1.state_pb2 import EdgeState


def check_shared_labels(step: Step, model: Model, all_edges: Sequence[EdgeState]) -> Iterator[str]:
    """Raises if a property has two types among the edges with one label, which are one table in the graph.

    A build that is being worked out drops the later property instead, with a note.
    """
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for edges in all_edges:
        for one in list(edges.edges.properties):
            other, kind = first.setdefault((edges.label, fold(one.name)), (edges.relationship, one.type))
            if type_named(kind).name != type_named(one.type).name:
                problem = (
                    f"{edges.relationship} and {other} share the label {edges.label}, but {one.name} is {one.type} in"
                    f" one and {kind} in the other. Give it one type."
                )
                if not step.working_out:
                    raise model.tree.error([Mistake(("relationships", edges.relationship, "label"), problem)])
                edges.edges.properties.remove(one)
                edges.inputs = ""
                yield f"{problem} The edges of {edges.relationship} lack it here."
