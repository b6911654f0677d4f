"""How two graphs differ: for a plan, and for two snapshots."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from nicegui import ui

from knotary.errors import counted
from knotary.v1.diff_pb2 import Change, ChangeKind, ChangePage, GraphDiff, TableDiff
from knotary.values.changes import skip_common_start
from knotary_console.region import offer_more
from knotary_console.widgets import box, empty, table, text
from knotary_console.wording import key_text, shortened, value_text

CHANGES_PER_PAGE = 50
_MAX_VALUE_CHARACTERS = 200
_KINDS = {
    ChangeKind.CHANGE_KIND_ADDED: "added",
    ChangeKind.CHANGE_KIND_CHANGED: "changed",
    ChangeKind.CHANGE_KIND_REMOVED: "removed",
    ChangeKind.CHANGE_KIND_JOINED: "joined",
    ChangeKind.CHANGE_KIND_SPLIT: "split",
}

_More = Callable[[ChangePage], Awaitable[GraphDiff]]


def show_diff(diff: GraphDiff, if_none: str, more: _More | None) -> None:
    """Lists each entity and relationship that differs. `more` fetches further changes of one of them."""
    if not (diff.nodes or diff.edges):
        empty("o_check_circle", if_none)
    with box():
        for what, tables in (("nodes", diff.nodes), ("edges", diff.edges)):
            for name in dict.fromkeys(one.name for one in tables):
                parts = _parts(diff, name)
                # It opens at once: a slide would clip the changes, which come meanwhile, and move them under a click.
                with (
                    ui.expansion(name).classes("difference").props("dense :duration=0") as row,
                    row.add_slot("header"),
                    box("line grow"),
                ):
                    text(name, "strong")
                    text(what, "muted grow")
                    for kind in _KINDS.values():
                        if count := sum(getattr(one, kind) for one in parts):
                            text(f"{count:,} {kind}", f"badge {kind}")
                row.on_value_change(partial(_open, row, parts, more))


def _parts(diff: GraphDiff, name: str) -> list[TableDiff]:
    """An entity's differences, or a relationship's, which come apart for each pair of entities."""
    return [one for one in (*diff.nodes, *diff.edges) if one.name == name]


def _open(row: ui.expansion, parts: Sequence[TableDiff], more: _More | None) -> None:
    """Draws one table's changes when its row is first opened, since a diff can have hundreds of tables."""
    if not row.default_slot.children:
        with row:
            _show_changes(parts, 0, more)


def _show_changes(parts: Sequence[TableDiff], offset: int, more: _More | None) -> None:
    async def show_more(fetch: _More) -> None:
        page = ChangePage(table=parts[0].name, offset=offset + longest, limit=CHANGES_PER_PAGE)
        _show_changes(_parts(await fetch(page), page.table), page.offset, fetch)

    rows = ([_KINDS[change.kind], _keys(change), _values(change)] for one in parts for change in one.changes)
    table(["Change", "Key", "Values"], rows, whole=True)
    # A page has as many of each kind as it can, so the longest run says where the next one starts.
    longest = max((run for one in parts for run in Counter(c.kind for c in one.changes).values()), default=0)
    rest = sum(max(0, getattr(one, kind) - offset - longest) for one in parts for kind in _KINDS.values())
    if rest and more:
        offer_more(f"Show more of the other {rest:,}", partial(show_more, more), "stack across")
    elif rest:
        text(f"A builder can list the other {rest:,}.", "muted")


def _keys(change: Change) -> str:
    return " → ".join(shortened(key_text(key), _MAX_VALUE_CHARACTERS) for key in (change.key, change.to_key) if key)


def _values(change: Change) -> str:
    if change.other_key:
        return f"{'into' if change.kind == ChangeKind.CHANGE_KIND_JOINED else 'from'} {key_text(change.other_key)}"
    sides = {"added": ["after"], "changed": ["before", "after"], "removed": ["before"]}[_KINDS[change.kind]]
    values = []
    for one in change.properties:
        skip_common_start(one.before, one.after)
        shown = (shortened(value_text(getattr(one, side)), _MAX_VALUE_CHARACTERS) for side in sides)
        values.append(f"{one.name}: {' → '.join(shown)}")
    if change.more_properties:
        values.append(f"and {counted(change.more_properties, 'more value')}")
    return ("\n" if len(sides) > 1 else "; ").join(values)
