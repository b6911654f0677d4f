"""Where a workspace's files and services are. The runner hands this to each service through the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

MODEL_FILE = "knotary.yaml"
DATA_FOLDER = "knotary-data"
SERVICES = ("ledger", "staging", "extraction", "graph")
DEFAULT_PORTS = {"graph": 7410, "ledger": 7411, "staging": 7412, "extraction": 7413, "nats": 7414}


@dataclass(frozen=True)
class Settings:
    project: Path
    workspace: str
    addresses: Mapping[str, str]

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(
            project=Path(os.environ.get("KNOTARY_PROJECT", ".")).resolve(),
            workspace=os.environ.get("KNOTARY_WORKSPACE", "default"),
            addresses={name: chosen_address(name) or f"127.0.0.1:{port}" for name, port in DEFAULT_PORTS.items()},
        )

    def environment(self) -> dict[str, str]:
        return {
            "KNOTARY_PROJECT": str(self.project),
            "KNOTARY_WORKSPACE": self.workspace,
            **{_address_variable(name): address for name, address in self.addresses.items()},
        }

    @property
    def data(self) -> Path:
        return self.project / DATA_FOLDER

    @property
    def keys(self) -> Path:
        return self.data / "keys"

    @property
    def cache(self) -> Path:
        return self.data / "cache"

    @property
    def roots(self) -> list[Path]:
        """The folders that a model may read."""
        extra = os.environ.get("KNOTARY_ROOTS", "").split(os.pathsep)
        return [self.project, *(Path(root).resolve() for root in extra if root)]


def chosen_address(service: str) -> str | None:
    return os.environ.get(_address_variable(service))


def _address_variable(service: str) -> str:
    return f"KNOTARY_{service.upper()}_ADDRESS"
