"""A build's summary, for people and for programs."""

from typing import TYPE_CHECKING

from knotary.cli.terminal import rfc3339, show, show_json, show_table

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildSummary

_COUNTS = ("read", "added", "updated", "unchanged", "skipped", "removed", "rejected", "kept")


def summary_json(summary: "BuildSummary") -> dict[str, object]:
    from knotary.model.modes import name_of_mode

    return {
        "build": summary.build or None,
        "snapshot": summary.snapshot or None,
        "digest": summary.digest or None,
        "time": rfc3339(summary.time.ToDatetime(), "microseconds") if summary.build else None,
        "nodes": {one.name: one.nodes for one in summary.entities if not one.link},
        "edges": {one.name: one.edges for one in summary.relationships},
        "staged": {one.name: one.staged for one in summary.entities},
        "joined": {one.name: one.joined for one in summary.entities if one.joined},
        "rejected": {one.name: one.rejected for one in summary.entities},
        "unmatched": {one.name: {"from": one.unmatched_from, "to": one.unmatched_to} for one in summary.relationships},
        "imports": [
            {"entity": one.entity, "import": one.id, "mode": name_of_mode(one.mode)}
            | {count: getattr(one, count) for count in _COUNTS}
            for one in summary.imports
        ],
        "notes": list(summary.notes),
    }


def show_summary(summary: "BuildSummary", as_json: bool) -> None:
    if as_json:
        show_json(summary_json(summary))
    else:
        show_imports(summary)
        show_totals(summary)


def show_imports(summary: "BuildSummary") -> None:
    counts = [count for count in _COUNTS if count == "read" or any(getattr(one, count) for one in summary.imports)]
    if summary.imports:
        rows = ([one.entity, one.id, *(getattr(one, count) for count in counts)] for one in summary.imports)
        show_table(["Entity", "Import", *map(str.title, counts)], rows, grouped=True)
        show()


def show_totals(summary: "BuildSummary") -> None:
    rows = ([one.name, one.staged, "(link)" if one.link else one.nodes] for one in summary.entities)
    show_table(["Entity", "Staged", "Nodes"], rows, grouped=True)
    if summary.relationships:
        show()
        totals = ([one.name, one.edges, one.unmatched_from, one.unmatched_to] for one in summary.relationships)
        show_table(["Relationship", "Edges", "Unmatched from", "Unmatched to"], totals, grouped=True)
    show()
    for note in summary.notes:
        show(f"Note: {note}")
    nodes, edges = sum(one.nodes for one in summary.entities), sum(one.edges for one in summary.relationships)
    served = (
        f"snapshot {summary.snapshot} has {nodes:,} nodes and {edges:,} edges" if summary.snapshot else "no graph yet"
    )
    show(f"Build {summary.build}, at {rfc3339(summary.time.ToDatetime(), 'seconds')}: {served}.", bold=True)
    if summary.digest:
        show(f"Digest {summary.digest}", dim=True)
