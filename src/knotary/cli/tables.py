"""Commands that write a model, and look at staging."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import Target, connect
from knotary.cli.terminal import say, show, show_json, show_table
from knotary.errors import BadSetupError, KnotaryError, error_of
from knotary.settings import MODEL_FILE

_SHOWN_ROWS = 50

limit_option = click.option(
    "--limit", type=click.IntRange(1, 2**63), metavar="N", help=f"Show this many: {_SHOWN_ROWS}, or all with --json."
)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="FILE...")
@json_option
def init(inputs: tuple[str, ...], as_json: bool) -> None:
    """Profile files, folders or a database, and write their model.

    It never overwrites a model. What it is unsure of, it leaves in the model as a comment.

    \b
    knotary init data/*
    knotary init erp.sqlite mail/
    knotary init 'postgresql://reader:${KNOTARY_SOURCE_PASSWORD}@localhost/erp'
    """
    refusal = BadSetupError(f"There is a {MODEL_FILE} here already. Move it away to have a new one written.")
    path = Path(MODEL_FILE)
    if path.exists() or path.is_symlink():
        raise refusal
    draft = _profiled(inputs)
    try:
        with path.open("xb") as file:
            file.write(draft.pop("model").encode())
    except FileExistsError:
        raise refusal from None
    if as_json:
        show_json({"model": MODEL_FILE} | draft)
        return
    if draft["entities"]:
        rows = ([e["name"], e["rows"], ", ".join(e["key"]), e["from"]] for e in draft["entities"])
        show_table(["Entity", "Rows", "Key", "From"], rows, grouped=True)
        show()
    if draft["relationships"]:
        show_table(["Relationship", "From", "To", "Through"], (list(r.values()) for r in draft["relationships"]))
        show()
    for source in draft["documents"]:
        show(f"Documents: {source}")
    for doubt in draft["doubts"]:
        show(f"Check: {doubt}")
    show(f"Wrote {MODEL_FILE}. Read it, then run `knotary build`.", bold=True)


def _profiled(inputs: tuple[str, ...]) -> Any:
    """The readers belong to the staging service, which this package does not import."""
    command = [sys.executable, "-P", "-m", "knotary_staging.init"]
    done = subprocess.run(command, input=json.dumps(inputs).encode(), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise KnotaryError(f"Profiling ended with status {done.returncode}.")
    reply = json.loads(done.stdout)
    if "error" in reply:
        raise error_of(reply["reason"], reply["error"])
    return reply


def _pages(target: Target, call: str, field: str, limit: int | None, **subject: str) -> Iterator[Any]:
    """Ends by saying how many were left out."""
    with connect(target, ["ledger", "staging"]) as session:
        from knotary.runtime.rpc.channel import calling, open_channel
        from knotary.v1 import staging_pb2
        from knotary.v1.staging_pb2_grpc import StagingServiceStub

        address = session.addresses.get("staging") or session.status().endpoints["staging"]
        method = getattr(StagingServiceStub(open_channel(address, session.token)), call)
        token, count = "", 0
        while not count or (token and count != limit):
            size = min((limit or 2**63) - count, 2**31)
            with calling("staging"):
                page = method(getattr(staging_pb2, f"{call}Request")(page_size=size, page_token=token, **subject))
            yield page
            token, count = page.next_page_token, count + len(getattr(page, field))
            if not page.total:
                return
    if token:
        say(f"Showing {count:,} of {page.total:,}. --limit shows more.")


def _limit(limit: int | None, as_json: bool) -> int | None:
    return limit or (None if as_json else _SHOWN_ROWS)


@click.command()
@click.argument("entity", default="")
@limit_option
@json_option
@with_target
def rejects(target: Target, entity: str, limit: int | None, as_json: bool) -> None:
    """List the rows that were set aside, with their place and reason."""
    pages = _pages(target, "ListRejects", "rejects", _limit(limit, as_json), entity=entity)
    found = [one for page in pages for one in page.rejects]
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
@json_option
@with_target
def unmatched(target: Target, relationship: str, limit: int | None, as_json: bool) -> None:
    """List the values that found no partner, the commonest first."""
    pages = _pages(target, "ListUnmatched", "values", _limit(limit, as_json), relationship=relationship)
    rows = [[one.side, one.entity, one.value, one.rows] for page in pages for one in page.values]
    if as_json:
        show_json([dict(zip(("side", "entity", "value", "rows"), row, strict=True)) for row in rows])
    elif rows:
        show_table(["End", "Entity", "Value", "Rows"], rows, grouped=True)
    else:
        show(f"Every value of {relationship} found a partner.")


@click.command()
@click.argument("entity")
@limit_option
@json_option
@with_target
def staged(target: Target, entity: str, limit: int | None, as_json: bool) -> None:
    """List an entity's staged rows, each with the record and line that last changed it."""
    from knotary.values.messages import as_utc, from_value

    pages = list(_pages(target, "ListStaged", "rows", _limit(limit, as_json), entity=entity))
    names = [*(one.name for one in pages[0].properties), "_record", "_line", "_last_changed"]
    rows = [
        [*map(from_value, row.values.values), row.record, row.line, as_utc(row.import_time.ToDatetime())]
        for page in pages
        for row in page.rows
    ]
    if as_json:
        show_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        show_table(names, rows)


COMMANDS = [init, rejects, unmatched, staged]
