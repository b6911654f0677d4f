"""One run of one service: its process, those that it starts, and its log."""

import os
import select
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from knotary.runtime.reports import REPORT_VARIABLE, SERVING

MAX_LOG_BYTES = 8 * 2**20
# Leads the service's process group, and kills the group when its input closes: at the latest when we end, however
# we end. If one of the group is stopped then, the kernel first sends them all SIGHUP.
_WATCHDOG = ["/bin/sh", "-c", "trap '' HUP; read _; kill -KILL 0"]


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path, lock: BinaryIO) -> None:
        self.log, self.started, self._reported = log, time.monotonic(), b""
        self.rotate_log()
        reading, writing = os.pipe()
        self._reports = os.fdopen(reading, "rb", buffering=0)
        with os.fdopen(writing, "wb"), log.open("ab") as output:
            self._log_start = output.tell()
            self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
            self.process = subprocess.Popen(
                command,
                env={**environment, REPORT_VARIABLE: str(writing)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._watchdog.pid,
                pass_fds=[lock.fileno(), writing],  # The folder stays locked until the last service has gone.
            )

    def serves(self, wait_seconds: float) -> bool:
        if not self._reported:
            self._listen(wait_seconds)
        return self._reported.startswith(SERVING)

    def cause_of_end(self) -> str:
        if (status := self.process.wait()) < 0:
            return f"It was killed by signal {-status}."
        self._listen(0)
        if error := self._reported.removeprefix(SERVING):
            return error.decode(errors="replace")
        with suppress(OSError, IndexError), self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace").splitlines()[-1] if status else "It was told to stop."
        return "It gave no reason."

    def end(self) -> None:
        """Kills it, with whatever it has started."""
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
        self.process.kill()
        self.process.wait()
        self._reports.close()

    def rotate_log(self) -> None:
        """Moves a long log aside. The service keeps its file open, so the file is copied and emptied."""
        with suppress(OSError):
            if self.log.stat().st_size > MAX_LOG_BYTES:
                with self.log.open("r+b") as log, self.log.with_suffix(".old").open("wb") as old:
                    shutil.copyfileobj(log, old)
                    log.truncate(0)
                self._log_start = 0

    def _listen(self, wait_seconds: float) -> None:
        if not self._reports.closed:
            waiting = select.poll()
            waiting.register(self._reports, select.POLLIN)
            if waiting.poll(wait_seconds * 1000):
                self._reported += self._reports.read(2**16)
