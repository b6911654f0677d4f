"""deploy/compose.yaml, run as processes on loopback.

Each process gets the command, the settings and the secrets that its container would, and a data folder of its own.
Only the addresses differ: each name and port becomes the loopback ports of the processes that would go by that name.
"""

import json
import os
import re
import signal
import subprocess
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import yaml

from cluster.s3_server import free_port
from harness import KNOTARY, Project, eventually

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
PATIENCE_SECONDS = 300
_ADDRESS = re.compile(r"([a-z0-9.-]+):(74[0-9]{2})")
_ROLES = ("ledger", "builds", "reads", "eraser")


def bucket_policy(bucket, workspaces):
    text = (DEPLOY / "bucket-policy.json").read_text().replace("ACCOUNT", "").replace(":::knotary", f":::{bucket}")
    own = [re.sub(r'("Sid": ")', rf"\g<1>{name}", text.replace("default", name)) for name in workspaces]
    return json.loads(text) | {"Statement": [one for policy in own for one in json.loads(policy)["Statement"]]}


def settings_in(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if line and line[0] != "#")


class Node:
    """A container."""

    def __init__(self, name, service, folder):
        self.name, self.service, self.folder = name, service, folder
        self.kind, self.log, self.data = service["command"][1], folder / "log", folder / "data"
        self.names = {name.rpartition("#")[0], *service.get("networks", {}).get("default", {}).get("aliases", ())}
        self.ports, self.environment = defaultdict(free_port), {}
        self.process, self.wanted, self._log_start = None, False, 0
        self._changing = threading.RLock()
        folder.mkdir(parents=True)

    def address(self, port):
        return f"tls://127.0.0.1:{self.ports[port]}"

    def start(self):
        with self._changing, self.log.open("ab") as log:
            self._log_start, self.wanted = log.tell(), True
            command = [KNOTARY, *self.service["command"]]
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=log, stderr=log, process_group=0
            )

    def restart_if_ended(self):
        with self._changing:
            if self.wanted and self.process.poll() is not None:
                self.kill()
                self.start()

    def kill(self):
        """With its children, as when a container or a machine goes."""
        with self._changing:
            self.wanted = False
            with suppress(ProcessLookupError):
                if self.process:
                    os.killpg(self.process.pid, signal.SIGKILL)
                    self.process.wait()
            self.process = None

    def stop(self):
        with self._changing:
            self.wanted = False
            self.process.terminate()
            return self.process.wait(PATIENCE_SECONDS)

    def events(self, name, *, ever=False):
        """Since it last started, unless `ever`."""
        lines = self.log.read_bytes()[0 if ever else self._log_start :].splitlines(keepends=True)
        events = (json.loads(line) for line in lines if line.startswith(b"{") and line.endswith(b"\n"))
        return [event for event in events if event["event"] == name]


class Workspace(Project):
    """The Compose file's services, but for NATS. `cli` is aimed at the first graph server."""

    def __init__(self, cluster, name):
        super().__init__(cluster.folder / name / "project")
        self.name, self.secrets = name, cluster.folder / "secrets" / "workspaces" / name
        self.nodes = []
        self.cli("secrets", cluster.folder / "secrets", "--workspace", name)
        self.token = (self.secrets / "admin" / "admin.token").read_text()
        self.authority = self.secrets / "admin" / "ca.pem"
        for role in _ROLES:
            lines = (f"{key}={value}\n" for key, value in cluster.s3.credentials(f"{name}-{role}").items())
            (self.secrets / f"s3-{role}.env").write_text("".join(lines))

    def all(self, kind):
        return [node for node in self.nodes if node.kind == kind]

    def address(self, kind, port):
        return ",".join(node.address(port) for node in self.all(kind))

    def leader(self, kind):
        def serving():
            return [node for node in self.all(kind) if node.wanted and node.events("serving")]

        [node] = eventually(serving, PATIENCE_SECONDS)
        return node

    def remote(self, *args, server=0, env=None, **options):
        aim = {"KNOTARY_SERVER": self.all("server")[server].address("7410"), "KNOTARY_TOKEN": self.token}
        return self.cli(*args, env=aim | {"KNOTARY_TLS_CA": str(self.authority)} | (env or {}), **options)


class Cluster:
    def __init__(self, folder, s3, workspaces):
        """`workspaces` says for each which of the Compose file's containers to leave out."""
        self.folder, self.s3 = folder, s3
        self._services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
        s3.make_bucket("knotary", bucket_policy("knotary", workspaces))
        self.nats = self._nodes(folder / "nats", lambda name: name.startswith("nats"))
        self.workspaces = {name: Workspace(self, name) for name in workspaces}
        for name, workspace in self.workspaces.items():
            left_out = ("nats", *workspaces[name])
            workspace.nodes = self._nodes(folder / name, lambda one, left_out=left_out: not one.startswith(left_out))
            for node in [*self.nats, *workspace.nodes]:
                node.environment = node.environment or self._environment(node, workspace)
        self.nodes = [*self.nats, *(node for workspace in self.workspaces.values() for node in workspace.nodes)]
        self._ended = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)

    def __enter__(self):
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._supervisor.join()
        for node in self.nodes:
            node.kill()

    def _supervise(self):
        """`restart: always`."""
        while not self._ended.wait(1):
            for node in self.nodes:
                node.restart_if_ended()

    def _nodes(self, folder, wanted):
        return [
            Node(f"{name}#{number}", service, folder / f"{name}-{number}")
            for name, service in self._services.items()
            for number in range(service.get("deploy", {}).get("replicas", 1))
            if wanted(f"{name}#{number}")
        ]

    def _environment(self, node, workspace):
        def outside(path):
            path = path.replace("/default/", f"/{workspace.name}/")
            return {"./project": workspace.folder, "cluster.env": DEPLOY / path}.get(path, self.folder / path)

        def on_loopback(match):
            host, port = match.groups()
            own = host in node.names or host == "metrics"
            named = [node] if own else [one for one in [*self.nats, *workspace.nodes] if host in one.names]
            return ",".join(one.address(port) for one in named) or "tls://127.0.0.1:1"

        mounts = {volume.split(":")[1]: outside(volume.split(":")[0]) for volume in node.service["volumes"]}
        settings = {
            name: value for file in node.service["env_file"] for name, value in settings_in(outside(file)).items()
        }
        settings |= node.service.get("environment", {})
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("KNOTARY_", "AWS_"))}
        return (
            inherited
            | {
                name: _ADDRESS.sub(on_loopback, value) if "KNOTARY_" in name else value
                for name, value in settings.items()
            }
            | {
                "KNOTARY_LISTEN_HOST": "127.0.0.1",
                "KNOTARY_WORKSPACE": workspace.name,
                "KNOTARY_PROJECT": str(mounts.get("/project", node.folder)),
                "KNOTARY_DATA": str(node.data),
                "KNOTARY_KEYS": str(mounts["/secrets/keys"]),
            }
        )
