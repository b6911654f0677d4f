"""Finds a copy of an archive, and puts it back into a project folder or a bucket."""

import shutil
from pathlib import Path

from knotary.errors import BadRequestError
from knotary.ledger.archive import Archive
from knotary.ledger.erasures import Erasures
from knotary.ledger.pending import ArchiveCopy
from knotary.ledger.records import Entry, from_ranges, without_retracted
from knotary.ledger.verify import Trust, Verified, verify_archive
from knotary.settings import DATA_FOLDER, MODEL_FILE, data_folder
from knotary.storage import durable
from knotary.storage.store import Store
from knotary.v1.record_pb2 import Commit, Erasure, Pin, RecordKind


def archive_at(folder: Path) -> Archive:
    """Opens the archive at a folder: a copy's own, or a project or data folder that has one."""
    return Archive(Store(_inner(folder)), ".")


def restorable(folder: Path, trust: Trust) -> tuple[Archive, Verified]:
    """Opens and verifies an archive, even one that was cut short. Unused chunks may be erased ones, and stay out."""
    verified = verify_archive(ArchiveCopy(_inner(folder)), trust, live=True)
    return ArchiveCopy(_inner(folder), verified.unused_chunks), verified


def _inner(folder: Path) -> Path:
    return next((path for path in (folder / DATA_FOLDER / "archive", folder / "archive") if path.is_dir()), folder)


def copy_in(archive: Archive, project: Path) -> None:
    """Copies an archive into a project's data folder. It gets its name there only when it is whole."""
    data = data_folder(project)
    copy = Archive(Store(data), "tmp/restoring")
    shutil.rmtree(data / "tmp", ignore_errors=True)
    for name in archive.all_names():
        copy.put(name, archive.get(name))
    durable.publish(data / "tmp" / "restoring", data / "archive", replace=True)


def upload(archive: Archive, store: Store) -> None:
    """Copies an archive into a bucket that has nothing else.

    If it is cut short, no ledger starts on that, and it can be run again.
    """
    names, copy = archive.all_names(), Archive(store)
    held = set(copy.all_names())
    for name in held:
        if not archive.has(name) or archive.get(name) != copy.get(name):
            raise BadRequestError(
                f"The store has another ledger, or more of this one: see {name}. Choose an empty one."
            )
    # The last checkpoint goes first, and a ledger refuses to go on with fewer records than it has signed.
    first = archive.names("checkpoints")[-1:]
    for name in sorted(set(names) - held, key=lambda name: (name not in first, name.startswith("segments/"), name)):
        copy.put(name, archive.get(name))


def is_copy(archive: Archive, other: Archive) -> bool:
    names = archive.names("segments")
    return names == other.names("segments") and all(archive.get(name) == other.get(name) for name in names)


def project_files(archive: Archive) -> dict[str, Entry]:
    """The model and the source files of the latest build, by path. Those from outside the project are left out."""
    commits: dict[int, Commit] = {}
    pins: dict[int, Pin] = {}
    places: dict[int, int] = {}
    erasures: dict[int, Erasure] = {}
    model = 0
    for first in archive.segment_starts():
        for entry in archive.read_segment(first):
            index, kind = entry.envelope.index, entry.envelope.kind
            if kind == RecordKind.RECORD_KIND_COMMIT:
                commits[index] = Commit.FromString(entry.record.content)
            elif kind == RecordKind.RECORD_KIND_PIN:
                pins[index] = Pin.FromString(b"".join(archive.content(entry)))
            elif kind == RecordKind.RECORD_KIND_ERASURE:
                erasures[index] = Erasure.FromString(b"".join(archive.content(entry)))
            elif kind in (RecordKind.RECORD_KIND_FILE, RecordKind.RECORD_KIND_MODEL):
                places[index] = first
                model = index if kind == RecordKind.RECORD_KIND_MODEL else model
    history, at = [], max(commits, default=0)
    while at:
        history.append(pins[commits[at].pin])
        at = history[-1].restores or commits[at].parent
    sources = {one.source: one for pin in reversed(history) for one in pin.sources}
    retracted = next((list(pin.retracted) for pin in history if pin.cards), []) + Erasures(erasures).removed
    wanted = [index for one in sources.values() for index in without_retracted(from_ranges(one.records), retracted)]
    wanted.append(next((pin.model for pin in history if pin.model), model))

    files: dict[str, Entry] = {}
    segment: list[Entry] = []
    for index in sorted(places.keys() & wanted):
        if not segment or segment[0].envelope.index != places[index]:
            segment = archive.read_segment(places[index])
        entry = segment[index - places[index]]
        path = Path(MODEL_FILE if entry.envelope.kind == RecordKind.RECORD_KIND_MODEL else entry.envelope.path)
        if path.parts and not (path.is_absolute() or ".." in path.parts or path.parts[0] in (DATA_FOLDER, ".git")):
            files[path.as_posix()] = entry
    return files
