"""Addresses, and when they need TLS: tokens travel in the clear only on loopback."""

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path

from knotary.errors import BadSetupError

_ADDRESS = re.compile(r"(tls://)?([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, written: str) -> "Address":
        """`HOST:PORT`. On loopback, `tls://` before it asks for TLS."""
        parts = _ADDRESS.fullmatch(written)
        if not parts or int(parts[3]) >= 2**16:
            raise BadSetupError(f"{written!r} is not an address. Write it as HOST:PORT.")
        return cls(parts[2], int(parts[3]), bool(parts[1]) or not is_loopback(parts[2]))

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


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def server_identity(address: Address) -> tuple[Path, Path]:
    """The files of the certificate chain and its private key."""
    chain, key = os.environ.get("KNOTARY_TLS_CERT"), os.environ.get("KNOTARY_TLS_KEY")
    if not (chain and key):
        why = "asks for" if is_loopback(address.host) else "is not a loopback address, so it needs"
        raise BadSetupError(f"{address} {why} TLS. Set KNOTARY_TLS_CERT and KNOTARY_TLS_KEY.")
    import ssl  # Slow to import, and every command imports this module.

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
    except OSError as error:
        raise BadSetupError(f"{chain} and {key} are not a PEM certificate and its key: {error.strerror}.") from None
    return Path(chain), Path(key)


def trusted_roots() -> bytes | None:
    """None stands for the public authorities."""
    path = os.environ.get("KNOTARY_TLS_CA")
    return Path(path).read_bytes() if path else None
