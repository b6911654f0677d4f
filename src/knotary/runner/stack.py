"""A workspace's services as child processes that cannot outlive the command that started them."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from knotary.errors import UnavailableError
from knotary.runner.folder import Folder
from knotary.runner.nats_binary import find_nats_server
from knotary.runner.nats_config import write_config
from knotary.settings import DEFAULT_PORTS, Settings, chosen_address

_START_SECONDS = 600
_STOP_SECONDS = 10
_MAX_LOG_BYTES = 8 * 2**20
# Leads the services' process group, and kills the group when its input closes: that is, when we end, however we end.
_WATCHDOG = ["/bin/sh", "-c", "read _; kill -KILL 0"]


def command_of(service: str, settings: Settings, say: Callable[[str], None]) -> list[str]:
    if service == "nats":
        return [str(find_nats_server(say)), "--config", str(write_config(settings))]
    return [sys.executable, "-P", "-m", f"knotary_{service}"]  # -P: a project's own files are not modules.


class Stack:
    def __init__(
        self, folder: Folder, workspace: str, lock: BinaryIO, addresses: Mapping[str, str], transient: Sequence[str]
    ) -> None:
        self._folder, self._lock = folder, lock
        self._reserved = ExitStack()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._log_starts: dict[str, int] = {}
        self._first_dead: str | None = None
        self._stopping = threading.Event()
        chosen = {name: addresses.get(name) or chosen_address(name) or self._free_address() for name in DEFAULT_PORTS}
        self.settings = Settings(folder.project, workspace, chosen, tuple(transient))
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)

    def start(self, services: Sequence[str], say: Callable[[str], None]) -> None:
        """They start side by side; each waits for those that it needs."""
        for service in ["nats", *services]:
            self._spawn(service, command_of(service, self.settings, say))
        deadline = time.monotonic() + _START_SECONDS
        for service in services:
            while '"event": "serving"' not in self._log_text(service):
                self.check_alive()
                if time.monotonic() > deadline:
                    raise UnavailableError(f"The {service} service did not start. See {self._folder.log_of(service)}.")
                time.sleep(0.01)
        if self.settings.transient:
            threading.Thread(target=self._end_all_if_one_dies, daemon=True).start()

    def check_alive(self) -> None:
        if service := self._dead():
            status = self._processes[service].returncode
            cause = f"It was killed by signal {-status}." if status < 0 else self._last_error(service)
            raise UnavailableError(
                f"The {service} service stopped. {cause}\nIts log is {self._folder.log_of(service)}."
            )

    def _dead(self) -> str | None:
        ended = (name for name, process in self._processes.items() if process.poll() is not None)
        self._first_dead = self._first_dead or next(ended, None)
        return self._first_dead

    def _end_all_if_one_dies(self) -> None:
        """Nothing will restart it, so the command should fail now, and not when the others tire of waiting."""
        while not self._stopping.wait(0.2):
            if self._dead() and not self._stopping.is_set():
                for process in self._processes.values():
                    process.kill()
                return

    def stop(self) -> None:
        self._stopping.set()
        try:
            # The ledger signs a last checkpoint, which it does best with no caller left; NATS goes last.
            self._end(name for name in self._processes if name not in ("ledger", "nats"))
            self._end(["ledger"])
            self._end(["nats"])
        finally:
            self._watchdog.communicate()
            for process in self._processes.values():
                process.wait()
            self._reserved.close()

    def _end(self, services: Iterable[str]) -> None:
        processes = [self._processes[name] for name in services if name in self._processes]
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)

    def _free_address(self) -> str:
        holder = self._reserved.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        # Linux lets the service bind beside this socket, which meanwhile keeps the port from being handed to others.
        if sys.platform != "linux":
            holder.close()
        return address

    def _spawn(self, service: str, command: Sequence[str]) -> None:
        path = self._folder.log_of(service)
        if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        with path.open("ab") as log:
            self._log_starts[service] = log.tell()
            self._processes[service] = subprocess.Popen(
                command,
                env=os.environ | self.settings.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._watchdog.pid,
                pass_fds=[self._lock.fileno()],  # The folder stays locked until the last of them has gone.
            )

    def _log_text(self, service: str) -> str:
        path: Path = self._folder.log_of(service)
        with path.open("rb") as log:
            log.seek(self._log_starts[service])
            return log.read().decode(errors="replace")

    def _last_error(self, service: str) -> str:
        lines = self._log_text(service).splitlines()
        for line in reversed(lines):
            if '"event": "failed"' in line:
                return str(json.loads(line)["error"])
        return lines[-1] if lines else "It gave no reason."
