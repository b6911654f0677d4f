"""Keeps the services of `knotary up` running: one that ends or hangs is started again."""

import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from knotary.operations.runner.child import Child
from knotary.operations.runner.probes import answers
from knotary.operations.runner.stack import Stack
from knotary.runtime.hangs import Stillness, hang_seconds
from knotary.settings import chosen_address

_PROBE_SECONDS = 1
_FIRST_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.1, 30
# One that got as far as serving is of use between its deaths, so a query that crashes it must not keep it down.
_MAX_DELAY_AFTER_SERVING_SECONDS = 1
# A service that has run this long starts its delays afresh.
_SETTLED_SECONDS = 10
# One that is busy may stay silent this many times longer than one that is still.
_PATIENCE_WHILE_BUSY = 20


@contextmanager
def supervising(stack: Stack, say: Callable[[str], None]) -> Iterator[None]:
    supervisor = _Supervisor(stack, say)
    with ExitStack() as offered:
        if stack.metrics and (address := chosen_address("metrics")):
            from knotary.operations.runner.metrics import offering_all

            offered.enter_context(offering_all(address, stack, supervisor.answering, supervisor.restarts))
        for service in stack.children:
            threading.Thread(target=supervisor.keep_running, args=[service], name=service, daemon=True).start()
        yield


class _Supervisor:
    def __init__(self, stack: Stack, say: Callable[[str], None]) -> None:
        self._stack, self._say, self._hang_seconds = stack, say, hang_seconds()
        self.answering, self.restarts = dict.fromkeys(stack.children, True), Counter[str]()

    def keep_running(self, service: str) -> None:
        delay = 0.0
        while True:
            child = self._stack.children[service]
            cause = self._await_failure(service, child)
            if self._stack.stopping.is_set():
                return
            self.answering[service] = False
            most = _MAX_DELAY_AFTER_SERVING_SECONDS if child.serves(wait_seconds=0) else _MAX_DELAY_SECONDS
            child.end()
            settled = time.monotonic() - child.started > _SETTLED_SECONDS
            delay = min(max(0 if settled else 2 * delay, _FIRST_DELAY_SECONDS), most)
            self._tell(f"The {service} service stopped, and starts again in {delay:g} s. {cause}")
            self._restart(service, delay)

    def _restart(self, service: str, delay: float) -> None:
        while not self._stack.stopping.wait(delay):
            try:
                self._stack.spawn(service)
            except OSError as error:
                self._tell(f"The {service} service cannot be started: {error}")
                delay = min(2 * delay, _MAX_DELAY_SECONDS)
            else:
                self.restarts[service] += 1
                return

    def _await_failure(self, service: str, child: Child) -> str:
        address, stillness, unanswered = self._stack.settings.address_of(service), None, 0
        while not self._stack.stopping.is_set():
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(_PROBE_SECONDS)
                return child.cause_of_end()
            child.rotate_log()
            self.answering[service] = answers(service, address, _PROBE_SECONDS)
            if self.answering[service]:
                stillness, unanswered = None, 0
                continue
            stillness = stillness or Stillness(child.process.pid, self._hang_seconds)
            # One that is starting may work for as long as it needs: the ledger could be rebuilding its index.
            unanswered += child.serves(wait_seconds=0)
            if stillness.too_long() or 2 * _PROBE_SECONDS * unanswered > _PATIENCE_WHILE_BUSY * self._hang_seconds:
                return "It had stopped answering."
        return ""

    def _tell(self, message: str) -> None:
        with suppress(OSError):  # Our own output may be on the disk that is full.
            self._say(message)
