from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Project
from knotary.cli.follow import await_job
from knotary.errors import BadRequestError, NotFoundError, NotKeptError
from knotary_graph.builder.retention import MAX_REOPENED, waypoints
from knotary_graph.server.timeline import moment_of

NIGHTS = 11
VALUE = "MATCH (t:T {id: 'A'}) RETURN t.v AS v"


@given(st.integers(1, 10**6), st.integers(0, 40))
def test_waypoints_are_bounded_and_none_is_wanted_after_it_was_deleted(latest, most):
    assert len(waypoints(latest, most)) <= most
    assert set(waypoints(latest + 1, most)) <= {*waypoints(latest, most), latest + 1}


def test_no_night_of_200_is_over_15_builds_from_a_kept_state():
    assert max(night - max(at for at in (0, *waypoints(200, 16)) if at <= night) for night in range(1, 201)) == 15


def test_a_date_means_its_end_and_a_time_is_in_utc():
    assert moment_of("2026-04-03") == datetime(2026, 4, 3, 23, 59, 59, 999_999, UTC)
    assert moment_of("2026-04-03T02:00+02:00") == moment_of("2026-04-03 00:00") == datetime(2026, 4, 3, tzinfo=UTC)
    with pytest.raises(BadRequestError):
        moment_of("3/4/2026")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """On night N, A has the value N. Gone is there until night 2, and night 5 makes no snapshot."""
    p = Project(tmp_path_factory.mktemp("nights"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOTARY_KEEP_BUILDS", "2")
        p.after = {0: datetime.now(UTC)}
        for night in range(1, NIGHTS + 1):
            p.table(f"id,v\nA,{night}\n" + f"Gone,{night}\n" * (night < 3), "key: id, mode: merge")
            p.build(no_process=night == 5)
            p.after[night] = datetime.now(UTC)
        p.stored_at_first = len(list(p.data.glob("state/builds/*")))
        yield p
        p.stop()


def when_ready(p, read):
    try:
        return read()
    except NotKeptError as not_kept:
        await_job(p.session, not_kept.job)
        return read()


def test_a_call_names_the_job_and_then_reads_without_changing_what_is_served(nights):
    graph, records = nights.session.client, len(nights.records())
    assert nights.stored_at_first == 2 + 1
    assert graph.query(VALUE, snapshot=8).values == [["8"]]  # A waypoint needs no job.
    with pytest.raises(NotKeptError) as raised:
        graph.query(VALUE, snapshot=9)
    await_job(nights.session, raised.value.job)
    rows = graph.query(VALUE, snapshot=9)
    assert (rows.snapshot, rows.values, rows.worked_out) == (9, [["9"]], "")
    assert '"builds": 1' in (nights.data / "logs/graph.log").read_text()
    assert (graph.schema()["snapshot"], len(nights.records())) == (NIGHTS, records)


def test_as_of_gives_what_was_served_then_and_the_disk_stays_bounded(nights):
    graph = nights.session.client
    for night in range(1, 8):
        served = 4 if night == 5 else night
        found = when_ready(nights, lambda night=night: graph.diff(from_as_of=nights.after[night]))
        [change] = (one for one in found["diff"]["nodes"][0]["changes"] if one["key"] == ["A"])
        assert (found["from_snapshot"], change["properties"][0]["before"]) == (served, str(served))
    assert len(list(nights.data.glob("state/builds/*"))) <= 2 + 1 + MAX_REOPENED + 1
    assert graph.schema(as_of=date(2999, 1, 1))["snapshot"] == NIGHTS
    for never in ({"as_of": nights.after[0]}, {"snapshot": 5}, {"snapshot": NIGHTS + 1}):
        with pytest.raises(NotFoundError):
            graph.schema(**never)
    with pytest.raises(BadRequestError, match="not both"):
        graph.schema(snapshot=1, as_of="2999-01-01")


def test_the_command_line_waits(nights):
    assert nights.json("query", VALUE, "--as-of", nights.after[1].isoformat()) == [{"v": "1"}]
    assert nights.json("staged", "T", "--as-of", nights.after[5].isoformat())[0]["v"] == "5"
    assert nights.json("diff", 1, "--as-of", nights.after[3].isoformat())["to"] == 3
    assert nights.json("export", "out", "--format", "parquet", "--snapshot", 2)["snapshot"] == 2
    assert "reopen 2" in nights.cli("jobs")


def test_a_node_that_has_gone_is_traced_where_it_last_was(nights):
    traced = nights.json("trace", "T", "Gone")
    values = [one["value"] for one in (traced["properties"]["v"], *traced["properties"]["v"]["earlier"])]
    assert (traced["snapshot"], traced["gone_in"], values) == (2, 3, ["2", "1"])
    shown = nights.cli("trace", "T", "Gone")
    assert "left the graph in snapshot 3" in shown
    assert traced["properties"]["v"]["earlier"][0]["time"][:19] in shown
    with pytest.raises(NotFoundError, match=f"Snapshot {NIGHTS} has no T"):
        nights.session.client.trace("T", "Never")


def test_a_node_that_a_rollback_undid_is_traced(p):
    p.table("id\nA\n")
    p.build()
    p.write("t.csv", "id\nB\n")
    p.build()
    p.order(rollback=1)
    traced = p.session.client.trace("T", "B")
    assert (traced["snapshot"], traced["gone_in"]) == (2, 3)
