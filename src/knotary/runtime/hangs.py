"""Tells a process that hangs from one that is busy, or that waits its turn on a loaded machine."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from knotary.settings import number_setting

# Timers keep even a deadlocked process using a little of a core.
_IDLE_SHARE = 0.01
_LOOK_SECONDS = 1
# A longer gap between two looks is a pause of the one who looks, which says nothing of the other.
_MAX_GAP_SECONDS = 3


def hang_seconds() -> int:
    return number_setting("KNOTARY_HANG_SECONDS", 30, 1, 86_400)


class Stillness:
    """Watches a process from which something is awaited."""

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid, self._seconds = pid, seconds
        self._cpu_seconds, self._still_seconds, self._looked = 0.0, 0.0, time.monotonic()

    def too_long(self) -> bool:
        """Whether it has neither worked nor waited for a core or the disk, for so many seconds. Ask every second."""
        import psutil

        gap, self._looked = time.monotonic() - self._looked, time.monotonic()
        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            threads = [psutil.Process(thread.id) for thread in process.threads()] if psutil.LINUX else [process]
            if (used := sum(process.cpu_times()[:2])) > self._cpu_seconds + _IDLE_SHARE * self._seconds:
                self._cpu_seconds, self._still_seconds = used, 0
            elif not {one.status() for one in threads} & {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}:
                self._still_seconds += min(gap, _MAX_GAP_SECONDS)
        return self._still_seconds >= self._seconds


@contextmanager
def killed_if_hung(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kills a child that has work to do, if it hangs while it is waited for."""
    done, stillness = threading.Event(), Stillness(process.pid, 2 * hang_seconds())

    def watch() -> None:
        while not done.wait(_LOOK_SECONDS):
            if stillness.too_long():
                process.kill()

    threading.Thread(target=watch, name="hangs", daemon=True).start()
    try:
        yield
    finally:
        done.set()
