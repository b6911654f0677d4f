import errno
import time
from functools import partial

import pytest

from faults.moments import STEPS, AtWrite, InStep, disturbed_build, write_points
from knotary.settings import FRONTS, SERVICES
from knotary.v1.build_pb2 import JOB_STATE_DONE

LASTING = ("nats", *SERVICES, "cypher worker", *FRONTS)
# These live only in some steps.
PASSING = [("document worker", "extract"), ("loader", "process"), ("loader", "check")]


def kill_in(rig, victim, step):
    rig.await_services(*{victim} & FRONTS.keys())
    delay = 0 if (victim, step) in PASSING else rig.random.uniform(0, rig.step_seconds[step])
    moment = partial(InStep, step, delay, partial(rig.kill, victim))
    disturbed_build(rig, moment, "kills", new_mail=step == "extract")


def test_a_few_faults_of_each_kind(rig):
    rig.start()
    kill_in(rig, "ledger", "swap")
    kill_in(rig, "loader", "process")
    for victim in ("graph", "staging"):
        kill_in(rig, victim, rig.random.choice(STEPS))
    point = ("ledger", "archive/segments commit", "sync")
    disturbed_build(rig, partial(AtWrite, point, lambda _: errno.EIO), "failed writes and syncs")
    assert "The graph service stopped, and starts again in 0.1 s. It was killed by signal 9." in rig.said.read_text()
    with rig.director.listening(lambda event: event.event == "started" and {"plant": "a_commit_that_is_not_appended"}):
        rig.kill("graph")
        rig.build()
    with pytest.raises(AssertionError, match="its commit was lost"):
        rig.audit()


@pytest.mark.long
@pytest.mark.parametrize("steps", [STEPS[:3], STEPS[3:6], STEPS[6:]], ids="-".join)
def test_each_process_is_killed_in_each_step(rig, steps):
    rig.start()
    for step in steps:
        for victim in (*LASTING, *(victim for victim, its in PASSING if its == step), "up"):
            kill_in(rig, victim, step)
    rig.finish()


@pytest.mark.long
def test_each_writer_is_killed_at_each_operation_of_each_durable_write(rig):
    for point in write_points(rig.start()):
        moment = partial(AtWrite, point, lambda event: rig.kill(event.process) and None)
        disturbed_build(rig, moment, "kills", new_mail=point[0] == "extraction")
    rig.finish()


@pytest.mark.long
@pytest.mark.parametrize("run", range(3))
def test_processes_are_killed_at_random(rig, run):
    """Several at a time, so also while others start, and while a job is on its second try."""
    rig.start()
    while rig.tally["kills"] < 36:
        job = rig.queue(new_mail=rig.random.random() < 0.2)
        for victim in rig.random.sample(["nats", *SERVICES, "cypher worker", "loader"], rig.random.randint(1, 4)):
            time.sleep(rig.random.uniform(0, 0.6))
            rig.tally["kills"] += rig.kill(victim)
        if rig.ended(job).state != JOB_STATE_DONE:
            rig.await_services()
            rig.build()
        rig.audit()
    rig.finish()
