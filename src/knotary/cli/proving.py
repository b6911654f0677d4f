"""Commands that copy, check and replay the ledger."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from knotary.cli.options import Command, json_option, with_target
from knotary.cli.session import READING, Target, connect
from knotary.cli.summary import show_totals, summary_json
from knotary.cli.terminal import rfc3339, say, show, show_json, show_table
from knotary.cli.tracing import trace
from knotary.errors import BadRequestError, DamagedError, listed
from knotary.operations.runner.folder import Folder
from knotary.settings import CLUSTER_VARIABLES, MODEL_FILE, Settings, data_folder, given_keys
from knotary.storage.opening import open_store

if TYPE_CHECKING:
    from knotary.ledger.verify import Trust, Verified

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _trust_options(
    key_help: str = "The signer's verifier key, or a file that holds it.",
) -> Callable[[Command], Command]:
    key = click.option("--key", metavar="KEY", help=key_help)
    held = click.option(
        "--checkpoint", "held", type=_FILE, help="A checkpoint that you kept: nothing of it may be cut off or forked."
    )
    return lambda command: key(held(command))


def _trust(key: str | None, held: Path | None) -> "Trust":
    from knotary.ledger.checkpoints import public_key_of, read_private_key
    from knotary.ledger.verify import Trust

    public_key = None
    if key and Path(key[:255]).is_file():
        private = read_private_key(Path(key))
        public_key = (
            private.public_key().public_bytes_raw() if private else public_key_of(Path(key).read_text(errors="replace"))
        )
    elif key is not None:
        public_key = public_key_of(key)
    return Trust(public_key, held.read_bytes().replace(b"\r\n", b"\n").strip() + b"\n" if held else None)


@click.command()
@click.option("--key", "key_only", is_flag=True, help="Print the signer's verifier key instead.")
@json_option
@with_target
def checkpoint(target: Target, key_only: bool, as_json: bool) -> None:
    """Print the signed checkpoint. Keep it elsewhere, and `verify --checkpoint` can tell if history was changed."""
    with connect(target, ["ledger"]) as session:
        signed = session.ledger().checkpoint()
    if as_json:
        show_json(
            {"checkpoint": signed.note, "size": signed.size, "root": signed.root.hex(), "key": signed.verifier_key}
        )
    else:
        click.echo((f"{signed.verifier_key}\n" if key_only else signed.note).encode(), nl=False)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
@with_target
def archive(target: Target, folder: Path, as_json: bool) -> None:
    """Copy the ledger's flat files to DIR, and check the copy.

    Only what is new is added, and what is damaged is written again. It is safe while services run.
    """
    from knotary.ledger.backup import back_up

    with connect(target, ["ledger"]) as session:
        backup = back_up(session.ledger(), folder)
    if as_json:
        show_json(asdict(backup))
    else:
        if backup.mended:
            show(f"The copy was damaged, and is mended: {listed(backup.mended)}. Look at its disk's health.", bold=True)
        added = f"Added {backup.files_added:,} files, {backup.bytes_added:,} bytes."
        show(f"{folder} holds all {backup.records:,} records, and every byte checks. {added}")


@click.command()
@click.argument("path", metavar="[DIR or FILE]", required=False, type=click.Path(exists=True, path_type=Path))
@_trust_options()
@click.option("--file", "files", multiple=True, type=_FILE, help="A file that the proof must cover.")
@json_option
@with_target
def verify(
    target: Target, path: Path | None, key: str | None, held: Path | None, files: tuple[Path, ...], as_json: bool
) -> None:
    """Check every byte of this project's ledger, of an archive, or of a proof. The last two need no project."""
    from knotary.ledger.copying import archive_at
    from knotary.ledger.verify import verify_archive, verify_bundle

    trust = _trust(key, held)
    if files and not (path and path.is_file()):
        raise BadRequestError("--file goes with a proof, as `knotary trace --proof` writes one.")
    if path is None:
        verified = _verify_project(target, trust)
    elif path.is_dir():
        verified = verify_archive(archive_at(path), trust)
    else:
        verified = verify_bundle(str(path), path.read_bytes(), trust)
    for file in files:
        with file.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").digest()
        if not (match := next((one for one in verified.records if one.sha256 == sha256), None)):
            raise DamagedError(f"{file} is none of the proof's records: its SHA-256 is {sha256.hex()}.")
        verified.notes.append(f"{file} is record {match.index}.")
    _report(verified, trust, as_json)


def _verify_project(target: Target, trust: "Trust") -> "Verified":
    from knotary.ledger.archive import Archive
    from knotary.ledger.backup import back_up
    from knotary.ledger.chunk_repair import MendingArchive
    from knotary.ledger.copying import archive_at
    from knotary.ledger.verify import verify_archive

    if not (target.server or data_folder(target.project).is_dir()):
        raise BadRequestError("This folder has no ledger. Name an archive or a proof.")

    def check(*, mending: bool = False) -> "Verified":
        if not target.server:
            ledger.checkpoint()
            settings = Settings(target.project, Folder(target.project).last_workspace() or "", {})
            store = open_store(settings)
            return verify_archive(
                MendingArchive(store, settings, ledger) if mending else Archive(store), trust, live=True
            )
        with tempfile.TemporaryDirectory() as copy:
            back_up(ledger, Path(copy))
            return verify_archive(archive_at(Path(copy)), trust, live=True)

    with connect(target, ["ledger"]) as session:
        ledger = session.ledger()
        try:
            verified = check()
        except DamagedError as damage:
            ledger.repair()
            check(mending=True)
            raise DamagedError(f"{damage}\nThat has now been mended. Look at the disk's health.") from None
        ledger.repair()
    return verified


def _report(verified: "Verified", trust: "Trust", as_json: bool) -> None:
    unchecked = [] if trust.public_key else ["that this is the right signer (give --key)"]
    unchecked += [] if trust.checkpoint else ["that nothing was cut off or forked (give --checkpoint)"]
    records = [
        {
            "record": one.index,
            "time": rfc3339(one.time.ToDatetime(), "seconds"),
            "file": one.path,
            "sha256": one.sha256.hex(),
        }
        for one in verified.records
    ]
    if as_json:
        facts = {"size": verified.size, "root": verified.root.hex(), "signer": verified.signer, "records": records}
        show_json(facts | {"notes": verified.notes, "not_checked": unchecked})
        return
    if records:
        show_table(["Record", "Time", "File", "SHA-256"], (list(record.values()) for record in records))
        show(f"\nThese are in a ledger of {verified.size:,} records.", bold=True)
    else:
        show(f"Every byte checks. Records: {verified.size:,}; builds: {verified.builds:,}.", bold=True)
    show(f"Signed by {verified.signer}")
    for line in [*verified.notes, *(f"Not checked: {what}." for what in unchecked)]:
        show(line)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@_trust_options()
@json_option
def replay(folder: Path, key: str | None, held: Path | None, as_json: bool) -> None:
    """Make every build again from an archive alone, and compare the digests. It needs no project.

    Builds of another rules version cannot be checked. They are worked out under today's rules, and listed.
    """
    from knotary.access.keys import ADMIN, Keys
    from knotary.cli.follow import run_build
    from knotary.cli.session import Session, running
    from knotary.ledger.copying import archive_at, copy_in
    from knotary.ledger.verify import verify_archive
    from knotary.settings import SERVICES
    from knotary.v1.build_pb2 import BuildOrder

    verify_archive(archive_at(folder), _trust(key, held), live=True)
    # Its services must touch no store, NATS or port of a deployment.
    for name in [*CLUSTER_VARIABLES, *(name for name in os.environ if re.fullmatch("KNOTARY_.*_ADDRESS", name))]:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="knotary-replay-") as temporary:
        scratch = Folder(Path(temporary).resolve())
        scratch.prepare()
        copy_in(archive_at(folder), scratch.project)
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
@_trust_options("The ledger's private key, from knotary-data/keys/ledger.key; or just its verifier key.")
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
        _unpack(folder, project, _trust(key, held), private, with_key=new_key or bool(private))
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
    from knotary.ledger.copying import archive_at, copy_in, is_copy, project_files, upload
    from knotary.ledger.verify import verify_archive
    from knotary.model.load import recorded_model
    from knotary.storage import durable

    source = archive_at(folder)
    for note in verify_archive(source, trust, live=True).notes:
        say(note)
    # The folder may have been restored without a key, or have lost all but its archive.
    in_place, has_model = is_copy(archive_at(data_folder(project)), source), (project / MODEL_FILE).exists()
    files = {} if in_place and has_model and with_key else project_files(source)
    if in_place and not has_model:
        files = {name: entry for name, entry in files.items() if not os.path.lexists(project / name)}
    elif not (in_place and with_key):
        for name in (os.path.relpath(data_folder(project) / "archive", project), MODEL_FILE, *files):
            if os.path.lexists(project / name):
                raise BadRequestError(f"This folder already has {name}. Restore into an empty one.")
    if not all((project / name).resolve().is_relative_to(project.resolve()) for name in files):
        raise BadRequestError("This folder has links that lead out of it. Restore into an empty one.")
    restored = Folder(project)
    restored.prepare()
    if private_key:
        durable.write(restored.data / "keys" / "ledger.key", private_key.read_bytes(), replace=not in_place)
    model = recorded_model(b"".join(source.content(files[MODEL_FILE]))) if MODEL_FILE in files else None
    workspace = model.file.name if model else "default"
    if model or not in_place:
        restored.remember_workspace(workspace)
    if not in_place and Settings(project, "", {}).store_url:
        upload(source, open_store(Settings(project, workspace, {})))
    elif not in_place:
        copy_in(source, project)
    for name, entry in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        with (project / name).open("xb") as file:
            file.writelines(source.content(entry))


COMMANDS = [trace, checkpoint, archive, verify, replay, restore]
