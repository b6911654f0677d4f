"""A build's summary for programs, as `--json` prints it and the Python client returns it."""

from typing import TYPE_CHECKING

from knotary.values.plain import rfc3339

if TYPE_CHECKING:
    from knotary.v1.build_pb2 import BuildSummary

IMPORT_COUNTS = ("read", "added", "updated", "unchanged", "skipped", "removed", "rejected", "kept")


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
            | {count: getattr(one, count) for count in IMPORT_COUNTS}
            for one in summary.imports
        ],
        "notes": list(summary.notes),
    }
