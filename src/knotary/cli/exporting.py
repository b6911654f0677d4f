"""The command that writes a snapshot as files for other tools."""

import itertools
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knotary.cli.asking import ask
from knotary.cli.options import json_option, with_snapshot, with_target
from knotary.cli.session import Session, Target
from knotary.cli.terminal import show, show_json
from knotary.errors import BadRequestError, DamagedError, quoted

if TYPE_CHECKING:
    from knotary.v1.graph_pb2 import ExportResponse


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--format",
    "form",
    required=True,
    type=click.Choice(["ladybug", "kuzu", "parquet", "neo4j", "graphml"]),
    help="The kind of files to write.",
)
@with_snapshot()
@json_option
@with_target
def export(target: Target, folder: Path, form: str, which: dict[str, Any], as_json: bool) -> None:
    """Write a snapshot into a new or empty folder.

    \b
    knotary export out --format parquet
    """
    if folder.exists() and any(folder.iterdir()):
        raise BadRequestError(f"{folder} is not empty. Name a new folder.")
    snapshot = ask(target, lambda session: _receive(session, form, which, folder)).snapshot
    files = sorted(folder.iterdir())
    if as_json:
        show_json({"snapshot": snapshot, "format": form, "files": list(map(str, files))})
    else:
        show(f"Wrote snapshot {snapshot} to {files[0] if len(files) == 1 else f'{len(files)} files in {folder}'}.")


def _receive(session: Session, form: str, which: dict[str, Any], folder: Path) -> "ExportResponse":
    """Writes an export's files, and gives its first message, which names the snapshot."""
    from knotary.runtime.rpc.channel import calling
    from knotary.v1.graph_pb2 import ExportFormat, ExportRequest
    from knotary.v1.graph_pb2_grpc import GraphServiceStub

    request = ExportRequest(format=ExportFormat.Value(f"EXPORT_FORMAT_{form.upper()}"), **which)
    with calling("graph"):
        replies = iter(GraphServiceStub(session.channel).Export(request))
        first = next(replies)
        folder.mkdir(parents=True, exist_ok=True)
        # An export that is cut short leaves no file that looks whole.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as aside:
            for name, pieces in itertools.groupby(replies, lambda piece: piece.file):
                if name != Path(name).name:
                    raise DamagedError(f"The server sent a file called {quoted(name)}, which is not a plain name.")
                with Path(aside, name).open("xb") as file:
                    file.writelines(piece.content for piece in pieces)
            for draft in list(Path(aside).iterdir()):
                draft.rename(folder / draft.name)
    return first


COMMANDS = [export]
