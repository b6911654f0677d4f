"""Sums up a committed build: its totals, what its imports did, and its notes."""

from collections import Counter

from knotary.v1.build_pb2 import BuildSummary, RelationshipSummary
from knotary.v1.record_pb2 import Commit
from knotary.v1.state_pb2 import State
from knotary_graph.snapshot.worked_out import digest_now, worked_out_note


def summarise(commit: Commit, state: State) -> BuildSummary:
    summary = BuildSummary(
        build=commit.build,
        snapshot=commit.snapshot,
        digest=digest_now(commit, state).hex(),
        time=state.time if commit.build else None,
        imports=state.imports,
        notes=filter(None, [*state.notes, worked_out_note(commit, state)]),
    )
    rejected = Counter[str]()
    for one in state.imports:
        rejected[one.entity] += one.rejected
    for name in dict.fromkeys([*state.graph_entities, *sorted(state.entities)]):
        entity = state.entities[name]
        summary.entities.add(
            name=name,
            staged=entity.staged.rows,
            nodes=0 if entity.link else entity.nodes.rows,
            link=entity.link,
            joined=entity.resolution.rows.rows - entity.resolution.nodes.rows,
            rejected=rejected[name],
        )
    relationships: dict[str, RelationshipSummary] = {}
    for edges in state.edges:
        total = relationships.setdefault(
            edges.relationship, RelationshipSummary(name=edges.relationship, never_built=True)
        )
        total.never_built &= edges.never_built
        total.edges += edges.edges.rows
        total.unmatched_from += edges.unmatched.from_rows
        total.unmatched_both += edges.unmatched.both_rows
        total.unmatched_to += edges.unmatched.to_rows
    summary.relationships.extend(relationships.values())
    return summary
