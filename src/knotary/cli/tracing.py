"""The command that says where a value came from."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.asking import ask
from knotary.cli.deciding import described
from knotary.cli.diffs import shown
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Session, Target
from knotary.cli.terminal import rfc3339, say, show, show_json, show_table
from knotary.errors import BadRequestError
from knotary.values.places import place_in_words

if TYPE_CHECKING:
    from collections.abc import Iterable

    from knotary.v1.trace_pb2 import Origin, PropertyTrace, TracedValue, TraceResponse

_MAX_ITEMS_SHOWN = 5


def _origin_json(origin: "Origin") -> dict[str, Any]:
    """An origin's fields. Where no source states a value, each of those that are always there is null."""
    from knotary.client.messages import as_dict

    fields = as_dict(origin) | {"time": origin.time.ToDatetime()}
    return fields if origin.record else dict.fromkeys(fields)


def _properties_json(properties: "Iterable[PropertyTrace]") -> dict[str, Any]:
    from knotary.values.messages import from_value

    def traced(one: "TracedValue") -> dict[str, Any]:
        items = {"items": list(map(traced, one.items))} if one.items or one.value.HasField("list") else {}
        return {"value": from_value(one.value)} | _origin_json(one.origin) | items

    return {one.name: traced(one.current) | {"earlier": list(map(traced, one.earlier))} for one in properties}


def _trace_json(found: "TraceResponse") -> dict[str, Any]:
    span_fields = ("document", "property", "start", "end", "text", "rule")
    return {
        "snapshot": found.snapshot,
        **({"worked_out": found.worked_out} if found.worked_out else {}),
        **({"gone_in": found.gone_in, "gone_at": found.gone_at.ToDatetime()} if found.gone_in else {}),
        "properties": _properties_json(found.properties),
        "edges": [
            {"relationship": edge.relationship, "to": edge.to_entity, "properties": _properties_json(edge.properties)}
            | _origin_json(edge.origin)
            for edge in found.edges
        ],
        "spans": [
            {name: getattr(span, name) for name in span_fields} | _origin_json(span.origin) for span in found.spans
        ],
        **_identity_json(found),
    }


def _identity_json(found: "TraceResponse") -> dict[str, Any]:
    from knotary.client.messages import as_dict
    from knotary.values.messages import from_value

    return {
        "joins": [
            {"key": list(one.key), "other": list(one.other), "rule": one.rule, "value": one.value or None}
            | _origin_json(one.origin)
            for one in found.joins
        ],
        "lost": [
            {"property": one.name, "key": list(one.key), "value": from_value(one.lost.value)}
            | _origin_json(one.lost.origin)
            for one in found.lost
        ],
        "decisions": [
            as_dict(one.decision) | {"author": one.author} | _origin_json(one.origin) for one in found.decisions
        ],
    }


def _cells(origin: "Origin") -> list[object]:
    """An origin's record, the time at which the ledger took it, and its place."""
    if not origin.record:
        return [None, None, None]
    return [origin.record, rfc3339(origin.time.ToDatetime(), "seconds"), place_in_words(origin)]


def _show_properties(properties: "Iterable[PropertyTrace]") -> None:
    rows: list[list[object]] = []
    for one in properties:
        # A list's items are shown only where they tell more than its own origin does.
        items = one.current.items if any(item.origin != one.current.origin for item in one.current.items) else []
        rows.append([one.name, shown(one.current.value), *_cells(one.current.origin)])
        rows += (["  -", shown(item.value), *_cells(item.origin)] for item in items[:_MAX_ITEMS_SHOWN])
        if more := len(items[_MAX_ITEMS_SHOWN:]):
            rows.append(["  -", f"--json lists {more:,} more", None, None, None])
        rows += (["  was", shown(traced.value), *_cells(traced.origin)] for traced in one.earlier)
    if rows:
        show_table(["Property", "Value", "Record", "Date", "From"], rows)


def _show_identity(found: "TraceResponse") -> None:
    """Why a node's rows are one, the values that lost, and the decisions about it."""
    from knotary.client.messages import as_dict

    tables: dict[tuple[str, ...], list[list[object]]] = {
        ("Joined", "With", "Rule", "Value"): [
            [", ".join(one.key), ", ".join(one.other), one.rule, one.value, *_cells(one.origin)] for one in found.joins
        ],
        ("Not taken", "Of", "Value"): [
            [one.name, ", ".join(one.key), shown(one.lost.value), *_cells(one.lost.origin)] for one in found.lost
        ],
        ("Decision", "By", "Reason"): [
            [described(as_dict(one.decision)), one.author, one.decision.reason, *_cells(one.origin)]
            for one in found.decisions
        ],
    }
    for headings, rows in tables.items():
        if rows:
            show()
            show_table([*headings, "Record", "Date", "From"], rows)


def _show_trace(found: "TraceResponse") -> None:
    if found.gone_in:
        when = rfc3339(found.gone_at.ToDatetime(), "seconds")
        show(f"It left the graph in snapshot {found.gone_in}, at {when}. This is snapshot {found.snapshot}.", bold=True)
    _show_properties(found.properties)
    _show_identity(found)
    for edge in found.edges:
        show("{} to {}: record {} of {}, {}".format(edge.relationship, edge.to_entity, *_cells(edge.origin)), bold=True)
        _show_properties(edge.properties)
    if found.spans:
        show()
        rows = (
            [span.text, span.rule, f"{span.property} {span.start}-{span.end}", *_cells(span.origin)]
            for span in found.spans
        )
        show_table(["Mentioned as", "Rule", "Span", "Record", "Date", "From"], rows)


@click.command()
@click.argument("entity")
@click.argument("key", nargs=-1, required=True)
@click.option("--edge", metavar="RELATIONSHIP", help="Trace the node's edges of this relationship, to the node --to.")
@click.option("--to", multiple=True, metavar="KEY", help="That node's key; once for each part.")
@click.option(
    "--proof", type=click.Path(dir_okay=False, path_type=Path), help="Write a bundle that proves the records."
)
@with_snapshot()
@json_option
@with_target
def trace(
    target: Target,
    entity: str,
    key: tuple[str, ...],
    edge: str | None,
    to: tuple[str, ...],
    proof: Path | None,
    which: dict[str, Any],
    as_json: bool,
) -> None:
    """Show the record, date, file and line that each value came from, and the values before it.

    A node that has gone is shown as the last snapshot that had it knew it.

    \b
    knotary trace Customer C01 --proof c01.proof
    knotary trace Customer C01 --edge PLACED --to 10001
    """
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.graph_pb2_grpc import GraphServiceStub
    from knotary.v1.trace_pb2 import TraceRequest
    from knotary.values.messages import to_value

    if bool(edge) != bool(to):
        raise BadRequestError("--edge and --to go together.")
    request = TraceRequest(
        entity=entity, key=map(to_value, key), relationship=edge or "", to_key=map(to_value, to), **which
    )
    request.proof = bool(proof)

    def read(session: Session) -> "TraceResponse":
        with calling("graph"):
            return GraphServiceStub(session.channel).Trace(request)

    found = ask(target, read)
    if proof:
        proof.write_bytes(found.proof)
        say(f"Wrote {proof}. `knotary verify {proof}` checks it, offline.")
    if as_json:
        show_json(_trace_json(found))
    else:
        _show_trace(found)


COMMANDS = [trace]
