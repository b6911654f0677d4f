"""The meaning of a build, in plain dicts: the oracle that the real services are held to.

There are two entities. A van has a `depot`, which is the relationship BASED_AT, and two imports.
"""

import copy
from dataclasses import dataclass, field

IMPORTS = {"Depot": ["depots"], "Van": ["vans", "extra"]}


@dataclass
class Layers:
    # Rows by key, and for each the build after which it last differed.
    staged: dict = field(default_factory=dict)
    changed: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)
    removed: set = field(default_factory=set)
    # The imports since the last Clear: (build, [(import, mode)], files).
    history: list = field(default_factory=list)
    typed: bool | None = None
    restaged: bool = False


@dataclass
class World:
    entities: dict = field(default_factory=lambda: {name: Layers() for name in IMPORTS})
    edges: set = field(default_factory=set)


def run_imports(name, layers, build, runs, files, cleared=None):
    before, removed = copy.deepcopy(cleared or layers.staged), set()
    for source, mode in runs:
        rows = {
            key: {p: int(v) if p == "n" and v and layers.typed else v for p, v in row.items()}
            for key, row in files[source].items()
        }
        if mode == "delete":
            gone = rows.keys() & layers.staged.keys()
        else:
            for key, row in rows.items():
                if key in layers.staged and mode != "insert":
                    layers.staged[key].update(row)
                elif key not in layers.staged and mode != "update":
                    layers.staged[key] = dict(row)
            gone = (
                layers.staged.keys() - {key for one in IMPORTS[name] for key in files[one]}
                if mode == "merge"
                else set()
            )
        for key in gone:
            del layers.staged[key]
        removed |= gone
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
        layers.staged, layers.history = {}, []
    if layers.typed != typed:
        layers.typed, layers.staged, layers.restaged = typed, {}, True
        for past in layers.history:
            run_imports(name, layers, *past)
    runs = [(source, card["mode"]) for source in card["imports"]]
    layers.history.append((build, runs, copy.deepcopy(files)))
    layers.removed |= run_imports(name, layers, build, runs, files, cleared)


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
