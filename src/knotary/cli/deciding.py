"""Commands that record and list decisions about nodes."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import READING, Session, Target, connect
from knotary.cli.terminal import rfc3339, say, show, show_json, show_table
from knotary.errors import BadRequestError

_SHOWN_NAMES, _PAGE = 50, 1000

_entity_argument = click.argument("entity")
_key_argument = click.argument("key", nargs=-1, required=True)
_reason_option = click.option(
    "--reason", required=True, metavar="TEXT", help="Why. The ledger keeps it, with your name."
)


def described(decision: Mapping[str, Any]) -> str:
    """A decision in the words of the command that made it."""
    words = [decision["kind"], decision["entity"], ", ".join(decision["key"])]
    words += ["into", ", ".join(decision["into"])] if decision["into"] else []
    return " ".join([*words, *(f"{one['property']}={one.get('value', '')}" for one in decision["corrections"])])


def record_decision(session: Session, kind: str, **fields: Any) -> int:
    """Makes a MERGE, SPLIT or CORRECT, and returns its record."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.build_pb2 import DecideRequest
    from knotary.v1.build_pb2_grpc import BuildServiceStub
    from knotary.v1.record_pb2 import Decision, DecisionKind

    request = DecideRequest(
        decision=Decision(kind=DecisionKind.Value(f"DECISION_KIND_{kind}"), **fields), request_id=secrets.token_hex(16)
    )
    with calling("graph"):
        return BuildServiceStub(session.channel).Decide(request).record


def _decide(target: Target, as_json: bool, kind: str, **fields: Any) -> None:
    with connect(target, READING) as session:
        record = record_decision(session, kind, **fields)
    if as_json:
        show_json({"record": record})
    else:
        show(f"That is record {record}. The next build applies it, and `knotary retract {record}` undoes it.")


@click.command()
@_entity_argument
@_key_argument
@click.option("--into", multiple=True, required=True, metavar="KEY", help="The other node's key; once for each part.")
@_reason_option
@json_option
@with_target
def merge(target: Target, entity: str, key: Sequence[str], into: Sequence[str], reason: str, as_json: bool) -> None:
    """Make two nodes one, which has the second key.

    \b
    knotary merge Customer B3 --into C3 --reason "one VAT number"
    """
    _decide(target, as_json, "MERGE", entity=entity, key=key, into=into, reason=reason)


@click.command()
@_entity_argument
@_key_argument
@_reason_option
@json_option
@with_target
def split(target: Target, entity: str, key: Sequence[str], reason: str, as_json: bool) -> None:
    """Take a row out of its node. Only a later merge joins it again.

    \b
    knotary split Customer B1 --reason "two firms share a bookkeeper"
    """
    _decide(target, as_json, "SPLIT", entity=entity, key=key, reason=reason)


@click.command()
@_entity_argument
@_key_argument
@click.option(
    "--set", "settings", multiple=True, required=True, metavar="NAME=VALUE", help="With no VALUE, it is null."
)
@_reason_option
@json_option
@with_target
def correct(
    target: Target, entity: str, key: Sequence[str], settings: Sequence[str], reason: str, as_json: bool
) -> None:
    """Override a value, whatever later exports say.

    \b
    knotary correct Customer C2 --set town=Ripon --reason "moved in May"
    """
    corrections = []
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise BadRequestError(f"--set takes NAME=VALUE, not {setting!r}.")
        corrections.append({"property": name, "value": value})
    _decide(target, as_json, "CORRECT", entity=entity, key=key, corrections=corrections, reason=reason)


@click.command()
@click.argument("entity", default="")
@with_snapshot()
@json_option
@with_target
def decisions(target: Target, entity: str, which: dict[str, Any], as_json: bool) -> None:
    """List the merges, splits and corrections that stand, with who made each and why."""

    def read(session: Session) -> Any:
        whole = page = session.client.decisions(entity, limit=_PAGE, **which)
        while page["next_after"]:
            page = session.client.decisions(entity, limit=_PAGE, after=page["next_after"], **which)
            whole["decisions"] += page["decisions"]
        return whole

    found = ask(target, read)["decisions"]
    if as_json:
        show_json([{name: one[name] for name in one if name != "decision"} | one["decision"] for one in found])
    elif found:
        rows = (
            [
                one["record"],
                rfc3339(one["time"], "seconds"),
                one["author"],
                described(one["decision"]),
                one["status"] + (", source changed" if one["source_changed"] else ""),
                one["decision"]["reason"],
            ]
            for one in found
        )
        show_table(["Record", "Date", "By", "Decision", "Status", "Reason"], rows)
    else:
        show("There are no decisions.")


@click.command()
@_entity_argument
@click.option(
    "--limit", type=click.IntRange(1, 2**63), metavar="N", help=f"Show this many: {_SHOWN_NAMES}, or all with --json."
)
@with_snapshot()
@json_option
@with_target
def namesakes(target: Target, entity: str, limit: int | None, which: dict[str, Any], as_json: bool) -> None:
    """List the nodes that share a name or an alias. They may be one, or may not."""
    most = limit or (2**63 if as_json else _SHOWN_NAMES)

    def read(session: Session) -> Any:
        whole = session.client.namesakes(entity, limit=min(most, _PAGE), **which)
        while (token := whole["next_page_token"]) and (room := most - len(whole["namesakes"])):
            page = session.client.namesakes(entity, limit=min(room, _PAGE), page_token=token, **which)
            whole["namesakes"] += page["namesakes"]
            whole["next_page_token"] = page["next_page_token"]
        return whole

    found = ask(target, read)
    if found["next_page_token"]:
        say(f"Showing the first {most:,} names. --limit shows more.")
    if as_json:
        show_json(found["namesakes"])
    elif found["namesakes"]:
        show_table(["Shared name", "Key", "Name"], (row for one in found["namesakes"] for row in _namesake_rows(one)))
    else:
        show(f"No two nodes of {entity} share a name.")


def _namesake_rows(shared: Mapping[str, Any]) -> list[list[str]]:
    rows = [["", ", ".join(map(str, node["key"])), node["name"]] for node in shared["nodes"]]
    rows[0][0] = shared["name"]
    rest = shared["total"] - len(rows)
    return rows + ([["", f"and {rest:,} more", ""]] if rest else [])


COMMANDS = [merge, split, correct, decisions, namesakes]
