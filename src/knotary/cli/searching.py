"""Commands that find nodes and say what is known of them."""

import sys
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Target
from knotary.cli.terminal import cell_text, rfc3339, say, show, show_json, show_table
from knotary.values.places import place_in_words

if TYPE_CHECKING:
    from knotary.client.calls import Which
    from knotary.client.replies import Expansion, FromDocument, NodeRef

_MAX_PROMPT_CHARACTERS = 2**20


def _key(node: "NodeRef") -> str:
    return " ".join(map(str, node["key"]))


@click.command()
@click.argument("text")
@click.option("--entity", "entities", multiple=True, metavar="ENTITY", help="Look only at this entity; repeatable.")
@click.option("--text", "in_text", is_flag=True, help="Look in what documents say, and list passages.")
@click.option("--after", default="", metavar="TIME", help="With --text: only documents of this date or time, or later.")
@click.option("--before", default="", metavar="TIME", help="With --text: only documents from before this date or time.")
@click.option("--sender", default="", metavar="WHO", help="With --text: only mail from this address, key or name.")
@click.option("--limit", type=click.IntRange(1, 1000), help="The most to list: 20 nodes or 10 passages by default.")
@with_snapshot()
@json_option
@with_target
def search(
    target: Target,
    text: str,
    entities: tuple[str, ...],
    in_text: bool,
    limit: int | None,
    which: "Which",
    as_json: bool,
    **only: str,
) -> None:
    """Find nodes by name, alias or key, or with --text, passages by their words. Case and accents do not matter.

    In a name, each word may be the start of one. In a text, a phrase in double quotes must be there.

    \b
    knotary search "kestrel ferr"
    knotary search pump --entity Product --json
    knotary search --text "late delivery" --after 2026-03-01 --sender ann@example.com
    """
    if entities if in_text else any(only.values()):
        raise click.UsageError("--after, --before and --sender go with --text, and --entity goes without it.")
    if in_text:
        _search_text(target, text, only, limit or 0, which, as_json)
        return
    found = ask(target, lambda session: session.client.search(text, entities=entities, limit=limit or 0, **which))
    if as_json:
        show_json(found["hits"])
    elif found["hits"]:
        show_table(["Entity", "Key", "Name"], ([hit["entity"], _key(hit), hit["name"]] for hit in found["hits"]))
    else:
        say("Nothing matches.")
    if found["next_page_token"]:
        say("There are more. Add a word, or raise --limit.")


def _search_text(target: Target, text: str, only: dict[str, str], limit: int, which: "Which", as_json: bool) -> None:
    after, before, sender = only["after"], only["before"], only["sender"]
    found = ask(
        target,
        lambda session: session.client.search_text(
            text, after=after, before=before, sender=sender, limit=limit, **which
        ),
    )
    if as_json:
        show_json(found["hits"])
        return
    for hit in found["hits"]:
        _show_heading(hit)
        show(" ".join(hit["quote"].split()) + "\n")
    if not found["hits"]:
        say("Nothing matches.")
    elif found["next_page_token"]:
        say("There are more. Add a word, or raise --limit.")


def _show_heading(part: "FromDocument") -> None:
    from knotary.v1.trace_pb2 import Origin

    show(part["document"]["name"], bold=True)
    sent = [f"from {part['sender']['name']}"] if "sender" in part else []
    dated = [rfc3339(part["date"], "seconds")] if "date" in part else []
    fields: dict[str, Any] = {name: cell for name, cell in part.items() if name in Origin.DESCRIPTOR.fields_by_name}
    place = place_in_words(Origin(**fields))
    show(", ".join([f"Key {_key(part['document'])}", *sent, *dated, f"record {part['record']}", place]), dim=True)


@click.command()
@click.argument("key")
@click.option(
    "--from", "start", type=click.IntRange(0), default=0, metavar="N", help="Start at this character, from 0."
)
@click.option("--limit", type=click.IntRange(1, 200_000), default=8000, show_default=True, help="The most characters.")
@with_snapshot()
@json_option
@with_target
def read(target: Target, key: str, start: int, limit: int, which: "Which", as_json: bool) -> None:
    """Print a document's text, a page at a time. `search` gives its KEY.

    \b
    knotary read m1@example.com --from 8000
    """
    page = ask(target, lambda session: session.client.read_document(key, start=start, limit=limit, **which))
    if as_json:
        show_json(page)
        return
    _show_heading(page)
    show(f"\n{page['text']}")
    if page["superseded"]:
        say("A later version of its file has replaced this document.")
    if page["next_start"]:
        say(f"It has {page['length']:,} characters. Go on with --from {page['next_start']}.")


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


COMMANDS = [search, read, show_node, ground]
