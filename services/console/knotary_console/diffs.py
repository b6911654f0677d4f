"""How two graphs differ: for a plan, and for two snapshots."""

from functools import partial

from nicegui import ui

from knotary.v1.diff_pb2 import Change, ChangeKind, GraphDiff, TableDiff
from knotary_console.widgets import box, empty, table, text
from knotary_console.wording import key_text, value_text

_KINDS = {
    ChangeKind.CHANGE_KIND_ADDED: "added",
    ChangeKind.CHANGE_KIND_CHANGED: "changed",
    ChangeKind.CHANGE_KIND_REMOVED: "removed",
    ChangeKind.CHANGE_KIND_JOINED: "joined",
    ChangeKind.CHANGE_KIND_SPLIT: "split",
}


def show_diff(diff: GraphDiff, if_none: str) -> None:
    if not (diff.nodes or diff.edges):
        empty("o_check_circle", if_none)
    with box():
        for what, tables in (("nodes", diff.nodes), ("edges", diff.edges)):
            for one in tables:
                with (
                    ui.expansion(one.name).classes("difference").props("dense") as row,
                    row.add_slot("header"),
                    box("line grow"),
                ):
                    text(one.name, "strong")
                    text(what, "muted grow")
                    for kind in _KINDS.values():
                        if count := getattr(one, kind):
                            text(f"{count:,} {kind}", f"badge {kind}")
                row.on_value_change(partial(_show_changes, row, one))


def _show_changes(row: ui.expansion, one: TableDiff) -> None:
    """Draws one table's changes when its row is first opened, since a diff can have hundreds of tables."""
    if row.default_slot.children:
        return
    with row:
        table(["Change", "Key", "Values"], ([_KINDS[c.kind], _keys(c), _values(c)] for c in one.changes))
        if rest := sum(getattr(one, kind) for kind in _KINDS.values()) - len(one.changes):
            text(f"And {rest:,} more.", "muted")


def _keys(change: Change) -> str:
    return " → ".join(key_text(key) for key in (change.key, change.to_key) if key)


def _values(change: Change) -> str:
    if change.other_key:
        return f"{'into' if change.kind == ChangeKind.CHANGE_KIND_JOINED else 'from'} {key_text(change.other_key)}"
    sides = {"added": ["after"], "changed": ["before", "after"], "removed": ["before"]}[_KINDS[change.kind]]
    return "; ".join(
        f"{one.name}: {' → '.join(value_text(getattr(one, side)) for side in sides)}" for one in change.properties
    )
