"""Where a workspace's files and services are. The runner hands this to each service through the environment."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from knotary.errors import BadSetupError

MAX_KEPT_BUILDS = 1000
RUNNER_VARIABLE = "KNOTARY_RUNNER"
MODEL_FILE = "knotary.yaml"
DATA_FOLDER = "knotary-data"
SERVICES = ("ledger", "staging", "extraction", "graph")
# What else `serve` can become, and the module that it runs: each half of the graph service, and a parser of documents.
PARTS = {
    "builder": "knotary_graph.builder",
    "server": "knotary_graph.server",
    "extraction-worker": "knotary_extraction.workers.remote",
}
# The services that speak HTTP in front of the others, and the name of each one's address. No command needs them.
FRONTS = {"gateway": "http", "console": "console"}
DEFAULT_PORTS = {
    "graph": 7410,
    "ledger": 7411,
    "staging": 7412,
    "extraction": 7413,
    "nats": 7414,
    "http": 7415,
    "console": 7416,
}
_BUILDER_PORT = 7417
# One entry of KNOTARY_ROOTS. Colons separate them, but for those of a scheme, an IPv6 address and a port.
_ROOT = re.compile(r"(?:s3|https?)://(?:\[[^]]*\]|[^/:]*)(?::\d+(?=[/:]|$))?[^:]*|[^:]+")
# With none of these set, a workspace is all in its project folder.
CLUSTER_VARIABLES = tuple(
    f"KNOTARY_{name}" for name in ("DATA", "KEYS", "STORE", "REPLICAS", "LEASE_SECONDS", "NATS_ROUTES")
)


@dataclass(frozen=True)
class Settings:
    project: Path
    workspace: str
    addresses: Mapping[str, str]
    # The services that one command started for itself. They run no schedule, and nothing that it did not ask for.
    transient: tuple[str, ...] = ()
    # In the data folder. A graph server has its own, so that it and a builder beside it do not collect each other's.
    cache_name: str = "cache"

    @classmethod
    def from_environment(cls) -> "Settings":
        transient = tuple(os.environ.get("KNOTARY_TRANSIENT", "").split())
        ports = {name: port for name, port in DEFAULT_PORTS.items() if not (transient and name in FRONTS.values())}
        return cls(
            project=Path(os.environ.get("KNOTARY_PROJECT", ".")).resolve(),
            workspace=os.environ.get("KNOTARY_WORKSPACE", "default"),
            addresses={name: chosen_address(name) or f"127.0.0.1:{port}" for name, port in ports.items()},
            transient=transient,
        )

    def environment(self) -> dict[str, str]:
        return {
            "KNOTARY_PROJECT": str(self.project),
            "KNOTARY_WORKSPACE": self.workspace,
            "KNOTARY_TRANSIENT": " ".join(self.transient),
            **{_address_variable(name): address for name, address in self.addresses.items()},
        }

    @property
    def data(self) -> Path:
        return data_folder(self.project)

    @property
    def keys(self) -> Path:
        return keys_folder(self.project)

    @property
    def cache(self) -> Path:
        return self.data / self.cache_name

    @property
    def roots(self) -> list[Path]:
        """The folders that a model may read."""
        return [self.project, *(Path(root).resolve() for root in _listed_roots() if "://" not in root)]

    @property
    def prefixes(self) -> list[str]:
        """The addresses in buckets and on web servers under which a model may read."""
        return [root for root in _listed_roots() if "://" in root]

    @property
    def still_seconds(self) -> float:
        """How long a file must have been unchanged before a build collects it."""
        return number_setting("KNOTARY_STILL_MS", 1000, 0, 600_000) / 1000

    @property
    def kept_builds(self) -> int:
        return number_setting("KNOTARY_KEEP_BUILDS", 7, 1, MAX_KEPT_BUILDS)

    @property
    def kept_waypoints(self) -> int:
        """How many earlier builds keep their tables, so that no other is far from one that does."""
        return number_setting("KNOTARY_KEEP_WAYPOINTS", 16, 0, MAX_KEPT_BUILDS)

    @property
    def store_url(self) -> str:
        """The bucket's URL, or nothing if the store is the data folder."""
        return os.environ.get("KNOTARY_STORE", "")

    @property
    def replicas(self) -> int:
        """How many copies each JetStream stream has."""
        return number_setting("KNOTARY_REPLICAS", 1, 1, 5)

    @property
    def lease_seconds(self) -> int:
        """The term of a lease, or 0 if there are no standbys. NATS may take 9 s to elect a leader of its own."""
        return number_setting("KNOTARY_LEASE_SECONDS", 20 if self.replicas > 1 else 0, 0, 600)

    def address_of(self, service: str) -> str:
        if service == "builder":
            return chosen_address(service) or f"127.0.0.1:{_BUILDER_PORT}"
        return self.addresses.get({**FRONTS, "server": "graph"}.get(service, service), "")


def data_folder(project: Path) -> Path:
    return _chosen_folder("KNOTARY_DATA") or project / DATA_FOLDER


def keys_folder(project: Path) -> Path:
    return given_keys() or data_folder(project) / "keys"


def given_keys() -> Path | None:
    """A service's folder from `knotary secrets`. Services only read it, and the folder `grants` beside it."""
    return _chosen_folder("KNOTARY_KEYS")


def _listed_roots() -> list[str]:
    return _ROOT.findall(os.environ.get("KNOTARY_ROOTS", ""))


def _chosen_folder(variable: str) -> Path | None:
    return Path(written).absolute() if (written := os.environ.get(variable)) else None


def number_setting(variable: str, default: int, least: int, most: int) -> int:
    written = os.environ.get(variable, str(default))
    if not (written.isdecimal() and len(written) < 20 and least <= int(written) <= most):
        raise BadSetupError(f"{variable} is {written!r}; it must be from {least} to {most}.")
    return int(written)


def chosen_engine() -> str:
    if (name := os.environ.get("KNOTARY_ENGINE", "ladybug").lower()) not in ("kuzu", "ladybug"):
        raise BadSetupError(f"KNOTARY_ENGINE is {name!r}; it must be kuzu or ladybug.")
    return name


def has_runner() -> bool:
    """Whether a single machine's runner started this service. That deletes what an erasure leaves."""
    return bool(os.environ.get(RUNNER_VARIABLE))


def require_forgetting() -> None:
    """Raises if the operator has forbidden forgetting."""
    if (setting := os.environ.get("KNOTARY_FORGET", "on").lower()) == "off":
        raise BadSetupError("KNOTARY_FORGET is off, so this workspace keeps everything. Nothing was erased.")
    if setting != "on":
        raise BadSetupError(f"KNOTARY_FORGET is {setting!r}; it must be on or off.")


def chosen_address(service: str) -> str | None:
    return os.environ.get(_address_variable(service))


def _address_variable(service: str) -> str:
    return f"KNOTARY_{service.upper()}_ADDRESS"
