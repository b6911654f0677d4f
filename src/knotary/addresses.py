"""Addresses, and when they need TLS: tokens travel in the clear only on loopback."""

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from knotary.errors import BadSetupError
from knotary.settings import FRONTS, given_keys

_ADDRESS = re.compile(r"(tls://)?([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_GIVEN_FILES = {"CERT": "tls.pem", "KEY": "tls.key", "CA": "ca.pem"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, written: str) -> "Address":
        """Reads `HOST:PORT`. On loopback, `tls://` before it asks for TLS."""
        parts = _ADDRESS.fullmatch(written)
        if not parts or int(parts[3]) >= 2**16:
            raise BadSetupError(f"{written!r} is not an address. Write it as HOST:PORT.")
        return cls(parts[2], int(parts[3]), bool(parts[1]) or not is_loopback(parts[2]))

    @classmethod
    def parse_all(cls, written: str) -> list["Address"]:
        """Reads addresses that are separated by commas. If one needs TLS, all get it."""
        parsed = [cls.parse(one.strip()) for one in written.split(",")]
        return [cls(one.host, one.port, any(other.tls for other in parsed)) for one in parsed]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self}"

    def listening(self) -> "Address":
        """Where a service with this address listens. Raises unless it has what TLS needs."""
        if not self.tls:
            return self
        server_identity(self)
        if self.host in ("0.0.0.0", "[::]"):
            raise BadSetupError(
                f"Callers cannot dial {self}. Give the name on the certificate as the address, and set"
                f" KNOTARY_LISTEN_HOST={self.host}."
            )
        return Address(os.environ.get("KNOTARY_LISTEN_HOST") or self.host, self.port, tls=True)


class Dialling(NamedTuple):
    """How gRPC reaches whichever of a service's addresses answers. A standby does not listen."""

    target: str
    tls: bool
    options: list[tuple[str, str | int]]

    @classmethod
    def of(cls, written: str) -> "Dialling":
        first, *others = addresses = Address.parse_all(written)
        if not others:  # Without a scheme, a host called `unix` would be taken for one.
            return cls(f"dns:///{first}", first.tls, [("grpc.dns_min_time_between_resolutions_ms", 1000)])
        try:
            [version] = {ipaddress.ip_address(one.host.strip("[]")).version for one in addresses}
        except ValueError:
            raise BadSetupError(
                f"{written!r}: a list must be of IP addresses of one version. Or give one name that has them all."
            ) from None
        target = f"ipv{version}:{','.join(map(str, addresses))}"
        return cls(target, first.tls, [("grpc.default_authority", str(first))])


def listens_only_there(server: str, named: str) -> bool:
    """Whether an address that a server names is its own loopback. A token sent to ours would reach anyone."""
    theirs, its = (Address.parse_all(one)[0].host for one in (server, named))
    return is_loopback(its) and not is_loopback(theirs)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def server_identity(address: Address) -> tuple[Path, Path]:
    """The files of the certificate chain and its private key."""
    chain, key = tls_file("CERT"), tls_file("KEY")
    if not (chain and key):
        why = "asks for" if is_loopback(address.host) else "is not a loopback address, so it needs"
        raise BadSetupError(f"{address} {why} TLS. Set KNOTARY_TLS_CERT and KNOTARY_TLS_KEY.")
    import ssl  # Slow to import, and every command imports this module.

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
    except OSError as error:
        raise BadSetupError(f"{chain} and {key} are not a PEM certificate and its key: {error.strerror}.") from None
    return chain, key


def trusted_roots() -> bytes | None:
    """The certificates that a caller trusts. None stands for the public authorities."""
    path = tls_file("CA")
    return path.read_bytes() if path else None


def tls_file(part: str) -> Path | None:
    if chosen := os.environ.get(f"KNOTARY_TLS_{part}"):
        return Path(chosen)
    keys = given_keys()
    return keys / _GIVEN_FILES[part] if keys else None


def shown_address(name: str, address: str) -> str:
    """An address as people are shown it: a URL, if the service speaks HTTP."""
    return Address.parse(address).url if name in FRONTS.values() else address
