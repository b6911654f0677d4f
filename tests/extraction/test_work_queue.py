import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.message import EmailMessage

import psutil
import pytest

from harness import Project, eventually
from knotary.cli.follow import start_build
from knotary.runtime.bus import Bus
from knotary.runtime.nats_names import work_stream, work_subject
from knotary.runtime.process import Process
from knotary.storage.state import table_name
from knotary.v1.build_pb2 import BuildOrder, CancelJobRequest, Card
from knotary.v1.build_pb2_grpc import BuildServiceStub
from knotary.v1.extraction_pb2 import OfferedBatch, ParsedBatch
from knotary_extraction.parsing.document_rows import Parsed
from knotary_extraction.parsing.read import read
from knotary_extraction.workers.stored_batches import get_copies, put_table
from knotary_extraction.workers.work_queue import WorkQueue

AFRESH = {"clear_staging": True, "clear_graph": True}


def mail(number):
    made = EmailMessage()
    made["From"], made["Message-ID"] = f"Ines Varga <ines{number % 3}@harbour.example>", f"<{number}@harbour.example>"
    made["Date"] = "1 Jun 2026 09:00 +0200"
    made.set_content(f"Dr. Ottilie Brandt paid Kestrel Marine Ltd on {number} May 2026.")
    made.add_attachment(bytes(2**20), "image", "png", filename="logo.png")  # Three of these fill a batch.
    made.add_attachment(b"broken", "application", "pdf", filename="b.pdf")
    return made.as_bytes()


def result(built):
    return built["digest"], built["imports"], built["rejected"], built["notes"]


@pytest.fixture(scope="module")
def mailed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("mailed"))
    project.model("sources: {mail: 'mail/*'}\nextraction: {documents: [mail]}")
    project.write("mail/box.mbox", b"".join(b"From -\n" + mail(number) for number in range(1, 10)))
    project.write("mail/photo.jpg", b"\xff\xd8\xff")
    project.alone = result(project.build())
    project.service = Process("extraction", project.stack.settings)
    yield project
    project.stop()


@pytest.fixture
def bus(mailed):
    with closing(Bus(mailed.service)) as opened:
        yield opened


class Worker:
    def __init__(self, project, log):
        self._log = log
        with log.open("wb") as file:
            command = [sys.executable, "-P", "-m", "knotary_extraction.workers.remote"]
            self.process = psutil.Popen(command, env=os.environ | project.stack.settings.environment(), stderr=file)

    def events(self, name):
        return events(self._log, name)

    def frozen_reader(self):
        """Stops the process that parses, so that the worker stays in the middle of its first batch."""
        [reader, *_] = eventually(self.process.children, 120)
        reader.suspend()
        return reader


def events(log, name):
    return [event for line in log.read_text().split("\n")[:-1] if (event := json.loads(line))["event"] == name]


def taken(project):
    return [event["batch"] for event in events(project.data / "logs/extraction.log", "batch taken from a worker")]


def left_in_queue(bus):
    return bus.message(work_stream(bus.workspace), 1, work_subject(bus.workspace, ">"))


@pytest.fixture
def worker(mailed, bus, tmp_path):
    started = Worker(mailed, tmp_path / "worker.log")
    eventually(WorkQueue(bus).has_room, 120)
    yield started
    if started.process.poll() is None:
        started.process.terminate()
    started.process.wait()


def test_a_worker_parses_batches_and_changes_nothing(mailed, bus, worker):
    before = len(taken(mailed))
    assert result(mailed.build(**AFRESH)) == mailed.alone
    assert {*taken(mailed)[before:]} & {event["batch"] for event in worker.events("batch parsed")}
    assert not left_in_queue(bus)
    kept = {table_name(table.sha256) for table in mailed.state().extraction.batches}
    assert not any(mailed.service.store.has(name) for name in {*map(table_name, taken(mailed))} - kept)


def test_a_killed_worker_loses_no_document(mailed, worker):
    with ThreadPoolExecutor(1) as beside:
        built = beside.submit(mailed.build, **AFRESH)
        reader = worker.frozen_reader()
        worker.process.kill()
        reader.kill()
        assert result(built.result()) == mailed.alone


def test_cancelling_a_build_stops_its_workers(mailed, bus, worker):
    job = start_build(mailed.session, BuildOrder(every=Card(**AFRESH)))
    reader = worker.frozen_reader()
    BuildServiceStub(mailed.session.channel).CancelJob(CancelJobRequest(id=job.id))
    eventually(lambda: worker.events("batch dropped"), 120)
    assert not reader.is_running()
    assert not left_in_queue(bus)


def test_a_worker_of_another_release_declines(mailed, bus, worker):
    queue = WorkQueue(bus)
    place = queue.offer(OfferedBatch(run="other", copies="0" * 64, readers="another"))
    [(_, answer)] = eventually(lambda: list(queue.answers("other", place)), 120)
    queue.withdraw("other")
    assert "Install the same" in answer.problem


def answer_to(store, batch):
    parsed = Parsed()
    for copy in get_copies(store, batch.copies):
        parsed.add(copy, read(copy.raw))
    rows = put_table(store, parsed.take_table())
    return ParsedBatch(copies=batch.copies, rows=rows, added=parsed.added, skipped=parsed.skipped)


@pytest.mark.parametrize("fault", ["twice", "damaged", "declined"])
def test_an_answer_that_is_repeated_late_or_useless_is_harmless(mailed, bus, fault):
    queue, store, before = WorkQueue(bus), mailed.service.store, len(taken(mailed))
    queue.make_if_missing()
    with ThreadPoolExecutor(2) as beside:
        taking = beside.submit(queue.take, 120)
        eventually(queue.has_room)
        built = beside.submit(mailed.build, **AFRESH)
        delivery = taking.result()
        answer = answer_to(store, delivery.batch)
        if fault == "damaged":
            store.put(table_name(answer.rows), b"not what was written")
        elif fault == "declined":
            answer = ParsedBatch(copies=answer.copies, problem="No.")
        for _ in range(2):
            bus.publish(work_subject(bus.workspace, f"parsed.{delivery.batch.run}"), answer.SerializeToString())
        assert result(built.result()) == mailed.alone
    assert len(taken(mailed)) - before <= (fault == "twice")
    if fault == "twice":
        queue.answer(delivery, answer)  # Once more, so that it lies in the queue during the next build.
        assert result(mailed.build(**AFRESH)) == mailed.alone
    queue.withdraw(delivery.batch.run)
