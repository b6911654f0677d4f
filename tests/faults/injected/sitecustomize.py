"""Python imports this into each service of a rig. It reports to the test's director, and does what that answers."""

import json
import mmap
import os
import socket
import sys
import threading
import time
from pathlib import Path

CONTROL = Path(os.environ["FAULTS_CONTROL"])
PROCESS = sys.orig_argv[-1].removeprefix("knotary_")
writing = threading.local()


def ask(event, **details):
    with socket.socket(socket.AF_UNIX) as director:
        director.connect(str(CONTROL / "socket"))
        director.sendall(json.dumps({"event": event, "process": PROCESS, "pid": os.getpid(), **details}).encode())
        director.shutdown(socket.SHUT_WR)
        return json.loads(director.makefile().read())


def wrap(owner, name):
    def install(wrapper):
        real = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: wrapper(real, *args, **options))

    return install


def report_the_log():
    @wrap(os, "write")
    def _(write, descriptor, content):
        if descriptor == 2 and (line := json.loads(content))["event"].startswith(("step", "job ", "mending")):
            ask(line["event"], step=line.get("step"))
        return write(descriptor, content)


def report_durable_writes():
    from knotary.storage import durable

    def at(operation):
        """The errno that it is to fail with, if any."""
        return getattr(writing, "file", None) and ask("write", operation=operation, **writing.file)

    def naming(real, path, content, *args, **options):
        outer = getattr(writing, "file", None)
        writing.file = outer or {"path": str(path), "content": content.hex() if "segments" in path.parts else ""}
        try:
            return real(*args, **options)
        finally:
            writing.file = outer

    def failing(operation, real, *args, **options):
        if number := at(operation):
            raise OSError(number, os.strerror(number))
        return real(*args, **options)

    wrap(durable, "write")(lambda real, path, content, **more: naming(real, path, content, path, content, **more))
    wrap(durable, "publish")(lambda real, draft, path, **more: naming(real, path, b"", draft, path, **more))
    wrap(os, "fsync")(lambda real, fd: failing("sync folder" if os.path.isdir(fd) else "sync", real, fd))  # noqa: PTH112
    for call in ("link", "replace"):
        wrap(os, call)(lambda real, *args, **options: failing("name", real, *args, **options))

    @wrap(os, "open")
    def _(real, path, flags, *args, **options):
        descriptor = real(path, flags, *args, **options)
        if flags & os.O_CREAT and at("write"):
            os.dup2(full := real("/dev/full", os.O_WRONLY), descriptor)
            os.close(full)
        return descriptor


def report_deletions():
    """Reports just after each change that is no durable write: a deletion, or a step in making a stream anew."""
    from knotary.ledger.archive import Archive
    from knotary.runtime.bus import Bus
    from knotary.storage.store import Store

    done = set()

    def report(owner, name, what, due=lambda *_: True):
        @wrap(owner, name)
        def _(real, *args, **options):
            result = real(*args, **options)
            if what not in done and due(*args):
                done.add(what)
                ask("change", what=what)
            return result

    report(Archive, "delete", "chunk deleted")
    report(os, "truncate", "log emptied")
    report(Store, "delete_folder", "states deleted", lambda _, folder: folder == "state")
    report(Store, "delete", "copy of the queue deleted", lambda _, name, *_version: name == "cache/queue")
    report(Bus, "delete_stream", "stream deleted")
    report(Bus, "make_stream", "stream made", lambda *_: PROCESS == "ledger" or "stream deleted" in done)
    report(Bus, "publish", "stream begun", lambda *_: "stream made" in done)


def shift_the_clock():
    with (CONTROL / "clock").open("rb") as file:
        shift = memoryview(mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ)).cast("q")

    @wrap(time, "time")
    def _(real):
        # gRPC hands its deadlines to C++, whose clock is not shifted.
        return real() if sys._getframe(2).f_globals["__name__"].startswith("grpc") else real() + shift[0]

    wrap(time, "time_ns")(lambda real: real() + shift[0] * 10**9)


def plant_a_commit_that_is_not_appended():
    from knotary.ledger.client import LedgerClient
    from knotary.v1.record_pb2 import Envelope, RecordKind

    @wrap(LedgerClient, "append")
    def _(real, ledger, header, content):
        return Envelope() if header.kind == RecordKind.RECORD_KIND_COMMIT else real(ledger, header, content)


def plant_an_answer_before_the_write():
    from knotary.ledger.archive import Archive
    from knotary_ledger.stream import Stream

    wrap(Stream, "publish")(lambda *_: None)
    wrap(Archive, "write_segment")(lambda *_: None)


def plant_forgotten_request_ids():
    import secrets

    from knotary_ledger.intake import Intake

    @wrap(Intake, "append")
    def _(real, intake, records):
        for record in records:
            record.header.request_id += f" {secrets.token_hex(4)}"
        return real(intake, records)


if "forget" in sys.orig_argv:
    PROCESS = "runner"
if os.environ.get("FAULTS_DELETIONS") and PROCESS in ("runner", "ledger", "graph"):
    report_deletions()
if PROCESS in ("ledger", "staging", "extraction", "graph"):
    orders = ask("started") or {}
    os.environ.update(orders.get("environment", {}))
    report_the_log()
    report_durable_writes()
    shift_the_clock()
    if "plant" in orders:
        globals()[f"plant_{orders['plant']}"]()
