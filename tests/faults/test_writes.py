import errno
import itertools
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import partial

import psutil
import pytest

from faults.moments import ENDS, STEPS, AtWrite, InStep, disturbed_build, write_points
from harness import eventually
from knotary.settings import SERVICES
from knotary.v1.build_pb2 import JOB_STATE_FAILED
from knotary.v1.error_pb2 import ErrorReason

pytestmark = pytest.mark.long


class Spell:
    """Lasts until a job has felt it, or for two seconds."""

    def __init__(self, director, begin, end):
        self._director, self._begin, self._end = director, begin, end
        self.over = threading.Event()

    def cast(self, _event=None):
        self.over.clear()
        self._begin()
        threading.Thread(target=self._last, daemon=True).start()

    def _last(self):
        felt = threading.Event()
        with self._director.listening(lambda event: felt.set() if event.event in ENDS else None):
            felt.wait(2)
        self._end()
        self.over.set()

    def during_build(self, rig, moment, what, **options):
        """The job may fail, but must say why. The next must not."""
        with rig.director.listening(moment):
            job = rig.ended(rig.queue(**options))
            eventually(lambda: moment.struck or not isinstance(moment, InStep))
        if moment.struck:
            assert self.over.wait(60)
            rig.tally[what] += 1
        if job.state == JOB_STATE_FAILED:
            assert job.error.reason == ErrorReason.ERROR_REASON_UNAVAILABLE, job.error.message
        rig.audit()


class SmallDisk:
    def __init__(self, folder):
        self._ballast = folder / "ballast"

    def fill(self):
        with suppress(OSError), self._ballast.open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**20))

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk(p):
    p.data.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=192m,mode=700", "tmpfs", p.data]).returncode:
        pytest.skip("a disk can be filled only where a small one may be mounted")
    yield SmallDisk(p.data)
    shutil.copytree(p.data / "logs", p.folder / "logs")
    subprocess.run(["umount", "--lazy", p.data], check=True)


def test_each_operation_of_each_durable_write_fails(rig):
    numbers = itertools.cycle([errno.EIO, errno.ENOSPC, errno.EROFS])
    for point in write_points(rig.start()):
        moment = partial(AtWrite, point, lambda _: next(numbers))
        disturbed_build(rig, moment, "failed writes and syncs", new_mail=point[0] == "extraction")
    rig.finish()


def test_the_disk_fills_at_each_durable_write_and_in_each_step(disk, rig):
    points, full = write_points(rig.start()), Spell(rig.director, disk.fill, disk.free)
    for _, operations in itertools.groupby(points, lambda point: point[:2]):
        point = max(operations, key=lambda point: point[2] == "write")
        full.during_build(rig, AtWrite(point, full.cast), "full disks", new_mail=point[0] == "extraction")
    for step in STEPS:
        full.during_build(rig, InStep(step, 0, lambda: full.cast() or True), "full disks", new_mail=step == "extract")
    rig.finish()


def test_while_the_disk_is_full_readers_are_served_and_builds_say_why_they_fail(disk, rig):
    rig.start()
    with rig.director.listening(InStep("collect", 0, lambda: disk.fill() or True)):
        job = rig.ended(rig.queue())
    assert job.error.reason == ErrorReason.ERROR_REASON_UNAVAILABLE, job.error.message
    rig.load.read()
    assert "disk" in [check["check"] for check in rig.doctor() if check["status"] == "failed"]
    assert rig.kill("nats")  # It sizes its store by the space that it finds.
    rig.await_services()
    disk.free()
    rig.tally["full disks"] += 1
    rig.audit()
    rig.finish()


def test_every_write_of_a_process_fails_for_a_while(rig):
    """This reaches what NATS, SQLite, DuckDB and Kuzu write, and the logs."""

    def limit(victim, size):
        with suppress(psutil.NoSuchProcess):
            if process := rig.find(victim):
                for one in (process, *process.children()):
                    one.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    rig.start()
    for victim, step in [
        *itertools.product(("nats", "ledger"), ("collect", "swap")),
        *zip(SERVICES[1:], ("import", "extract", "process"), strict=True),
    ]:
        spell = Spell(rig.director, partial(limit, victim, 0), partial(limit, victim, psutil.RLIM_INFINITY))
        moment = InStep(step, 0, lambda: spell.cast() or True)  # noqa: B023
        spell.during_build(rig, moment, "failed writes and syncs", new_mail=step == "extract")
    rig.finish()
