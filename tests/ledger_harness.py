"""A ledger service and its NATS, with no other service."""

from contextlib import ExitStack

from knotary.cli.session import running
from knotary.ledger.archive import Archive
from knotary.ledger.client import LedgerClient
from knotary.ledger.consumer import Consumer
from knotary.operations.runner.folder import Folder
from knotary.runtime.bus import Bus
from knotary.runtime.process import Process
from knotary.v1.ledger_pb2 import RecordHeader
from knotary.v1.record_pb2 import RecordKind


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def file_header(request_id="", path="a.csv"):
    return RecordHeader(kind=RecordKind.RECORD_KIND_FILE, request_id=request_id, source="s", path=path)


class RunningLedger:
    def __init__(self, project):
        self.project, self._exit = project, ExitStack()
        self.start()

    def start(self):
        folder = Folder(self.project.folder)
        folder.prepare()
        self.stack = self._exit.enter_context(running(folder, "default", folder.lock(), ["ledger"]))
        self.client = LedgerClient(self.process("staging").channel("ledger"))

    def stop(self):
        self._exit.close()

    def process(self, service):
        return Process(service, self.stack.settings)

    def bus(self, service):
        bus = Bus(self.process(service))
        self._exit.callback(bus.close)
        return bus

    def append(self, content, request_id=""):
        return self.client.append(file_header(request_id), content)

    def contents(self):
        """What a consumer of the stream gets, after record 0."""
        consumer = Consumer(self.bus("staging"), self.client, Archive(self.process("staging").store))
        return [consumer.content(entry) for entry in consumer.read(1, self.client.head().size - 1)]
