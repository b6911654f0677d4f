"""Keeps out files that are not whole: those still being written, and exports that were cut short."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, TypeVar

from knotary.errors import BadInputError

_MAX_WAIT_SECONDS = 15
_PAUSE_SECONDS = 0.1

T = TypeVar("T")


def read_when_still(
    name: str, path: Path, read: Callable[[], T], still_seconds: float, check_cancelled: Callable[[], None]
) -> T:
    """Reads a file once it has not changed for a while, and again if it changes meanwhile."""
    deadline = time.monotonic() + still_seconds + _MAX_WAIT_SECONDS
    before, seen = _stamp(path), time.monotonic()
    # The file's time may be from another machine's clock, so it only shortens the first wait.
    age = time.time() - path.stat().st_mtime
    seen -= max(age, 0) if age > -still_seconds else still_seconds
    while True:
        if (waiting := seen + still_seconds - time.monotonic()) <= 0:
            content = read()
            if _stamp(path) == before:
                return content
        if time.monotonic() > deadline:
            raise still_changing(name)
        check_cancelled()
        time.sleep(min(waiting, _PAUSE_SECONDS) if waiting > 0 else _PAUSE_SECONDS)
        if (now := _stamp(path)) != before:
            before, seen = now, time.monotonic()


def still_changing(name: str) -> BadInputError:
    return BadInputError(f"{name} changed while it was being read. Build again once it is written.")


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def refuse_if_cut_short(name: str, path: Path, earlier: Callable[[], Iterable[bytes]], scratch: Path) -> None:
    """Raises if a CSV lacks the last line end that its earlier version had, and has lost lines or a line's end."""
    if _ends_its_line(path):
        return
    with scratch.open("wb") as copy:
        copy.writelines(earlier())
    if not _ends_its_line(scratch):
        return
    with path.open("rb") as file:
        has, last = 0, ""
        for line in _lines(file):
            has, last = has + 1, line
    with scratch.open("rb") as file:
        had, whole, longer = 0, False, False
        for line in _lines(file):
            had, whole, longer = had + 1, whole or line == last, longer or line.startswith(last)
    if has < had or (longer and not whole):
        sign = f"it has {has:,} of the {had:,} lines that it had" if has < had else "it is the start of a longer one"
        raise BadInputError(
            f"{name} seems to be cut short: its last row has no line end, and {sign}. Export it again or, if it is"
            " whole, build with --force."
        )


def _ends_its_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _lines(file: IO[bytes]) -> Iterator[str]:
    """The lines that are not blank. They are only compared, so any encoding will do; UTF-16 adds NULs."""
    return filter(None, (line.strip("\0\n") for line in io.TextIOWrapper(file, "latin-1")))
