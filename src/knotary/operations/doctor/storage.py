"""Checks of the data folder and the archive's end. `knotary verify` is what reads every byte."""

import os
import shutil
import stat
import time

from knotary.errors import BadSetupError, DamagedError, UnavailableError
from knotary.ledger.archive import Archive
from knotary.ledger.checkpoints import Checkpoint, read_private_key
from knotary.operations.doctor.findings import Concern
from knotary.settings import Settings, given_keys
from knotary.storage import durable
from knotary.storage.opening import open_store

_FULL_BYTES, _SHORT_BYTES = 16 * 2**20, 2**30
_SKEW_SECONDS = 60


def check_disk(settings: Settings) -> str:
    folder = next(path for path in (settings.data / "tmp", settings.data, settings.project) if path.is_dir())
    free = shutil.disk_usage(folder).free
    room = f"{free / 2**30:,.2f} GiB are free."
    if free < _FULL_BYTES:
        raise UnavailableError(f"{room} Appends and builds fail until there is room.")
    trial = folder / f".doctor-{os.getpid()}"
    try:
        durable.write(trial, b"trial")
    finally:
        trial.unlink(missing_ok=True)
    if free < _SHORT_BYTES:
        raise Concern(f"Only {room}")
    return f"{room} A synced write works."


def check_secrecy(settings: Settings) -> str:
    if not settings.keys.is_dir():
        return "There are none yet."
    others = stat.S_IRWXG | stat.S_IRWXO
    reachable = settings.keys.stat().st_mode & others
    if reachable and any(path.is_file() and path.stat().st_mode & stat.S_IROTH for path in settings.keys.iterdir()):
        raise Concern(f"Other users can read files in {settings.keys}. Run `chmod -R go=` on it.")
    return "Other users cannot read them."


def check_archive(settings: Settings) -> str:
    archive = Archive(open_store(settings))
    checkpoints, starts = archive.checkpoints(), archive.segment_starts()
    if not (starts or checkpoints):
        return "There is no ledger yet."
    advice = "`knotary verify` mends it if the stream still can; else put it back from a copy."
    try:
        archive.read_segment(0)
        last = archive.read_segment(starts[-1])[-1].envelope
    except DamagedError as damage:
        raise DamagedError(f"{damage} {advice}") from None
    if checkpoints and checkpoints[-1].size > last.index + 1:
        raise DamagedError(f"{checkpoints[-1].size:,} records were signed, but it ends at {last.index + 1:,}. {advice}")
    path = settings.keys / "ledger.key"
    if given_keys() and not path.exists():  # Only the ledger's machines are given it.
        return f"Records: {last.index + 1:,}. Its end is whole."
    if not (key := read_private_key(path)):
        raise BadSetupError(f"The ledger is read-only: {path} is missing or damaged. Put it back from your backup.")
    for newest in checkpoints[-1:]:
        try:
            Checkpoint.verified(archive.get(newest.name), key.public_key().public_bytes_raw())
        except DamagedError:
            raise DamagedError(f"{newest.name} is damaged, or {path} is not this ledger's key.") from None
    if (behind := last.time.ToSeconds() - time.time()) > _SKEW_SECONDS:
        raise Concern(f"The last record is {behind:,.0f} s ahead of this clock. New ones will be later still.")
    return f"Records: {last.index + 1:,}. Its end is whole, and its key is here."
