"""The command that writes a model from files or a database."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from knotary.cli.options import json_option
from knotary.cli.terminal import show, show_json, show_table
from knotary.errors import BadSetupError, KnotaryError, error_of
from knotary.settings import MODEL_FILE


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="FILE...")
@json_option
def init(inputs: tuple[str, ...], as_json: bool) -> None:
    """Profile files, folders, buckets or databases, and write their model.

    It never overwrites a model. What it is unsure of, it leaves in the model as a comment.

    \b
    knotary init data/*
    knotary init erp.sqlite mail/
    knotary init 'postgresql://reader:${KNOTARY_SOURCE_PASSWORD}@localhost/erp'
    knotary init s3://exports/daily/ plugin:tickets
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


COMMANDS = [init]
