"""Commands that read the graph and the ledger."""

import json
from typing import TYPE_CHECKING, Any, Unpack

import click

from knotary.addresses import shown_address
from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import READING, Session, Target, connect
from knotary.cli.summary import show_totals, summary_json
from knotary.cli.terminal import rfc3339, show, show_json, show_table
from knotary.errors import quoted

if TYPE_CHECKING:
    from knotary.client.calls import Which


def run_query(
    session: Session, cypher: str, parameters: dict[str, object] | None = None, **which: "Unpack[Which]"
) -> tuple[list[str], list[list[Any]]]:
    rows = session.client.query(cypher, parameters, **which)
    return rows.columns, rows.values


def _parameters(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, object]:
    parameters: dict[str, object] = {}
    for pair in given:
        name, equals, text = pair.partition("=")
        try:
            if not equals:
                raise ValueError(pair)
            parameters[name.removesuffix(":")] = json.loads(text) if name.endswith(":") else text
        except (ValueError, RecursionError):
            raise click.BadParameter(f"{quoted(pair)} is neither NAME=TEXT nor NAME:=JSON.") from None
    return parameters


@click.command()
@click.argument("cypher")
@click.option(
    "--param",
    "parameters",
    multiple=True,
    callback=_parameters,
    metavar="NAME=TEXT",
    help="The value of $NAME; NAME:=JSON for other types.",
)
@with_snapshot()
@json_option
@with_target
def query(target: Target, cypher: str, parameters: dict[str, object], which: "Which", as_json: bool) -> None:
    """Run Cypher that reads the graph.

    \b
    knotary query "MATCH (c:Customer) RETURN c.name LIMIT 5"
    knotary query 'MATCH (c:Customer {id: $id}) RETURN c' --param id=C01 --json
    """
    rows = ask(target, lambda session: session.client.query(cypher, parameters, **which))
    if as_json:
        show_json(rows.dicts())
    else:
        show_table(rows.columns, rows.values)


@click.command()
@json_option
@with_target
def status(target: Target, as_json: bool) -> None:
    """Show the latest build and the snapshot being served."""
    with connect(target, READING) as session:
        reply = session.status()
    endpoints = {name: shown_address(name, at) for name, at in sorted(reply.endpoints.items()) if session.lasting}
    if as_json:
        show_json(
            {"workspace": reply.workspace}
            | summary_json(reply.summary)
            | ({"endpoints": endpoints} if endpoints else {})
        )
        return
    if reply.summary.build:
        show_totals(reply.summary)
    else:
        show(f"The workspace {reply.workspace} has no build yet. Run `knotary build`.")
    for name, address in endpoints.items():
        show(f"The {name} service is at {address}.")


@click.command()
@click.option("--from", "first", type=click.IntRange(0, 2**63), default=0, metavar="N", help="Start at this record.")
@json_option
@with_target
def log(target: Target, first: int, as_json: bool) -> None:
    """List the ledger's records."""
    with connect(target, ["ledger"]) as session:
        from knotary.ledger.records import kind_name
        from knotary.screening.screened import in_words

        records = [
            {
                "index": envelope.index,
                "time": rfc3339(envelope.time.ToDatetime(), "microseconds"),
                "kind": kind_name(envelope.kind),
                "actor": envelope.actor,
                "request_id": envelope.request_id,
                "source": envelope.source or None,
                "path": envelope.path or None,
                "size": envelope.size,
                "sha256": envelope.sha256.hex(),
                "screened": in_words(envelope.screening) or None,
                "original_sha256": envelope.screening.original_sha256.hex() or None,
            }
            for envelope in session.ledger().read(first)
        ]
    if as_json:
        show_json(records)
    else:
        rows = (
            [r["index"], f"{r['time']!s:.19}Z", r["kind"], r["source"], r["path"], r["size"], str(r["sha256"])[:12]]
            for r in records
        )
        show_table(["Record", "Time", "Kind", "Source", "Path", "Bytes", "SHA-256"], rows)
        for record in (one for one in records if one["original_sha256"]):
            show(
                f"Record {record['index']} was screened{': ' + str(record['screened']) if record['screened'] else ''}."
            )


COMMANDS = [query, status, log]
