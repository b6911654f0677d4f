"""A workspace's services as child processes that cannot outlive the command that started them."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import BinaryIO

from knotary.errors import UnavailableError
from knotary.operations.runner.child import Child
from knotary.operations.runner.folder import Folder
from knotary.operations.runner.nats_binary import find_nats_server
from knotary.operations.runner.nats_config import write_config
from knotary.settings import DEFAULT_PORTS, FRONTS, PARTS, RUNNER_VARIABLE, SERVICES, Settings, chosen_address
from knotary.storage import durable

_START_SECONDS = 600
_STOP_SECONDS = 10
# Each finishes its calls while those that it calls are still there. The ledger then signs a last checkpoint.
_ORDER_OF_STOPPING = (FRONTS, set(SERVICES) - {"ledger"}, ["ledger"], ["nats"])


def command_of(service: str, settings: Settings, say: Callable[[str], None]) -> list[str]:
    if service == "nats":
        return [str(find_nats_server(say)), "--config", str(write_config(settings))]
    launcher = [] if service in FRONTS else ["knotary.runtime.launch"]
    # -P: a project's own files are not modules.
    return [sys.executable, "-P", "-m", *launcher, PARTS.get(service, f"knotary_{service}")]


class Stack:
    def __init__(
        self, folder: Folder, workspace: str, lock: BinaryIO, addresses: Mapping[str, str], transient: Sequence[str]
    ) -> None:
        self._folder, self._lock = folder, lock
        self._reserved = ExitStack()
        self._commands: dict[str, list[str]] = {}
        self._first_dead: str | None = None
        self._spawning = threading.Lock()
        self.children: dict[str, Child] = {}
        self.stopping = threading.Event()
        # Where each service offers its metrics, if they are wanted. The chosen address is then that of all together.
        self.metrics: dict[str, str] = {}
        chosen = {
            name: addresses.get(name) or chosen_address(name) or self._address_for(name) for name in DEFAULT_PORTS
        }
        self.settings = Settings(folder.project, workspace, chosen, tuple(transient))

    def start(self, services: Sequence[str], say: Callable[[str], None]) -> None:
        """Starts NATS and some services side by side. Each waits for those that it needs."""
        durable.sweep(self.settings.data / "tmp", older_than_seconds=0)
        if chosen_address("metrics") and not self.settings.transient:
            self.metrics = {service: self._free_address() for service in services}
        for service in ["nats", *services]:
            self._commands[service] = command_of(service, self.settings, say)
            self.spawn(service)

    def wait_until_serving(self, services: Sequence[str]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        for service in services:
            while not self.children[service].serves(wait_seconds=0.05):
                self.check_alive()
                if time.monotonic() > deadline:
                    raise UnavailableError(f"The {service} service did not start. See {self._folder.log_of(service)}.")
        if self.settings.transient:
            threading.Thread(target=self._end_all_if_one_dies, daemon=True).start()

    def spawn(self, service: str) -> None:
        """Starts a service, or starts again one that has ended."""
        own = self.settings.environment() | {"KNOTARY_METRICS_ADDRESS": self.metrics.get(service, "")}
        own[RUNNER_VARIABLE] = "1"
        with self._spawning:
            if not self.stopping.is_set():
                log = self._folder.log_of(service)
                self.children[service] = Child(self._commands[service], os.environ | own, log, self._lock)

    def check_alive(self) -> None:
        if service := self._dead():
            child = self.children[service]
            raise UnavailableError(f"The {service} service stopped. {child.cause_of_end()}\nIts log is {child.log}.")

    def stop(self) -> None:
        with self._spawning:
            self.stopping.set()
        try:
            for services in _ORDER_OF_STOPPING:
                self._end(services)
        finally:
            for child in self.children.values():
                child.end()
            self._reserved.close()

    def _dead(self) -> str | None:
        ended = (name for name, child in self.children.items() if child.process.poll() is not None)
        return self._first_dead or next(ended, None)

    def _end_all_if_one_dies(self) -> None:
        """Kills every service once one has died.

        Nothing will restart it, so the command should fail now, and not when the others tire of waiting.
        """
        while not self.stopping.wait(0.2):
            if (dead := self._dead()) and not self.stopping.is_set():
                self._first_dead = dead
                for child in self.children.values():
                    child.process.kill()
                return

    def _end(self, services: Collection[str]) -> None:
        processes = [child.process for name, child in self.children.items() if name in services]

        def send(number: signal.Signals) -> None:
            for process in processes:
                process.send_signal(number)

        overdue = threading.Timer(_STOP_SECONDS, send, [signal.SIGKILL])  # A wait with a timeout would poll.
        overdue.start()
        try:
            send(signal.SIGTERM)
            for process in processes:
                process.wait()
        finally:
            overdue.cancel()

    def _address_for(self, service: str) -> str:
        """A free address. The console gets its last one if it can, since a browser keeps drafts by address."""
        if service != "console":
            return self._free_address()
        try:
            address = self._free_address(self._folder.last_console_port())
        except OSError:
            address = self._free_address()
        self._folder.remember_console_port(int(address.rpartition(":")[2]))
        return address

    def _free_address(self, port: int = 0) -> str:
        holder = self._reserved.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        # Linux lets the service bind beside this socket, which meanwhile keeps the port from being handed to others.
        if sys.platform != "linux":
            holder.close()
        return address
