"""A loader, as seen by the service that gives it work."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from knotary.errors import UnavailableError, error_of
from knotary.runtime.hangs import killed_if_hung
from knotary.settings import Settings
from knotary.v1.state_pb2 import Progress, State

Report = Callable[[str, Progress], None]


class Loader:
    """One process makes the files of several graphs in turn. It starts with its first work, or earlier if asked."""

    def __init__(self, settings: Settings, scratch: Path, engine_name: str) -> None:
        self._environment = os.environ | settings.environment() | {"KNOTARY_ENGINE": engine_name}
        self._scratch, self._killed = scratch, False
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

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def make(self, folder: Path, state: State, parts: Sequence[str], report: Report | None) -> dict[str, str]:
        """Makes some parts in a folder. Gives for each, in hex, the digest or its file's checksum."""
        (folder / "state").write_bytes(state.SerializeToString())
        process, sums = self.start(), {}
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):  # Its status says more.
                process.stdin.write(json.dumps({"folder": str(folder), "parts": parts}).encode() + b"\n")
                process.stdin.flush()
            with killed_if_hung(process):
                for event in map(json.loads, process.stdout):
                    if "error" in event:
                        raise error_of(event["reason"], event["error"])
                    if "finished" in event:
                        return sums
                    if "part" in event:
                        sums[event["part"]] = event["sum"]
                    elif report:
                        report(event.pop("step"), Progress(**event))
                status = process.wait()
            raise UnavailableError(f"The process that loads the graph ended with status {status}. Is memory short?")
        except BaseException:
            self.close()
            raise
