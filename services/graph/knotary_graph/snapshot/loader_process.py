"""A loader, as seen by the service that gives it work."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from knotary.errors import KnotaryError, UnavailableError, error_of
from knotary.runtime.hangs import killed_if_hung
from knotary.settings import Settings
from knotary.v1.state_pb2 import Progress, State
from knotary_graph.snapshot.checksums import remove

Report = Callable[[str, Progress], None]

_MOST_KEPT_BYTES = 200 * 2**20


class Loader:
    """One process makes the files of several graphs in turn. It starts with its first work, or earlier if asked."""

    def __init__(self, settings: Settings, scratch: Path, engine_name: str) -> None:
        self._environment = os.environ | settings.environment() | {"KNOTARY_ENGINE": engine_name}
        self._scratch, self._killed, self._amending = scratch, False, False
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        """Starts the process unless it is running. It imports its libraries while the caller goes on."""
        if not self._process or self._process.poll() is not None:
            self.close()
            command, pipe = [sys.executable, "-P", "-m", "knotary_graph.snapshot.loader"], subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=self._scratch, env=self._environment)
            if self._killed:
                self._process.kill()
        return self._process

    def kill(self) -> None:
        """Fails the work in hand, and all later work. It is safe from any thread."""
        self._killed = True
        if process := self._process:
            process.kill()

    def is_worth_keeping(self) -> bool:
        """Whether it is running, and has not grown much by its work."""
        import psutil

        with suppress(psutil.Error):
            if self._process and not self._killed:
                return bool(0 < psutil.Process(self._process.pid).memory_info().rss < _MOST_KEPT_BYTES)
        return False

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def make(
        self, folder: Path, state: State, parts: Sequence[str], report: Report | None, *, amend: bool
    ) -> dict[str, str]:
        """Makes some parts in an empty folder. Gives for each, in hex, the digest or its file's checksum.

        With `amend`, the database may start from an earlier one. If that goes wrong in any way, it is loaded afresh.
        """
        self._amending = False
        try:
            return self._request(folder, state, {"parts": parts, "may_amend": amend}, report)
        except KnotaryError as error:
            if self._killed or not self._amending:
                raise
            import structlog  # The loader imports this module, and has no log.

            structlog.get_logger().warning("amending a database failed, so it is loaded afresh", cause=str(error))
        for left in list(folder.iterdir()):
            remove(left)
        return self.make(folder, state, parts, report, amend=False)

    def _request(self, folder: Path, state: State, request: dict[str, object], report: Report | None) -> dict[str, str]:
        (folder / "state").write_bytes(state.SerializeToString())
        process, sums = self.start(), dict[str, str]()
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):  # Its status says more.
                process.stdin.write(json.dumps(request | {"folder": str(folder)}).encode() + b"\n")
                process.stdin.flush()
            with killed_if_hung(process):
                for event in map(json.loads, process.stdout):
                    if "error" in event:
                        raise error_of(event["reason"], event["error"])
                    if "finished" in event:
                        return sums
                    if "amending" in event:
                        self._amending = event["amending"]
                    elif "part" in event:
                        sums[event["part"]] = event["sum"]
                    elif report:
                        report(event.pop("step"), Progress(**event))
                status = process.wait()
            raise UnavailableError(f"The process that loads the graph ended with status {status}. Is memory short?")
        except BaseException:
            self.close()
            raise
