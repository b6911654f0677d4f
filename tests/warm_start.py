"""Starts the services of a test's own session by forking a process that has already imported the libraries.

Importing them is most of what a small project costs, and the tests make hundreds. Each service is still a process of
its own, in its own group, with its own log and lock. Commands, and the services that they start, start as for a user.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
from multiprocessing import connection, reduction
from types import SimpleNamespace

from knotary.operations.runner import child
from knotary.runtime.reports import REPORT_VARIABLE

_LAUNCHER = "knotary.runtime.launch"
# None of these starts a thread, or reads a setting of Knotary's, as it is imported.
_LIBRARIES = """
    cryptography.hazmat.primitives.asymmetric.ed25519 cryptography.hazmat.primitives.serialization duckdb lxml.etree
    nats psutil pyarrow.compute pyarrow.csv pyarrow.parquet pytest sqlite3 knotary.model.load knotary.pipeline.steps
"""
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(_LIBRARIES.split())
# multiprocessing reads a child's exit status once, and looks at every child when it starts another.
_asking = threading.Lock()


def _read_on_start(environment):
    """The variables that a process reads as it starts, and which would be too late in a fork."""
    return {name: text for name, text in environment.items() if name.startswith(("PYTHON", "LD_", "LC_", "LANG", "TZ"))}


_AT_FIRST = _read_on_start(os.environ)


def install():
    child.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": _start})


def _start(command, **options):
    if _LAUNCHER in command and _read_on_start(options["env"]) == _AT_FIRST:
        return Forked(command, **options)
    return subprocess.Popen(command, **options)


class Forked:
    """As much of a `subprocess.Popen` as the runner uses."""

    def __init__(self, command, *, env, stdin, stdout, stderr, process_group, pass_fds):
        self.args = command
        lock, reports = map(_Descriptor, pass_fds)
        arguments = (command[-1], env, process_group, _Descriptor(stdout.fileno()), lock, reports)
        self._process = _forking.Process(target=_become, args=arguments, daemon=True)
        with _asking:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _asking:
            return self._process.exitcode

    def wait(self, timeout=None):
        if self.poll() is None and not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            try:
                os.kill(self.pid, number)
            except ProcessLookupError:
                self.wait()

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class _Descriptor(int):
    """A file descriptor that arrives open in the fork."""

    def __reduce__(self):
        return _received, (reduction.DupFd(int(self)),)


def _received(sent):
    return sent.detach()


def _become(service, environment, process_group, log, _lock, reports):
    os.setpgid(0, process_group)
    for output in (1, 2):
        os.dup2(log, output)
    os.environ.clear()
    os.environ.update(environment | {REPORT_VARIABLE: str(reports)})
    sys.argv[1:] = [service]
    runpy.run_module(_LAUNCHER, run_name="__main__", alter_sys=True)
