"""Commands that append to the ledger."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import Target, connect
from knotary.cli.terminal import show, show_json


@click.command()
@click.argument("source")
@click.argument("file", type=click.File("rb"))
@click.option(
    "--format",
    "chosen_format",
    type=click.Choice(["csv", "jsonl"]),
    help="By default, from the extension; for -, jsonl.",
)
@click.option("--request-id", default="", metavar="ID", help="Pushing again with the same ID appends nothing more.")
@json_option
@with_target
def push(
    target: Target, source: str, file: BinaryIO, chosen_format: str | None, request_id: str, as_json: bool
) -> None:
    """Append a batch of rows to a source with `push: true`. The next build reads it.

    \b
    knotary push web_orders today.csv
    producer | knotary push web_orders - --request-id 2026-04-03
    """
    from knotary.screening.screened import in_words
    from knotary.v1.ledger_pb2 import RecordHeader
    from knotary.v1.record_pb2 import RecordKind

    name = "" if file.name == "<stdin>" else Path(file.name).name
    if chosen_format and not name.lower().endswith(f".{chosen_format}"):
        name = f"{name or 'batch'}.{chosen_format}"
    header = RecordHeader(kind=RecordKind.RECORD_KIND_BATCH, request_id=request_id, source=source, path=name)
    with tempfile.TemporaryFile() as steady:  # It is read twice, and may be a pipe or still growing.
        shutil.copyfileobj(file, steady)
        steady.seek(0)
        sha256 = hashlib.file_digest(steady, "sha256").digest()
        steady.seek(0)
        with connect(target, ["ledger", "staging"]) as session:  # Staging screens it, if anything must stay out.
            envelope = session.ledger().append_large(header, sha256, iter(lambda: steady.read(2**20), b""))
    kept_out = in_words(envelope.screening)
    if as_json:
        facts = {"record": envelope.index, "source": source, "size": envelope.size, "sha256": envelope.sha256.hex()}
        show_json(facts | ({"screened": kept_out} if kept_out else {}))
    else:
        screened = f" Screened out: {kept_out}." if kept_out else ""
        show(f"{envelope.path} is record {envelope.index}. The next build reads it.{screened}")


@click.command()
@click.argument("record", type=click.IntRange(0, 2**62))
@json_option
@with_target
def retract(target: Target, record: int, as_json: bool) -> None:
    """Make a file, a batch or a decision count for nothing. It stays in the ledger, and this cannot be undone."""
    with connect(target, ["ledger"]) as session:
        envelope = session.ledger().retract(record)
    if as_json:
        show_json({"record": envelope.index, "retracted": record, "source": envelope.source, "path": envelope.path})
    else:
        show(f"Record {record} ({envelope.path}) is retracted. The next build takes what it fed out of the graph.")


COMMANDS = [push, retract]
