"""`knotary secrets`, and the files of deploy/ as far as they can be checked without running them."""

import shutil
import subprocess

import pytest
import yaml

from cluster.deployment import DEPLOY, settings_in
from harness import KNOTARY, Project
from knotary.addresses import Dialling
from knotary.errors import BadSetupError
from knotary.operations.deployment.certificates import hosts_on
from knotary.operations.runner.nats_binary import find_nats_server
from knotary.operations.runner.nats_config import write_config
from knotary.settings import Settings


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    operator = Project(tmp_path_factory.mktemp("operator"))
    operator.cli("secrets", "secrets", "--host", "server=Graph.Example.org", "--host", "ledger=10.0.0.7")
    return operator


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_service_gets_only_its_own_secrets_and_nobody_else_can_read_them(made):
    top = made.folder / "secrets"
    own = top / "workspaces" / "default"
    assert not [path for path in [top, *top.rglob("*")] if path.stat().st_mode & 0o077]
    assert (top / ".gitignore").read_text() == "*\n"
    held = {one.name: {path.name for path in one.iterdir()} - {"tls.pem", "tls.key", "ca.pem"} for one in own.iterdir()}
    assert len(held.pop("grants")) == 6
    assert held == {
        "admin": {"admin.token"},
        "eraser": {"eraser.nats"},
        "ledger": {"ledger.key", "ledger.nats"},
        "staging": {"staging.token", "staging.nats"},
        "extraction": {"extraction.token", "extraction.nats"},
        "extraction-worker": {"extraction.nats"},
        "builder": {"graph.token", "graph.nats"},
        "server": {"graph-server.token"},
        "gateway": {"gateway.token"},
        "console": set(),
    }
    assert {"graph", "graph.example.org"} < hosts_on(own / "server" / "tls.pem")


def test_a_second_run_only_adds(made):
    top = made.folder / "secrets"
    (top / "workspaces" / "default" / "staging" / "tls.pem").unlink()
    before = files_in(top)
    made.cli("secrets", top)
    made.cli("secrets", top, "--workspace", "second")
    assert before.items() < files_in(top).items()
    assert "staging" in hosts_on(top / "workspaces" / "default" / "staging" / "tls.pem")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["secrets", "--host", "server=other.example"], "is not for other.example"),
        (["secrets", "--host", "sever=a"], "Did you mean 'server'"),
        (["secrets", "--host", "server=a b"], "neither a host"),
        (["secrets", "--workspace", "../up"], "cannot name a workspace"),
        (["."], "holds other files"),
    ],
)
def test_a_wrong_call_changes_nothing(made, arguments, message):
    before = files_in(made.folder)
    assert message in made.cli("secrets", *arguments, status=2)
    assert files_in(made.folder) == before


def test_nats_takes_its_configuration_and_the_certificates_have_the_names_that_are_dialled(made, tmp_path, monkeypatch):
    top, shared = made.folder / "secrets", settings_in(DEPLOY / "cluster.env")
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    for name, value in (shared | services["nats-1"]["environment"] | {"KNOTARY_KEYS": str(top / "nats")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("KNOTARY_DATA", str(tmp_path))
    subprocess.run([find_nats_server(print), "-t", "-c", write_config(Settings.from_environment())], check=True)

    certified = {host for path in top.glob("**/tls.pem") for host in hosts_on(path)}
    addresses = [one for name, value in shared.items() if name.endswith("ADDRESS") for one in value.split(",")]
    assert {address.partition(":")[0] for address in addresses} - certified == {"metrics"}


def test_kubernetes_runs_what_compose_does():
    composed = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    manifests = (
        one
        for name in ("nats", "workspace")
        for one in yaml.safe_load_all((DEPLOY / "kubernetes" / f"{name}.yaml").read_text())
    )
    pods = [one["spec"]["template"]["spec"] for one in manifests if "template" in one["spec"]]
    assert {tuple(pod["containers"][0]["args"]) for pod in pods} == {tuple(one["command"]) for one in composed}
    for pod in pods:
        [container], [keys] = pod["containers"], pod["volumes"]
        assert keys["secret"]["secretName"] == container["args"][1]
        assert container["resources"]["limits"]["memory"]
        assert container["readinessProbe"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_takes_the_units(tmp_path):
    unit = (DEPLOY / "systemd" / "knotary@.service").read_text().replace("/opt/knotary/bin/knotary", str(KNOTARY))
    (tmp_path / "knotary@.service").write_text(unit)
    (tmp_path / "knotary@.service.d").mkdir()
    shutil.copy(DEPLOY / "systemd" / "cluster.conf", tmp_path / "knotary@.service.d")
    command = ["systemd-analyze", "verify", tmp_path / "knotary@ledger.service"]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "knotary" not in checked.stdout + checked.stderr


def test_a_list_of_addresses_has_tls_if_any_needs_it():
    assert Dialling.of("127.0.0.1:1, 10.0.0.2:1")[:2] == ("ipv4:127.0.0.1:1,10.0.0.2:1", True)
    with pytest.raises(BadSetupError, match="one name"):
        Dialling.of("a.example:1,b.example:1")
