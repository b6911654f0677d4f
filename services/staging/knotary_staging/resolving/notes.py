"""What a build's summary says of joins, splits and decisions."""

from collections.abc import Sequence

from knotary.errors import listed
from knotary.tables.joined_rows import Rejoining
from knotary.tables.workbench import Workbench
from knotary.v1.state_pb2 import EntityState, TakenDecision


def join_notes(bench: Workbench, name: str, old: EntityState, new: EntityState) -> list[str]:
    notes = []
    if joined := new.resolution.rows.rows - new.resolution.nodes.rows:
        members = new.resolution.members.rows
        notes.append(f"{name}: {members:,} rows are joined into {members - joined:,} of its nodes.")
    if old.nodes.sha256 != new.nodes.sha256 and (rejoining := Rejoining.between(bench, old, new)):
        counts = {
            "joined into another": bench.count(rejoining.joined),
            "split from another": bench.count(rejoining.split),
        }
        if changes := [f"{count:,} {what}" for what, count in counts.items() if count]:
            notes.append(f"{name}: nodes in this build: {listed(changes)}. `knotary diff` shows which.")
    return notes


def decision_notes(name: str, decisions: Sequence[TakenDecision]) -> list[str]:
    marked = {
        "are idle, since what they name is gone": [one for one in decisions if one.idle],
        "correct a value whose source has changed since": [one for one in decisions if one.source_changed],
    }
    return [
        f"{name}: decisions that {what}: {listed(f'record {one.record}' for one in some)}. See `knotary decisions`."
        for what, some in marked.items()
        if some
    ]
