"""Commands that write a model, and look at staging."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Session, Target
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
    """Drafts a model in another process: the readers belong to staging, which this package does not import."""
    command = [sys.executable, "-P", "-m", "knotary_staging.init"]
    done = subprocess.run(command, input=json.dumps(inputs).encode(), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise KnotaryError(f"Profiling ended with status {done.returncode}.")
    reply = json.loads(done.stdout)
    if "error" in reply:
        raise error_of(reply["reason"], reply["error"])
    return reply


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


COMMANDS = [init, rejects, unmatched, staged]
