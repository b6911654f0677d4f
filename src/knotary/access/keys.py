"""A workspace's secrets: tokens and NATS passwords, in files that only their owner can read."""

import enum
import hashlib
import json
import re
import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path

from knotary.errors import BadRequestError, BadSetupError, BadTokenError, NotFoundError, WrongRoleError, quoted, suggest
from knotary.settings import SERVICES, given_keys
from knotary.storage import durable

ADMIN = "admin"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")


class Role(enum.StrEnum):
    READER = "reader"
    WRITER = "writer"
    BUILDER = "builder"
    STEWARD = "steward"
    ADMIN = "admin"
    # Held by Knotary's own services, so that not even an admin can append a commit by hand.
    SERVICE = "service"

    def allows(self, needed: "Role") -> bool:
        if needed is Role.SERVICE:
            return self is Role.SERVICE
        return needed in (self, Role.READER) or self in (Role.ADMIN, Role.SERVICE)


# The gateway and a graph server face the network, so their own tokens may only read. The console sends its user's.
OWN_TOKENS = (
    {ADMIN: Role.ADMIN}
    | dict.fromkeys(SERVICES, Role.SERVICE)
    | dict.fromkeys(("gateway", "graph-server"), Role.READER)
)


def identity_of(service: str) -> str:
    """Whose token and NATS user a process has."""
    return {"builder": "graph", "server": "graph-server", "extraction-worker": "extraction"}.get(service, service)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    created: str = ""
    # The view that it is held to; empty if it reads everything.
    view: str = ""

    @property
    def is_internal(self) -> bool:
        """Whether it is one of Knotary's services, calling for ends of its own."""
        return self.role is Role.SERVICE or self.name == "graph-server"

    def seeing(self, view: str) -> "Caller":
        """The same caller, with no more rights than a reader of a view has."""
        if self.view not in ("", view):
            raise WrongRoleError(f"This token reads only the view {self.view}.")
        return replace(self, role=Role.READER, view=view)


def _read_grant(path: Path) -> Caller:
    """Reads whose a token is. It is read on every call, so that a revocation needs no message to any service."""
    with path.open("rb", buffering=0) as file:
        grant = json.loads(file.read(4096))
    view = grant.get("view", "")
    return Caller(grant["name"], Role.READER if view else Role(grant["role"]), grant.get("created", ""), view)


class Keys:
    """Makes, finds and revokes a workspace's tokens and passwords.

    A token is known by its grant, a file named by its hash. Only those that Knotary itself sends are kept too.
    """

    def __init__(self, folder: Path, grants: Path | None = None) -> None:
        self._folder = folder
        self._grants = grants or (folder.parent if folder == given_keys() else folder) / "grants"

    def make_missing(self) -> None:
        for name, role in OWN_TOKENS.items():
            self.make_token(name, role)
        for service in SERVICES:
            self.make_secret(f"{service}.nats")

    def make_token(self, name: str, role: Role) -> str:
        token = self.make_secret(f"{name}.token")
        self._grant(token, name, role)
        return token

    def issue(self, name: str, role: Role, view: str = "") -> str:
        """A new token, of which only the hash is kept."""
        if not _NAME.fullmatch(name):
            raise BadRequestError(f"{quoted(name)} is no name for a token. Use up to 64 letters, digits and . _ @ -")
        if name in OWN_TOKENS or name in (caller.name for caller in self.issued()):
            raise BadRequestError(f"There is already a token called {name}. Revoke it, or choose another name.")
        if view and role is not Role.READER:
            raise BadRequestError(f"A view's token only reads, so it cannot have the role {role}.")
        token = f"knotary_{secrets.token_hex(32)}"
        self._grant(token, name, role, view)
        return token

    def issued(self) -> list[Caller]:
        """The holders of tokens, apart from Knotary's own services."""
        return sorted(self._issued().values(), key=lambda caller: caller.name)

    def revoke(self, name: str) -> None:
        issued = self._issued()
        if not (grants := [path for path, caller in issued.items() if caller.name == name]):
            raise NotFoundError(f"There is no token {quoted(name)}.{suggest(name, (c.name for c in issued.values()))}")
        # The kept token goes first, or another command would grant it again.
        (self._folder / f"{name}.token").unlink(missing_ok=True)
        for path in grants:
            path.unlink()
        if name == ADMIN:
            self.make_token(ADMIN, Role.ADMIN)

    def token(self, name: str) -> str:
        return self._secret(f"{identity_of(name)}.token")

    def nats_password(self, service: str) -> str:
        return self._secret(f"{service}.nats")

    def caller(self, token: str) -> Caller:
        try:
            return _read_grant(self._grant_path(token))
        except FileNotFoundError:
            raise BadTokenError("This call needs a token of this workspace: `authorization: Bearer TOKEN`.") from None

    def bearer(self, authorization: str) -> Caller:
        """Whose token an `authorization` header holds."""
        scheme, _, token = authorization.partition(" ")
        return self.caller(token.strip() if scheme.lower() == "bearer" else "")

    def _issued(self) -> dict[Path, Caller]:
        callers = {path: _read_grant(path) for path in self._grants.glob("[!.]*")}
        return {
            path: caller for path, caller in callers.items() if caller.name == ADMIN or caller.name not in OWN_TOKENS
        }

    def _grant(self, token: str, name: str, role: Role, view: str = "") -> None:
        if not (path := self._grant_path(token)).exists():
            created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            # A release without views does not know that role, so it refuses the token and shows it nothing.
            rights = {"role": "view-reader", "view": view} if view else {"role": role}
            durable.write(path, json.dumps({"name": name, **rights, "created": created}).encode())

    def _grant_path(self, token: str) -> Path:
        return self._grants / hashlib.sha256(token.encode(errors="replace")).hexdigest()

    def make_secret(self, name: str) -> str:
        if not (self._folder / name).exists():
            durable.write(self._folder / name, secrets.token_hex(32).encode())
        return self._secret(name)

    def _secret(self, name: str) -> str:
        try:
            return (self._folder / name).read_text().strip()
        except FileNotFoundError:
            raise BadSetupError(
                f"{self._folder / name} is missing. `knotary up` makes it, or `knotary secrets`."
            ) from None
