"""The command that erases a subject."""

import os
import secrets
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import Session, Target, connect
from knotary.cli.terminal import say, show_json
from knotary.errors import BadRequestError, CancelledError
from knotary.runtime.nats_names import ERASER
from knotary.settings import Settings, keys_folder, require_forgetting

if TYPE_CHECKING:
    from knotary.v1.forget_pb2 import Receipt


@click.command()
@click.argument("entity", default="")
@click.argument("key", nargs=-1)
@click.option("--record", type=click.IntRange(1, 2**62), metavar="N", help="In place of a node: all of this record.")
@click.option("--with", "others", multiple=True, metavar="RELATIONSHIP", help="Take the nodes at its other end too.")
@click.option("--reason", default="", metavar="TEXT", help="Why. The ledger keeps it, with your name.")
@click.option("--dry-run", is_flag=True, help="Only list the records, rows and documents that would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--finish", is_flag=True, help="Only finish the latest erasure, and delete what it left.")
@json_option
@with_target
def forget(
    target: Target,
    entity: str,
    key: Sequence[str],
    record: int | None,
    others: Sequence[str],
    reason: str,
    dry_run: bool,
    yes: bool,
    finish: bool,
    as_json: bool,
) -> None:
    """Erase a node or a record from the ledger and all that came of it, for good. Every proof still holds.

    \b
    knotary forget Customer C01 --dry-run
    knotary forget Customer C01 --with PLACED --reason "request 114"
    knotary forget --record 17 --reason "sent by mistake"
    """
    from knotary.cli.receipts import receipt_json, show_receipt

    if not (dry_run or finish):
        require_forgetting()
        if not reason.strip():
            raise BadRequestError("Give a --reason, which the ledger keeps; or --dry-run, to see what would go.")
    asked = {"entity": entity, "key": key, "record": record, "with_relationships": others, "reason": reason}
    with connect(target) as session:
        if not (dry_run or finish or yes):
            show_receipt(_receipt(target, session, **asked, dry_run=True), say, brief=True)
            _confirm()
        receipt = _receipt(target, session, **asked, dry_run=dry_run, finish=finish)
    if as_json:
        show_json(receipt_json(receipt))
    else:
        show_receipt(receipt)
    if receipt.unconfirmed:
        say("Error: The erasure stands, but not every copy has confirmed that it is deleted.")
        sys.exit(1)


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise BadRequestError("Nothing was changed. There is no terminal to ask in, so give --yes to go on.")
    if not click.confirm("This cannot be undone. Erase it?", err=True):
        raise CancelledError("Nothing was changed.")


def _receipt(target: Target, session: Session, **asked: Any) -> "Receipt":
    from knotary.cli.follow import follow
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.build_pb2 import Job
    from knotary.v1.build_pb2_grpc import BuildServiceStub
    from knotary.v1.forget_pb2 import GetReceiptRequest, StartForgetRequest

    builds = BuildServiceStub(session.channel)
    with calling("graph"):
        job = builds.StartForget(StartForgetRequest(**asked, request_id=secrets.token_hex(16))).job
        follow(session, Job(id=job))
        receipt = builds.GetReceipt(GetReceiptRequest(job=job)).receipt
        if receipt.erasure and (receipt.unconfirmed or asked["finish"]) and _delete_leftovers(target, session):
            receipt = builds.GetReceipt(GetReceiptRequest(job=job)).receipt
    return receipt


def _delete_leftovers(target: Target, session: Session) -> bool:
    """Deletes what the services may not, if this command has the eraser's credentials. Returns whether it has."""
    from knotary.operations.erasing.leftovers import delete_leftovers

    # With --server, the folder that the command runs in may be that of another workspace.
    if (target.server and not os.environ.get("KNOTARY_KEYS")) or not (
        keys_folder(target.project) / f"{ERASER}.nats"
    ).exists():
        return False
    settings = Settings.from_environment()
    addresses = {**settings.addresses, **session.addresses}
    workspace = session.status().workspace
    delete_leftovers(
        replace(settings, project=target.project, workspace=workspace, addresses=addresses), session.ledger()
    )
    return True


COMMANDS = [forget]
