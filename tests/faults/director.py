"""The test's end of `injected/sitecustomize.py`. A service waits at each event until the director has answered."""

import json
import shutil
import socketserver
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace


class Director:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="faults-"))  # A socket's path must be short.
        self._listeners, self.failures = [], []
        (self._folder / "clock").write_bytes(bytes(8))
        director = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                with suppress(OSError, json.JSONDecodeError):  # The service may be killed meanwhile.
                    event = SimpleNamespace(**json.loads(self.rfile.read()))
                    self.wfile.write(json.dumps(director._answer(event)).encode())

        class Server(socketserver.ThreadingUnixStreamServer):
            daemon_threads, request_queue_size = True, 128

        self._server = Server(str(self._folder / "socket"), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self.environment = {
            "PYTHONPATH": str(Path(__file__).with_name("injected")),
            "FAULTS_CONTROL": str(self._folder),
        }

    @contextmanager
    def listening(self, listener):
        """It is given each event. What it returns, if anything, is the answer."""
        self._listeners.append(listener)
        try:
            yield listener
        finally:
            self._listeners.remove(listener)

    def shift_clocks(self, seconds):
        """Those of the services, and not the machine's."""
        with (self._folder / "clock").open("r+b") as clock:
            clock.write(seconds.to_bytes(8, sys.byteorder, signed=True))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._folder)

    def _answer(self, event):
        try:
            answers = [listener(event) for listener in list(self._listeners)]
        except Exception as error:
            self.failures.append(error)
            return None
        return next(filter(None, answers), None)
