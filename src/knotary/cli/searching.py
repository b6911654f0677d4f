"""Commands that find nodes and say what is known of them."""

import sys
from typing import TYPE_CHECKING

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Target
from knotary.cli.terminal import cell_text, rfc3339, say, show, show_json, show_table

if TYPE_CHECKING:
    from knotary.client.calls import Which
    from knotary.client.replies import Expansion, NodeRef

_MAX_PROMPT_CHARACTERS = 2**20


def _key(node: "NodeRef") -> str:
    return " ".join(map(str, node["key"]))


@click.command()
@click.argument("text")
@click.option("--entity", "entities", multiple=True, metavar="ENTITY", help="Look only at this entity; repeatable.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="The most to list.")
@with_snapshot()
@json_option
@with_target
def search(target: Target, text: str, entities: tuple[str, ...], limit: int, which: "Which", as_json: bool) -> None:
    """Find nodes by name, alias or key. Each word may be the start of one; case and accents do not matter.

    \b
    knotary search "kestrel ferr"
    knotary search pump --entity Product --json
    """
    found = ask(target, lambda session: session.client.search(text, entities=entities, limit=limit, **which))
    if as_json:
        show_json(found["hits"])
    elif found["hits"]:
        show_table(["Entity", "Key", "Name"], ([hit["entity"], _key(hit), hit["name"]] for hit in found["hits"]))
    else:
        say("Nothing matches.")
    if found["next_page_token"]:
        say("There are more. Add a word, or raise --limit.")


@click.command("show")
@click.argument("entity")
@click.argument("key", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True, help="The most edges to list.")
@with_snapshot()
@json_option
@with_target
def show_node(target: Target, entity: str, key: tuple[str, ...], limit: int, which: "Which", as_json: bool) -> None:
    """Show a node's properties and edges. Give one KEY for each part of its key.

    \b
    knotary show Customer C01
    """
    found = ask(target, lambda session: session.client.expand(entity, key, limit=limit, **which))
    edges = [
        {
            "relationship": edge["relationship"],
            "label": edge["label"],
            "direction": "incoming" if edge["from_node"] else "outgoing",
            "node": found["nodes"][edge["from_node"] or edge["to_node"]],
            "properties": edge["properties"],
            "record": edge["record"],
        }
        for edge in found["edges"]
    ]
    if as_json:
        named = {name: value for name, value in found.items() if name in ("snapshot", "worked_out")}
        show_json({**named, **found["node"], "edges": edges, "more": bool(found["next_page_token"])})
    else:
        _show_expansion(found)


def _show_expansion(found: "Expansion") -> None:
    node = found["node"]
    show(f"{node['entity']} {_key(node)}" + (f": {node['name']}" if node["name"] != _key(node) else ""), bold=True)
    first, last = rfc3339(node["first_seen"], "seconds"), rfc3339(node["last_changed"], "seconds")
    if missing_since := node.get("missing_since"):
        show(f"Missing from its source since {rfc3339(missing_since, 'seconds')}, and kept.")
    show(f"First seen {first}, last changed {last} by record {node['record']}.\n", dim=True)
    show_table(["Property", "Value"], ([name, cell_text(value)] for name, value in node["properties"].items()))
    rows = []
    for edge in found["edges"]:
        other = found["nodes"][edge["from_node"] or edge["to_node"]]
        arrow, name = "<-" if edge["from_node"] else "->", other["name"] if other["name"] != _key(other) else ""
        rows.append([f"{edge['label']} {arrow}", other["entity"], _key(other), name])
    if rows:
        show()
        show_table(["Edge", "Entity", "Key", "Name"], rows)
    if found["next_page_token"]:
        say("It has more edges. Raise --limit to see them.")


@click.command()
@click.argument("text")
@click.option(
    "--budget", type=click.IntRange(1, 200_000), default=4000, show_default=True, help="The most characters to print."
)
@with_snapshot()
@json_option
@with_target
def ground(target: Target, text: str, budget: int, which: "Which", as_json: bool) -> None:
    """Print the facts and passages that bear on a prompt. TEXT - reads standard input.

    \b
    knotary ground "Who looks after Kestrel Ferries?"
    """
    prompt = sys.stdin.read(_MAX_PROMPT_CHARACTERS) if text == "-" else text
    found = ask(target, lambda session: session.client.ground(prompt, budget=budget, **which))
    if as_json:
        show_json(found)
        return
    if found["text"]:
        show(found["text"])
    if found["truncated"]:
        say("There is more to say. Raise --budget.")
    elif not found["text"]:
        say("The prompt names nothing in the graph, and no document has its words. Try `knotary search`.")


COMMANDS = [search, show_node, ground]
