import threading

import pytest

from faults.moments import STEPS, InStep, disturbed_build
from faults.nats_proxy import NatsProxy, deliver
from knotary.v1.build_pb2 import JOB_STATE_DONE, ListJobsRequest

pytestmark = pytest.mark.long


@pytest.fixture
def proxy(rig):
    made = NatsProxy(rig.addresses["nats"])
    orders = {"environment": {"KNOTARY_NATS_ADDRESS": made.address}}
    with rig.director.listening(lambda event: event.event == "started" and orders):
        yield made
    made.close()


def test_messages_come_twice_and_late(rig, proxy):
    copies, counting = [], threading.Lock()

    def twice(_subject, message, send):
        send(message * 2)
        with counting:
            rig.tally["messages doubled or late"] += 1

    def again_later(subject, message, send):
        send(message)
        if subject.startswith("knotary."):
            copies.append((send, message))

    def held_back(part, held):
        """One message, until its sender has given it up and has sent others."""

        def carry(subject, message, send):
            if part in subject and not held:
                held.append((send, message))
                return
            if part in subject and len(held) == 1:
                held.append(None)
                held[0][0](held[0][1])
                rig.tally["messages doubled or late"] += 1
            send(message)

        return carry

    rig.start()
    proxy.carry = twice
    for _ in range(2):
        rig.build()
    rig.audit()
    for part, step in ((".ledger.", "swap"), (".queue.", "swap")):
        held = []
        moment = InStep(step, 0, lambda: setattr(proxy, "carry", held_back(part, held)) or True)  # noqa: B023
        with rig.director.listening(moment):
            rig.build()
        rig.build()
        assert len(held) == 2
        rig.audit()

    proxy.carry = again_later
    jobs = [rig.build().id for _ in range(2)]
    proxy.carry = deliver
    rig.build()
    for send, message in reversed(copies):  # So the last that NATS hears of those jobs is that they wait.
        send(message)
    rig.tally["messages doubled or late"] += len(copies)
    rig.audit()
    rig.kill("graph")
    last = rig.build()
    rig.audit()
    listed = rig.builds.ListJobs(ListJobsRequest()).jobs
    assert (listed[0].id, listed[1].state) == (last.id, JOB_STATE_DONE)
    assert all("was not stored" in job.error.message for job in listed if job.id in jobs)
    rig.finish()


def test_the_clock_steps_back(rig):
    def step_back():
        rig.director.shift_clocks(-rig.random.choice([2, 3600, 10**8]) - 10**8 * rig.tally["clock steps"])
        return True

    rig.start()
    for step in STEPS:
        disturbed_build(rig, lambda: InStep(step, 0, step_back), "clock steps")  # noqa: B023
    for victim in ("ledger", "graph"):
        rig.kill(victim)
        rig.build()
    rig.director.shift_clocks(0)
    rig.finish()
