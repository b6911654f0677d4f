"""Files that appear whole or not at all, and survive a power cut once they have appeared."""

import errno
import fcntl
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def write(path: Path, content: bytes, *, aside: Path | None = None, replace: bool = False) -> bool:
    """Writes a file that only its owner can read. Returns False if it was there and stays."""
    make_folder(aside or path.parent)
    with tempfile.NamedTemporaryFile(dir=aside or path.parent, prefix=".", delete=False) as draft:
        try:
            draft.write(content)
            draft.flush()
            return publish(Path(draft.name), path, replace=replace)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def publish(draft: Path, path: Path, *, replace: bool = False) -> bool:
    """Moves a finished file to its name. Returns False, and leaves both, if the name is taken."""
    sync(draft)
    make_folder(path.parent)
    try:
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)  # Unlike a rename, this fails if another writer came first.
            draft.unlink()
    except FileExistsError:
        return False
    finally:
        sync(path.parent)
    return True


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


def sweep(aside: Path, *, older_than_seconds: float) -> None:
    """Deletes the drafts that killed writers left."""
    for draft in aside.glob(".*"):
        with suppress(OSError):
            if abs(time.time() - draft.stat().st_mtime) >= older_than_seconds:
                draft.unlink()


def sync(path: Path) -> None:
    """Waits until a file, or the names in a folder, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not _flushed_drive(descriptor):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _flushed_drive(descriptor: int) -> bool:
    """Syncs with F_FULLFSYNC, if the system and the file system have it. On macOS, fsync stops at the drive's cache."""
    if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is None:
        return False
    try:
        fcntl.fcntl(descriptor, full_sync)
    except OSError as error:
        if error.errno in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
            return False
        raise
    return True
