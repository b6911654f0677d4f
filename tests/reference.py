"""The meaning of a build, in plain dicts: the oracle that the real services are held to.

There are two entities. A van has a `depot`, which is the relationship BASED_AT, and two imports.

Two laws hold. Repeating a build with nothing new changes nothing. And where only files feed an entity, in merge, update
or delete, a default build gives `fresh_rows`, whatever came before it.
"""

import copy
import math
from dataclasses import dataclass, field

IMPORTS = {"Depot": ["depots"], "Van": ["vans", "extra"]}


@dataclass
class Layers:
    # Rows by key, and for each the build after which it last differed.
    staged: dict = field(default_factory=dict)
    changed: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)
    # By import: the rows that it gives, the build in which each went missing, and when it last wrote over the others.
    given: dict = field(default_factory=dict)
    missing: dict = field(default_factory=dict)
    turns: dict = field(default_factory=dict)
    removed: set = field(default_factory=set)
    # The imports since the last Clear: (build, [(import, mode)], files).
    history: list = field(default_factory=list)
    typed: bool | None = None
    restaged: bool = False


@dataclass
class World:
    entities: dict = field(default_factory=lambda: {name: Layers() for name in IMPORTS})
    edges: set = field(default_factory=set)


def empty(layers):
    layers.staged, layers.given, layers.missing, layers.turns = {}, {}, {}, {}


def laid_over(name, layers):
    """The staged rows: each import's values over those of the imports below it."""
    staged = {}
    for key in {key for rows in layers.given.values() for key in rows}:
        heights = {
            source: (source in layers.turns, layers.missing.get((source, key), math.inf), layers.turns.get(source, 0))
            for source in IMPORTS[name]
            if key in layers.given.get(source, ())
        }
        staged[key] = {
            p: v for source in sorted(heights, key=heights.get) for p, v in layers.given[source][key].items()
        }
    return staged


def run_imports(name, layers, build, runs, files, cleared=None):
    before, removed = cleared or layers.staged, set()

    def restage():
        staged = laid_over(name, layers)
        removed.update(layers.staged.keys() - staged.keys())
        layers.staged = staged

    for source, mode in runs:
        if mode != "insert":
            layers.turns[source] = max(layers.turns.values(), default=0) + 1
        for key in list(layers.given.setdefault(source, {})) if mode != "delete" else ():
            if key in files[source]:
                layers.missing.pop((source, key), None)
            elif mode == "merge":
                del layers.given[source][key]
            else:
                layers.missing.setdefault((source, key), build)
        restage()
    for source, mode in runs:
        for key, row in files[source].items():
            if mode == "delete":
                for rows in layers.given.values():
                    rows.pop(key, None)
            elif mode != ("insert" if key in layers.staged else "update"):
                layers.given[source][key] = {
                    p: int(v) if p == "n" and v and layers.typed else v for p, v in row.items()
                }
                layers.missing.pop((source, key), None)
        restage()
    for key, row in layers.staged.items():
        if key not in before or present(row) != present(before[key]):
            layers.changed[key] = build
    return removed


def present(row):
    return {name: value for name, value in row.items() if value is not None}


def stage(name, layers, build, card, files, typed):
    cleared = None
    if card["clear_staging"]:
        if layers.typed == typed and not (card["clear_graph"] and card["process"]):
            cleared = layers.staged
        layers.history = []
        empty(layers)
    if layers.typed != typed:
        layers.typed, layers.restaged = typed, True
        empty(layers)
        for past in layers.history:
            run_imports(name, layers, *past)
    runs = [(source, card["mode"]) for source in card["imports"]]
    layers.history.append((build, runs, copy.deepcopy(files)))
    layers.removed |= run_imports(name, layers, build, runs, files, cleared)
    if runs and card["mode"] == "merge":
        layers.removed |= layers.nodes.keys() - layers.staged.keys()


def process(layers, card):
    since = card["since"]
    if card["clear_graph"] or layers.restaged:
        since = since if card["clear_graph"] or not layers.nodes else None
        layers.nodes = {}
    for key in layers.removed - layers.staged.keys():
        layers.nodes.pop(key, None)
    for key, row in layers.staged.items():
        if since is None or layers.changed[key] > since:
            layers.nodes[key] = dict(row)
    layers.removed, layers.restaged = set(), False


def build(world, number, cards, files, typed):
    """`cards` is by entity. `typed` says whether the model makes `n` an integer."""
    world = copy.deepcopy(world)
    for name, card in cards.items():
        stage(name, world.entities[name], number, card, files, typed)
    processed = {name: card for name, card in cards.items() if card["process"]}
    for name, card in processed.items():
        process(world.entities[name], card)
    vans, depots = world.entities["Van"].nodes, world.entities["Depot"].nodes
    covering = {"Van": "outgoing", "Depot": "incoming"}
    if any(card["scope"] in ("all", covering[name]) for name, card in processed.items()):
        world.edges = {(key, van["depot"]) for key, van in vans.items() if van.get("depot") in depots}
    elif any(card["clear_graph"] for card in processed.values()):
        world.edges = set()
    else:
        world.edges = {(van, depot) for van, depot in world.edges if van in vans and depot in depots}
    return world


def clear_graph(world):
    world = copy.deepcopy(world)
    world.edges = set()
    for layers in world.entities.values():
        layers.nodes = {}
    return world


def rows_of_files(files, *, filtered):
    """What one import gives, from its files by their day. Its filter rejects a `v` of void, and `n` is a float."""
    rows = {}
    for day in sorted(files):
        rows |= files[day]
    return {
        key: {p: float(v.replace(".", "").replace(",", ".")) if p == "n" and v else v for p, v in row.items()}
        for key, row in rows.items()
        if not (filtered and row["v"] == "void")
    }


def fresh_rows(imports):
    """The rows of an entity in a fresh folder, from each of its imports' mode and rows, in order."""
    rows = {}
    for key in {key for _, given in imports for key in given}:
        having = [(mode, given[key]) for mode, given in imports if key in given]
        deleted = max((at for at, (mode, _) in enumerate(having) if mode == "delete"), default=-1)
        if any(mode == "merge" for mode, _ in having[deleted + 1 :]):
            giving = (row for at, (mode, row) in enumerate(having) if at > deleted or mode == "update")
            rows[key] = {p: v for row in giving for p, v in row.items()}
    return rows


def changed(before, after, key):
    """Whether some import's files give a row a `v` that they did not give it before."""
    return any(
        "v" in rows.get(key, ()) and rows[key]["v"] != before[name].get(key, {"v": ...})["v"]
        for name, rows in after.items()
    )
