"""How two graphs differ, for people and for programs."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from knotary.cli.terminal import plain, show

if TYPE_CHECKING:
    from knotary.v1.diff_pb2 import Change, GraphDiff, TableDiff
    from knotary.v1.value_pb2 import Value

_KINDS = ("", "added", "changed", "removed", "joined", "split")
_MARKS = " +~-><"
# Before the other node's key.
_PREPOSITIONS = {"joined": "into", "split": "from"}
_MAX_SHOWN_CHARACTERS = 70


def shown(value: "Value") -> str:
    from knotary.values.messages import from_value

    text = json.dumps(plain(from_value(value)), ensure_ascii=False)
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else f"{text[:_MAX_SHOWN_CHARACTERS]}..."


def diff_json(diff: "GraphDiff") -> dict[str, object]:
    from knotary.values.messages import from_value

    def change_json(change: "Change") -> dict[str, object]:
        keys = {"from": change.key, "to": change.to_key} if change.to_key else {"key": change.key}
        keys |= {"other": change.other_key} if change.other_key else {}
        values = {
            one.name: {"before": from_value(one.before), "after": from_value(one.after)} for one in change.properties
        }
        return {
            "change": _KINDS[change.kind],
            **{n: list(map(from_value, k)) for n, k in keys.items()},
            "properties": values,
            **({"more_properties": change.more_properties} if change.more_properties else {}),
        }

    def counts_json(parts: list["TableDiff"]) -> dict[str, int]:
        counts = {kind: sum(getattr(table, kind) for table in parts) for kind in _KINDS[1:]}
        return {kind: count for kind, count in counts.items() if count or kind not in _PREPOSITIONS}

    def tables_json(tables: Iterable["TableDiff"]) -> dict[str, object]:
        by_name: dict[str, list[TableDiff]] = {}
        for table in tables:
            by_name.setdefault(table.name, []).append(table)
        return {
            name: counts_json(parts) | {"changes": [change_json(change) for table in parts for change in table.changes]}
            for name, parts in by_name.items()
        }

    return {"nodes": tables_json(diff.nodes), "edges": tables_json(diff.edges)}


def show_diff(diff: "GraphDiff", if_none: str) -> None:
    if not (diff.nodes or diff.edges):
        show(if_none)
    for table in (*diff.nodes, *diff.edges):
        counts = ", ".join(f"{count:,} {kind}" for kind in _KINDS[1:] if (count := getattr(table, kind)))
        show(f"{table.name}: {counts}", bold=True)
        for change in table.changes:
            show(f"  {_MARKS[change.kind]} {_line(change)}")
        if rest := sum(getattr(table, kind) for kind in _KINDS[1:]) - len(table.changes):
            show(f"  and {rest:,} more", dim=True)


def _line(change: "Change") -> str:
    from knotary.values.changes import skip_common_start

    for one in change.properties:
        skip_common_start(one.before, one.after)
    keys = " -> ".join(", ".join(map(shown, key)) for key in (change.key, change.to_key) if key)
    if preposition := _PREPOSITIONS.get(_KINDS[change.kind]):
        return f"{keys} {_KINDS[change.kind]} {preposition} {', '.join(map(shown, change.other_key))}"
    sides = {"added": ("after",), "changed": ("before", "after"), "removed": ("before",)}[_KINDS[change.kind]]
    values = (f"{one.name}: {' -> '.join(shown(getattr(one, side)) for side in sides)}" for one in change.properties)
    return "  ".join([keys, *values, *([f"and {change.more_properties:,} more"] if change.more_properties else [])])
