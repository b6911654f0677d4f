"""A workspace's secrets: tokens and NATS passwords, in files that only their owner can read."""

import enum
import hashlib
import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from knotary import durable
from knotary.errors import BadSetupError, BadTokenError
from knotary.settings import SERVICES

ADMIN = "admin"


class Role(enum.StrEnum):
    READER = "reader"
    WRITER = "writer"
    BUILDER = "builder"
    ADMIN = "admin"
    # Held by Knotary's own services, so that not even an admin can append a commit by hand.
    SERVICE = "service"

    def allows(self, needed: "Role") -> bool:
        if needed is Role.SERVICE:
            return self is Role.SERVICE
        return needed in (self, Role.READER) or self in (Role.ADMIN, Role.SERVICE)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def make_missing(self) -> None:
        self.make_token(ADMIN, Role.ADMIN)
        for service in SERVICES:
            self.make_token(service, Role.SERVICE)
            self._make_secret(f"{service}.nats")

    def make_token(self, name: str, role: Role) -> str:
        token = self._make_secret(f"{name}.token")
        if not (grant := self._grant_path(token)).exists():
            durable.write(grant, json.dumps({"name": name, "role": role}).encode())
        return token

    def token(self, name: str) -> str:
        return self._secret(f"{name}.token")

    def nats_password(self, service: str) -> str:
        return self._secret(f"{service}.nats")

    def caller(self, token: str) -> Caller:
        try:
            grant = json.loads(self._grant_path(token).read_bytes())
        except FileNotFoundError:
            raise BadTokenError("This call needs a token of this workspace: `authorization: Bearer TOKEN`.") from None
        return Caller(grant["name"], Role(grant["role"]))

    def _grant_path(self, token: str) -> Path:
        return self._folder / "grants" / hashlib.sha256(token.encode()).hexdigest()

    def _make_secret(self, name: str) -> str:
        if not (self._folder / name).exists():
            durable.write(self._folder / name, secrets.token_hex(32).encode())
        return self._secret(name)

    def _secret(self, name: str) -> str:
        try:
            return (self._folder / name).read_text().strip()
        except FileNotFoundError:
            raise BadSetupError(f"{self._folder / name} is missing. `knotary up` and `serve` make it.") from None
