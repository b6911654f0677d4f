"""Commands that copy the archive, replay a copy, and restore one."""

import os
import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from knotary.cli.options import json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.summary import show_totals, summary_json
from knotary.cli.terminal import say, show, show_json
from knotary.cli.verifying import trust_options, trusted
from knotary.errors import BadRequestError, counted, listed
from knotary.operations.runner.folder import Folder
from knotary.settings import CLUSTER_VARIABLES, MODEL_FILE, Settings, data_folder, given_keys
from knotary.storage.opening import open_store

if TYPE_CHECKING:
    from knotary.ledger.verify import Trust

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
@with_target
def archive(target: Target, folder: Path, as_json: bool) -> None:
    """Copy the ledger's flat files to DIR, and check the copy.

    What is new is added, erasures are applied, and what is damaged is written again. It is safe while services run.
    """
    from knotary.ledger.backup import back_up

    with connect(target, ["ledger"]) as session:
        backup = back_up(session.ledger(), folder)
    if as_json:
        show_json(asdict(backup))
    else:
        if backup.mended:
            show(f"The copy was damaged, and is mended: {listed(backup.mended)}. Look at its disk's health.", bold=True)
        if backup.erased:
            show(f"Erasures were applied to the copy, in {counted(len(backup.erased), 'record')}.")
        added = f"Added {counted(backup.files_added, 'file')}, {backup.bytes_added:,} bytes."
        show(f"{folder} holds all {backup.records:,} records, and every byte checks. {added}")


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@trust_options()
@json_option
def replay(folder: Path, key: str | None, held: Path | None, as_json: bool) -> None:
    """Make every build again from an archive alone, and compare the digests. It needs no project.

    Builds of another rules version, or from before an erasure, cannot be checked. They are worked out, and listed.
    """
    from knotary.access.keys import ADMIN, Keys
    from knotary.cli.follow import run_build
    from knotary.cli.session import Session, running
    from knotary.ledger.copying import copy_in, restorable
    from knotary.settings import SERVICES
    from knotary.v1.build_pb2 import BuildOrder

    source, _ = restorable(folder, trusted(key, held))
    # Its services must touch no store, NATS or port of a deployment.
    for name in [*CLUSTER_VARIABLES, *(name for name in os.environ if re.fullmatch("KNOTARY_.*_ADDRESS", name))]:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="knotary-replay-") as temporary:
        scratch = Folder(Path(temporary).resolve())
        scratch.prepare()
        copy_in(source, scratch.project)
        lock = scratch.lock()
        assert lock
        with running(scratch, "replay", lock, SERVICES) as stack:
            session = Session(stack.settings.addresses, Keys(stack.settings.keys).token(ADMIN), lasting=False)
            summary = run_build(session, BuildOrder(replay=True))
    if as_json:
        show_json(summary_json(summary))
    elif summary.build:
        show_totals(summary)
    else:
        show("The archive is whole, and has no build.")


@click.command()
@click.argument("folder", metavar="DIR", required=False, type=_FOLDER)
@trust_options("The ledger's private key, from knotary-data/keys/ledger.key; or just its verifier key.")
@click.option(
    "--new-key", is_flag=True, help="Go on under a new key. Without DIR: in a folder that was restored without one."
)
@json_option
def restore(folder: Path | None, key: str | None, held: Path | None, new_key: bool, as_json: bool) -> None:
    """Make this empty folder a working copy of an archive, with its model and its latest files."""
    from knotary.ledger.checkpoints import read_private_key

    project, private = (
        Path.cwd(),
        Path(key) if key and Path(key[:255]).is_file() and read_private_key(Path(key)) else None,
    )
    if (folder is None and not (new_key and data_folder(project).is_dir())) or (private and new_key):
        raise BadRequestError("Name an archive, and give at most one of a private --key and --new-key.")
    if given_keys():
        raise BadRequestError("Restore with no setting of the cluster's but KNOTARY_STORE and the store's credentials.")
    if folder:
        _unpack(folder, project, trusted(key, held), private, with_key=new_key or bool(private))
    with connect(Target(project, thorough=True), READING) as session:
        if new_key:
            say(f"Record {session.ledger().replace_key().index} names the new key, which `knotary verify` will report.")
        summary = session.status().summary
    if not (new_key or private):
        say("The ledger is read-only: put its key in knotary-data/keys/ledger.key, or run `knotary restore --new-key`.")
    if as_json:
        show_json(summary_json(summary))
    elif summary.build:
        show_totals(summary)


def _unpack(folder: Path, project: Path, trust: "Trust", private_key: Path | None, *, with_key: bool) -> None:
    from knotary.ledger.copying import archive_at, copy_in, is_copy, project_files, restorable, upload
    from knotary.model.load import recorded_model
    from knotary.storage import durable

    source, verified = restorable(folder, trust)
    for note in verified.notes:
        say(note)
    # The folder may have been restored without a key, or have lost all but its archive.
    already_here, has_model = is_copy(archive_at(data_folder(project)), source), (project / MODEL_FILE).exists()
    files = {} if already_here and has_model and with_key else project_files(source)
    if already_here and not has_model:
        files = {name: entry for name, entry in files.items() if not os.path.lexists(project / name)}
    elif not (already_here and with_key):
        for name in (os.path.relpath(data_folder(project) / "archive", project), MODEL_FILE, *files):
            if os.path.lexists(project / name):
                raise BadRequestError(f"This folder already has {name}. Restore into an empty one.")
    if not all((project / name).resolve().is_relative_to(project.resolve()) for name in files):
        raise BadRequestError("This folder has links that lead out of it. Restore into an empty one.")
    restored = Folder(project)
    restored.prepare()
    if private_key:
        durable.write(restored.data / "keys" / "ledger.key", private_key.read_bytes(), replace=not already_here)
    model = recorded_model(b"".join(source.content(files[MODEL_FILE]))) if MODEL_FILE in files else None
    workspace = model.file.name if model else "default"
    if model or not already_here:
        restored.remember_workspace(workspace)
    if not already_here and Settings(project, "", {}).store_url:
        upload(source, open_store(Settings(project, workspace, {})))
    elif not already_here:
        copy_in(source, project)
    for name, entry in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        with (project / name).open("xb") as file:
            file.writelines(source.content(entry))


COMMANDS = [archive, replay, restore]
