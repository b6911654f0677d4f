"""Commands that list what a build staged, set aside, or found no partner for."""

from typing import Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Session, Target
from knotary.cli.terminal import say, show, show_json, show_table

_SHOWN_ROWS = 50

limit_option = click.option(
    "--limit", type=click.IntRange(1, 2**63), metavar="N", help=f"Show this many: {_SHOWN_ROWS}, or all with --json."
)


def _listed(target: Target, call: str, field: str, limit: int | None, **subject: Any) -> Any:
    """One of staging's lists, as one reply whose `field` has the items of all pages up to the limit."""

    def read(session: Session) -> Any:
        from knotary.runtime.rpc.channel import calling
        from knotary.v1 import staging_pb2
        from knotary.v1.staging_pb2_grpc import StagingServiceStub

        def page(token: str, count: int) -> Any:
            size = min((limit or 2**63) - count, 2**31)
            request = getattr(staging_pb2, f"{call}Request")(page_size=size, page_token=token, **subject)
            with calling("graph"):
                return getattr(StagingServiceStub(session.channel), call)(request)

        whole = last = page("", 0)
        items = getattr(whole, field)
        while last.next_page_token and len(items) != limit:
            last = page(last.next_page_token, len(items))
            items.extend(getattr(last, field))
        return whole

    whole = ask(target, read)
    if (count := len(getattr(whole, field))) < whole.total:
        say(f"Showing {count:,} of {whole.total:,}. --limit shows more.")
    return whole


def _limit(limit: int | None, as_json: bool) -> int | None:
    return limit or (None if as_json else _SHOWN_ROWS)


@click.command()
@click.argument("entity", default="")
@limit_option
@with_snapshot(but="min_build")
@json_option
@with_target
def rejects(target: Target, entity: str, limit: int | None, which: dict[str, Any], as_json: bool) -> None:
    """List the rows that were set aside, with their file, line and reason."""
    found = _listed(target, "ListRejects", "rejects", _limit(limit, as_json), entity=entity, **which).rejects
    if as_json:
        fields = ("entity", "source", "record", "line", "reason", "text")
        show_json([{"file": one.path} | {field: getattr(one, field) for field in fields} for one in found])
        return
    for one in found:
        show(f"{one.entity}: {one.path}, line {one.line} (record {one.record})", bold=True)
        show(f"  {one.reason}")
        if one.text[:80] not in one.reason:
            show(f"  {one.text[:200]!r}", dim=True)
    if not found:
        show("No row was set aside.")


@click.command()
@click.argument("relationship")
@limit_option
@with_snapshot(but="min_build")
@json_option
@with_target
def unmatched(target: Target, relationship: str, limit: int | None, which: dict[str, Any], as_json: bool) -> None:
    """List the values that found no partner, the commonest first."""
    found = _listed(target, "ListUnmatched", "values", _limit(limit, as_json), relationship=relationship, **which)
    rows = [[one.side, one.entity, one.value, one.rows] for one in found.values]
    if as_json:
        show_json([dict(zip(("side", "entity", "value", "rows"), row, strict=True)) for row in rows])
    elif rows:
        show_table(["End", "Entity", "Value", "Rows"], rows, grouped=True)
    else:
        show(f"Every value of {relationship} found a partner.")


@click.command()
@click.argument("entity")
@limit_option
@with_snapshot(but="min_build")
@json_option
@with_target
def staged(target: Target, entity: str, limit: int | None, which: dict[str, Any], as_json: bool) -> None:
    """List an entity's staged rows, each with the record and line that last changed it."""
    from knotary.values.messages import as_utc, from_value

    found = _listed(target, "ListStaged", "rows", _limit(limit, as_json), entity=entity, **which)
    names = [*(one.name for one in found.properties), "_record", "_line", "_last_changed"]
    rows = [
        [*map(from_value, row.values.values), row.record, row.line, as_utc(row.import_time.ToDatetime())]
        for row in found.rows
    ]
    if as_json:
        show_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        show_table(names, rows)


COMMANDS = [rejects, unmatched, staged]
