import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from faults.moments import InStep, disturbed_build
from faults.rig import has_ended
from harness import eventually
from knotary.errors import UnavailableError
from knotary.runtime.hangs import Stillness
from knotary.settings import FRONTS
from knotary.v1.build_pb2 import JOB_STATE_DONE
from ledger_harness import RunningLedger

HANGS = [
    ("nats", "pin"),
    ("ledger", "swap"),
    ("staging", "import"),
    ("extraction", "extract"),
    ("document worker", "extract"),
    ("graph", "relate"),
    ("loader", "process"),
    ("cypher worker", "check"),
    ("gateway", "collect"),
]


def test_a_busy_process_is_not_taken_for_one_that_hangs():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            stillness = Stillness(busy.pid, 0.1)
            assert not any(time.sleep(0.02) or stillness.too_long() for _ in range(15))
            busy.send_signal(signal.SIGSTOP)
            eventually(stillness.too_long)
        finally:
            busy.kill()


@pytest.mark.long
def test_a_call_to_a_frozen_service_fails_though_nothing_restarts_it(p, monkeypatch):
    monkeypatch.setenv("KNOTARY_HANG_SECONDS", "2")
    ledger = RunningLedger(p)
    pid, records = ledger.stack.children["ledger"].process.pid, ledger.client.follow(0)
    try:
        next(records)
        os.kill(pid, signal.SIGSTOP)
        with pytest.raises(UnavailableError):
            next(records)
    finally:
        os.kill(pid, signal.SIGCONT)
        ledger.stop()


@pytest.mark.long
def test_each_process_hangs(rig):
    def freeze(victim):
        if process := rig.find(victim):
            process.suspend()
            frozen.append(process)
        return process

    frozen = []
    rig.start(KNOTARY_HANG_SECONDS="4", KNOTARY_QUERY_SECONDS="8")
    for victim, step in HANGS:
        rig.await_services(*{victim} & FRONTS.keys())
        disturbed_build(rig, partial(InStep, step, 0, partial(freeze, victim)), "hangs", new_mail=step == "extract")
        eventually(lambda: not frozen[-1].is_running(), 120)
    assert "The staging service stopped, and starts again in 0.1 s. It had stopped answering." in rig.said.read_text()
    rig.finish()


@pytest.mark.long
def test_a_loader_ends_with_its_graph_service_and_the_command_follows_the_job_on(rig):
    rig.start()
    loaders = []

    def strike():
        if loader := rig.find("loader"):
            loader.suspend()
            loaders.append(loader)
            return rig.kill("graph")
        return False

    rig.load.stop()
    rig.project.write("vans.csv", "id,tick,form\nV1,tick,0\n")
    with rig.director.listening(InStep("process", 0, strike)):
        assert rig.project.json("build")["nodes"]["Van"] == 1
    eventually(lambda: has_ended(loaders[0]))


@pytest.mark.long
def test_the_graph_is_read_while_the_ledger_and_nats_are_down(rig):
    rig.start()
    back, client = threading.Event(), rig.load.client
    with rig.director.listening(lambda event: event.event == "started" and back.wait(120) and None):
        (nats := rig.find("nats")).suspend()
        rig.kill("ledger")
        try:
            rig.load.read()
            assert client.get("Van", "V0")["snapshot"]
            assert [hit["key"] for hit in client.search("V1")["hits"]] == [["V1"]]
            assert "V1" in client.ground("Where is V1?")["text"]
        finally:
            back.set()
            nats.kill()
    assert rig.build().state == JOB_STATE_DONE
    rig.finish()
