"""A build's summary, for people and for programs."""

from typing import TYPE_CHECKING

from knotary.cli.terminal import rfc3339, show, show_json, show_table
from knotary.client.summaries import IMPORT_COUNTS
from knotary.client.summaries import summary_json as summary_json
from knotary.errors import counted

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildSummary


def show_summary(summary: "BuildSummary", as_json: bool) -> None:
    if as_json:
        show_json(summary_json(summary))
    else:
        show_imports(summary)
        show_totals(summary)


def show_imports(summary: "BuildSummary") -> None:
    counts = [
        count for count in IMPORT_COUNTS if count == "read" or any(getattr(one, count) for one in summary.imports)
    ]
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
    size = f"{counted(nodes, 'node')} and {counted(edges, 'edge')}"
    served = f"snapshot {summary.snapshot} has {size}" if summary.snapshot else "no graph yet"
    show(f"Build {summary.build}, at {rfc3339(summary.time.ToDatetime(), 'seconds')}: {served}.", bold=True)
    if summary.digest:
        show(f"Digest {summary.digest}", dim=True)
