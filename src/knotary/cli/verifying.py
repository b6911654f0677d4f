"""Commands that sign a checkpoint, and that check a ledger, an archive or a proof."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from knotary.cli.options import Command, json_option, with_target
from knotary.cli.session import Target, connect
from knotary.cli.terminal import rfc3339, show, show_json, show_table
from knotary.errors import BadRequestError, DamagedError
from knotary.operations.runner.folder import Folder
from knotary.settings import Settings, data_folder
from knotary.storage.opening import open_store

if TYPE_CHECKING:
    from knotary.ledger.verify import Trust, Verified

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def trust_options(
    key_help: str = "The signer's verifier key, or a file that holds it.",
) -> Callable[[Command], Command]:
    key = click.option("--key", metavar="KEY", help=key_help)
    held = click.option(
        "--checkpoint", "held", type=_FILE, help="A checkpoint that you kept: nothing of it may be cut off or forked."
    )
    return lambda command: key(held(command))


def trusted(key: str | None, held: Path | None) -> "Trust":
    """What --key and --checkpoint say that the user knows from elsewhere."""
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
@click.argument("path", metavar="[DIR or FILE]", required=False, type=click.Path(exists=True, path_type=Path))
@trust_options()
@click.option("--file", "files", multiple=True, type=_FILE, help="A file that the proof must cover.")
@json_option
@with_target
def verify(
    target: Target, path: Path | None, key: str | None, held: Path | None, files: tuple[Path, ...], as_json: bool
) -> None:
    """Check every byte of this project's ledger, of an archive, or of a proof. The last two need no project."""
    from knotary.ledger.copying import archive_at
    from knotary.ledger.verify import verify_archive, verify_bundle

    trust = trusted(key, held)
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
        same = (one for one in verified.records if sha256 in (one.sha256, one.screening.original_sha256))
        if not (match := next(same, None)):
            raise DamagedError(f"{file} is none of the proof's records: its SHA-256 is {sha256.hex()}.")
        screened = "" if match.sha256 == sha256 else ", as it was before it was screened"
        verified.notes.append(f"{file} is record {match.index}{screened}.")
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
        erasures = [
            {"record": one.index, "time": rfc3339(one.time.ToDatetime(), "seconds"), "by": one.actor, "erased": erased}
            for one, erased in verified.erasures
        ]
        show_json(facts | {"erasures": erasures, "notes": verified.notes, "not_checked": unchecked})
        return
    if records:
        show_table(["Record", "Time", "File", "SHA-256"], (list(record.values()) for record in records))
        show(f"\nThese are in a ledger of {verified.size:,} records.", bold=True)
    else:
        show(f"Every byte checks. Records: {verified.size:,}; builds: {verified.builds:,}.", bold=True)
    show(f"Signed by {verified.signer}")
    for line in [*verified.notes, *(f"Not checked: {what}." for what in unchecked)]:
        show(line)


COMMANDS = [checkpoint, verify]
