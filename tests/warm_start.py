"""Starts Knotary's processes by forking one that has already imported their modules.

Importing them is most of what a small project costs, and the tests start thousands. Forked are the services of a
test's session, the commands of `Project.cli`, and whatever those start in turn. Each is still a process of its own,
with its own group, files and environment. But the system shows it with the parent, command line and environment of the
warm process, so a test that looks at processes is marked `cold`. Then only a session's services are forked.
"""

import atexit
import os
import pickle
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from warm_process import NUMBER

COLD_VARIABLE = "KNOTARY_TEST_COLD"
_KNOTARY = str(Path(sys.executable).with_name("knotary"))
_LAUNCHER = "knotary.runtime.launch"
# What each warm process imports. None of it may start a thread or open a file, or read a setting that `_read_on_start`
# lacks. Query workers and loaders have their own, since their memory is measured and a worker's files limited.
_MODULES = {
    "knotary_graph.cypher.worker": "knotary_graph.cypher.worker",
    "knotary_graph.snapshot.loader": "knotary_graph.snapshot.loader",
    "knotary_console": "knotary_console.app",
    "knotary_gateway": "knotary_gateway.app",
    "other": """
        knotary.cli.main knotary.cli.follow knotary.client.blocking knotary.model.load knotary.pipeline.steps
        knotary.runtime.process knotary_extraction.extract knotary_extraction.screening.files knotary_extraction.views
        knotary_extraction.workers.process knotary_graph.assembly knotary_ledger.service knotary_ledger.standby
        knotary_staging.init.draft knotary_staging.screening.batches knotary_staging.service
        duckdb faker.providers grpc._channel grpc._interceptor grpc._server lxml.etree nats psutil pyarrow.compute
        pyarrow.csv pyarrow.parquet
    """,
}
# What these programs would have set before their imports.
_VARIABLES = {"knotary_graph.cypher.worker": {"MALLOC_ARENA_MAX": "2"}, "other": {"GRPC_VERBOSITY": "NONE"}}


def _read_on_start(environment):
    """The variables that a process reads as it starts or imports, and which would be too late in a fork."""
    early = ("PYTHON", "LD_", "LC_", "LANG", "TZ", "SSL_", "KNOTARY_ENGINE")
    return {"KNOTARY_ENGINE": "ladybug"} | {name: text for name, text in environment.items() if name.startswith(early)}


_AT_FIRST = _read_on_start(os.environ)
_warm_processes = []


def install():
    from knotary.operations.runner import child

    if sys.platform != "linux":
        return
    Forked.sockets = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, Forked.sockets)
    for name, modules in _MODULES.items():
        with socket.create_server(f"{Forked.sockets}/{name}", family=socket.AF_UNIX) as listener:
            script, number = Path(__file__).with_name("warm_process.py"), listener.fileno()
            command = [sys.executable, script, Forked.sockets, str(number), *modules.split()]
            environment, pipe = os.environ | _VARIABLES.get(name, {}), subprocess.PIPE
            _warm_processes.append(
                subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, pass_fds=[number])
            )
    child.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": Forked})


def _warm_process_for(command, environment):
    module = command[3] if command[:3] == [sys.executable, "-P", "-m"] else None
    wanted = module == _LAUNCHER if environment.get(COLD_VARIABLE) else module or command[0] == _KNOTARY
    if Forked.sockets and wanted and _read_on_start(environment) == _AT_FIRST:
        return module if module in _MODULES else "other"
    return None


class Forked(subprocess.Popen):
    """A `Popen` that asks a warm process for a fork where that will do, and otherwise starts the program as usual."""

    sockets = None
    _parent = None

    def __init__(self, command, **options):
        self._options = options
        super().__init__(command, **options)

    def _execute_child(self, given, *details):
        option, command = self._options.get, list(map(os.fsdecode, given))
        environment = {name: os.fsdecode(text) for name, text in (option("env") or os.environ).items()}
        if not (name := _warm_process_for(command, environment)):
            super()._execute_child(given, *details)
            return
        pipes = stdin, _, _, stdout, _, stderr = details[9:15]
        passed = {number: number if end < 0 else end for number, end in enumerate([stdin, stdout, stderr])}
        passed |= {number: number for number in option("pass_fds", ())}
        folder, group = Path(option("cwd") or ".").absolute(), option("process_group", os.getpgrp())
        self._parent = socket.socket(socket.AF_UNIX)
        self._parent.connect(f"{self.sockets}/{name}")
        socket.send_fds(self._parent, [b"\0"], list(passed.values()))
        self._parent.sendall(pickle.dumps((command, environment, folder, group, list(passed))))
        [self.pid] = NUMBER.unpack(self._parent.recv(NUMBER.size))
        self._close_pipe_fds(*pipes)

    def poll(self):
        return self._status_within(0) if self._parent else super().poll()

    def wait(self, timeout=None):
        if not self._parent:
            return super().wait(timeout)
        if self._status_within(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def _status_within(self, seconds):
        waiting = select.poll()
        waiting.register(self._parent, select.POLLIN)
        if self.returncode is None and waiting.poll(seconds and max(seconds, 0) * 1000):
            # It is left unread, for any other thread that waits.
            [self.returncode] = NUMBER.unpack(self._parent.recv(NUMBER.size, socket.MSG_PEEK))
            self._parent.shutdown(socket.SHUT_WR)
        return self.returncode

    def __del__(self):
        if self._parent:
            self._parent.close()
        super().__del__()
