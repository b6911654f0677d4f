"""Forgetting is all or nothing, whichever of its writes a kill comes at."""

import os
import shutil
import signal
from contextlib import closing, suppress

import pytest

from faults.director import Director
from faults.moments import AtWrite, points_of
from forgetting_harness import FORGET, MARKS, traces, two_nights
from harness import eventually
from knotary.ledger.archive import Archive
from knotary.ledger.verify import Trust, verify_archive
from knotary.storage.store import Store
from knotary.v1.record_pb2 import RecordKind

pytestmark = pytest.mark.long

# Just before a file gets its name, and just after; and just after a deletion, or a step in making a stream anew.
OPERATIONS = ("name", "sync folder", "change")
CHANGES = {
    *(("runner", what) for what in ("chunk deleted", "log emptied", "stream deleted")),
    *(("graph", what) for what in ("states deleted", "stream deleted", "copy of the queue deleted")),
    *((process, what) for process in ("graph", "ledger") for what in ("stream made", "stream begun")),
}
CUSTOMERS = "MATCH (c:Customer) RETURN c.id"


def killed_at(point, project, director):
    """Runs the command, and kills it and all its services at a write. Returns whether it came to that write."""

    def kill(event):
        command.kill()
        with suppress(ProcessLookupError):
            os.kill(event.pid, signal.SIGKILL)

    with (
        director.listening(AtWrite(point, kill)) as moment,
        project.start(*FORGET, env=director.environment) as command,
    ):
        command.communicate(timeout=300)
    return moment.struck


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_kill_of_everything_at_each_write(p, projects, operation, record_property):
    two_nights(p)
    p.stop()
    points, outcomes = set(), []
    with closing(Director()) as director:
        director.environment["FAULTS_DELETIONS"] = "1"
        shutil.copytree(p.folder, (watched := projects("watched")).folder, dirs_exist_ok=True)
        with director.listening(lambda event: points.update(points_of(event))):
            digest = watched.cli(*FORGET, env=director.environment) and watched.status()["digest"]
        watched.stop()
        assert {"archive/segments erasure", "archive/segments file", "state/builds"} <= {one[1] for one in points}
        assert {one[:2] for one in points if one[2] == "change"} == CHANGES

        for number, point in enumerate(sorted(one for one in points if one[2] == operation)):
            shutil.copytree(p.folder, (copy := projects(f"killed-{number}")).folder, dirs_exist_ok=True)
            assert killed_at(point, copy, director), point
            erased = any(one.kind == RecordKind.RECORD_KIND_ERASURE for one in copy.records())
            outcomes.append(erased)
            if erased:
                assert (copy.rows(CUSTOMERS), copy.status()["digest"]) == ([("C2",)], digest), point
                assert (copy.status()["build"], traces(copy.data)) == (3, {}), point
            else:
                assert (copy.rows(CUSTOMERS), list(traces(copy.data))) == ([("C2",), ("ZQ7781",)], list(MARKS)), point
            verify_archive(Archive(Store(copy.data)), Trust(), live=True)
            copy.stop()
    assert set(outcomes) == {operation == "change", True}
    record_property("tally", {"kills while forgetting": len(outcomes)})


@pytest.mark.parametrize(
    "point",
    [("ledger", "archive/segments file", "name"), ("graph", "state", "name"), ("staging", "state/tables", "name")],
)
def test_a_service_is_killed_and_no_reader_gets_the_subject_meanwhile(p, point):
    from knotary.cli.session import Target, connect
    from knotary.errors import UnavailableError

    two_nights(p)
    p.stop()
    with closing(Director()) as director, p.start("up", env=director.environment | {"PYTEST_CURRENT_TEST": ""}) as up:
        try:
            eventually(lambda: "Serving" in up.stderr.readline(), 300)
            moment = AtWrite(point, lambda event: os.kill(event.pid, signal.SIGKILL))
            with connect(Target(p.folder)) as session, director.listening(moment), p.start(*FORGET) as command:

                def reads():
                    with suppress(UnavailableError):
                        assert session.client.query(CUSTOMERS).values == [["C2"]]
                        return session.status().summary.build == 3

                eventually(lambda: moment.struck, 300)
                eventually(reads, 300)
                command.communicate(timeout=300)
                eventually(lambda: not session.ledger().leftovers().streams, 300)
            assert traces(p.data) == {}
        finally:
            up.terminate()
