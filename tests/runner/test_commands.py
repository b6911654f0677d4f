import json
import os
import signal
import socket
import stat

import httpx2
import psutil
import pytest

from harness import DEPOTS, eventually


def test_the_demo_answers_its_questions(p):
    shown = p.cli("demo", "--no-serve")
    assert "Gannet Offshore BV" in shown
    assert "Weeping seal" in shown
    assert "Customer: 6 rows are joined into 3 of its nodes." in shown
    assert (p.folder / "knotary-demo/knotary-data/.gitignore").read_text() == "*\n"


@pytest.mark.cold
def test_build_query_status_and_log_in_an_odd_folder_that_is_then_moved(projects):
    p = projects('it\'s a [1] "é" $HOME x=1 \\')
    p.table("id,day\n\x1b[31mA,2026-04-03\n", "key: id, types: {day: date}")
    p.write("json.py", "raise SystemExit('a file of the project was imported')")
    assert "snapshot 1 has 1 node and" in p.cli("build")
    p.folder = p.folder.rename(p.folder.with_name("moved"))
    p.model("broken: [")
    assert p.cli("query", "MATCH (t:T) RETURN t.id AS id") == "id\n\\x1b[31mA\n"
    found = p.json(
        "query", "MATCH (t:T) RETURN t.day AS day, $n + 1 AS n, $s AS s", "--param", "n:=1", "--param", "s=1"
    )
    assert found == [{"day": "2026-04-03", "n": 2, "s": "1"}]
    assert "endpoints" not in p.json("status")
    assert [record["kind"] for record in p.json("log")] == ["genesis", "model", "file", "pin", "commit"]
    assert p.processes() == []


def test_a_bad_model_is_refused_before_anything_is_made(p):
    p.model("sources: {things: t.csv}\nentities:\n  T: {from: thigns, key: id}\n")
    assert "knotary.yaml, line 3" in p.cli("build", status=1)
    assert not p.data.exists()


def test_wrong_calls_exit_with_2(depots):
    assert "Did you mean 'Depot'" in depots.cli("build", "Depto", status=2)
    assert "--token" in depots.cli("status", "--server", "127.0.0.1:1", status=2)


def test_the_workspace_can_be_renamed(p):
    p.table("id\nA\n")
    p.cli("build")
    p.write("knotary.yaml", "name: renamed\n" + (p.folder / "knotary.yaml").read_text())
    assert p.json("build")["build"] == 2


@pytest.mark.cold
def test_two_commands_at_once_both_finish(p):
    p.depots()
    commands = [p.start("build", "--json") for _ in range(2)]
    assert sorted(json.loads(command.communicate(timeout=120)[0])["build"] for command in commands) == [1, 2]
    assert p.processes() == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("moment", ["knotary_ledger", "knotary_graph.snapshot.loader"])
@pytest.mark.cold
def test_a_killed_command_leaves_no_process_and_no_half_build(p, moment, number):
    def started():
        try:
            return any(moment in one.cmdline() for one in p.processes())
        except psutil.NoSuchProcess:
            return False

    p.table("id\n" + "".join(f"K{n}\n" for n in range(100_000)))
    with p.start("build") as command:
        eventually(started)
        command.send_signal(number)
        assert "Traceback" not in command.communicate(timeout=60)[1]
    eventually(lambda: not p.processes())
    assert p.json("build")["nodes"] == {"T": 100_000}


@pytest.mark.cold
def test_up_shares_its_services_on_loopback_and_logs_the_job(p):
    p.depots()
    with p.start("up") as up:
        try:
            assert "Serving" in up.stderr.readline()
            p.cli("build")
            endpoints = p.json("status")["endpoints"]
            assert httpx2.get(f"{endpoints['http']}/healthz", trust_env=False).json()["status"] == "ok"
            token = p.data / "keys/admin.token"
            assert stat.S_IMODE(token.stat().st_mode) == 0o600
            assert (
                len(json.loads(p.cli("log", "--json", "--server", endpoints["graph"], "--token", token.read_text())))
                == 7
            )
            assert "already running" in p.cli("up", status=1)
            listening = [c.laddr.ip for one in p.processes() for c in one.net_connections() if c.status == "LISTEN"]
            assert len(listening) >= 5
            assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
            p.write("1.eml", "From: a@harbour.example\n\nHello.\n")
            p.model(DEPOTS.replace("sources: {", "extraction: {documents: [mail]}\nsources: {mail: 1.eml, "))
            p.cli("build")
        finally:
            up.terminate()
    assert (up.returncode, p.processes()) == (0, [])
    logs = [(p.data / f"logs/{name}.log").read_text() for name in ("ledger", "staging", "extraction", "graph")]
    jobs = [{json.loads(line).get("job") for line in log.splitlines()} - {None} for log in logs]
    assert [len(one) for one in jobs] == [2, 2, 1, 2]  # The build without documents has no work for extraction.
    assert jobs[2] < jobs[0] == jobs[1] == jobs[3]


def test_services_served_one_by_one_make_a_workspace(p):
    p.depots()
    names = ["console", "graph", "staging", "extraction", "ledger", "nats"]
    holders = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    env = {f"KNOTARY_{name.upper()}_ADDRESS": f"127.0.0.1:{held.getsockname()[1]}" for name, held in holders.items()}
    for held in holders.values():
        held.close()
    services = [p.start("serve", name, env=env) for name in names]
    try:
        for service in services[:-1]:
            assert any('"serving"' in line for line in service.stderr)
        assert p.json("build")["edges"] == {"BASED_AT": 2, "DRIVES": 1}
        assert "Knotary" in httpx2.get(p.json("status")["endpoints"]["console"], trust_env=False, timeout=60).text
        assert "already running" in p.cli("serve", "ledger", status=1, env=env)
    finally:
        for service in services:
            os.kill(service.pid, signal.SIGTERM)
            service.communicate(timeout=30)


def test_a_service_refuses_to_listen_beyond_loopback(p):
    p.depots()
    assert "not a loopback address" in p.cli("serve", "nats", status=1, env={"KNOTARY_NATS_ADDRESS": "0.0.0.0:4222"})
