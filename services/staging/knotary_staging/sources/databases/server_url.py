"""The parts of the URL of a PostgreSQL or MySQL server, and how its connection is secured."""

import getpass
import ssl
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from knotary.errors import listed
from knotary_staging.sources.databases.database import DatabaseError

CONNECT_SECONDS = 15
SILENCE_SECONDS = 3600
_SSL_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_OPTIONS = ("sslmode", "sslrootcert", "sslcert", "sslkey", "host", "port", "user", "password")
# MySQL's words for the same things.
_OTHER_NAMES = {"sslca": "sslrootcert", "unixsocket": "host", "socket": "host"}
_OTHER_MODES = {"disabled": "disable", "preferred": "prefer", "required": "require", "verify-identity": "verify-full"}


@dataclass(frozen=True)
class ServerUrl:
    # A name or an address; or a path, for a Unix socket; or nothing, for the usual socket.
    host: str
    port: int | None
    user: str
    password: str = field(repr=False)
    database: str | None
    options: dict[str, str]

    @classmethod
    def of(cls, url: str, own_options: Collection[str]) -> "ServerUrl":
        malformed = DatabaseError(
            f"its URL is not {url.partition(':')[0]}://user:password@host/database. Write @ / ? # in a password as %XX."
        )
        try:
            parts = urlsplit(url)
            given = {_option_name(name, own_options): text for name, text in parse_qsl(parts.query)}
            port = int(given.pop("port", parts.port or 0)) or None
        except ValueError:
            raise malformed from None
        # An unescaped character in a password moves part of it to where an error would show it.
        if "@" in parts.path + parts.query + parts.fragment:
            raise malformed
        if given.keys() - {*_OPTIONS, *own_options}:
            raise DatabaseError(f"its URL takes only the options {', '.join([*_OPTIONS, *own_options])}.")
        return cls(
            given.pop("host", unquote(parts.hostname or "")),
            port,
            given.pop("user", unquote(parts.username or "")) or getpass.getuser(),
            given.pop("password", unquote(parts.password or "")),
            unquote(parts.path.lstrip("/")) or None,
            given,
        )

    @property
    def is_socket(self) -> bool:
        return self.host[:1] in ("", "/")

    def tls(self, project: Path) -> ssl.SSLContext | bool | None:
        """The TLS that the connection must have; False for none, or None for whatever the server offers."""
        authority, certificate, key = (self.options.get(name) for name in ("sslrootcert", "sslcert", "sslkey"))
        usual = "verify-full" if authority == "system" else "require" if authority or certificate else "prefer"
        mode = self.options.get("sslmode", usual).lower().replace("_", "-")
        if (mode := _OTHER_MODES.get(mode, mode)) not in _SSL_MODES:
            raise DatabaseError(f"sslmode is one of {listed(_SSL_MODES)}.")
        if mode == "disable" or self.is_socket:
            return False
        if mode == "prefer" and not (authority or certificate):
            return None
        if mode == "verify-ca" and authority in (None, "system"):
            raise DatabaseError(
                "verify-ca needs a file in sslrootcert: anyone can get a public authority's certificate."
            )
        try:
            context = ssl.create_default_context(
                cafile=project / authority if authority and authority != "system" else None
            )
            if certificate:
                context.load_cert_chain(project / certificate, project / key if key else None, password="")
        except OSError as error:
            raise DatabaseError(f"sslrootcert, sslcert or sslkey cannot be read: {error.strerror}.") from None
        context.check_hostname = mode == "verify-full"
        if not (authority or mode == "verify-full"):
            context.verify_mode = ssl.CERT_NONE
        # From Python 3.13 on, this flag refuses the home-made authorities that the databases' own clients accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def _option_name(written: str, own_options: Collection[str]) -> str:
    plain = written.lower().replace("_", "").replace("-", "")
    return written if written in own_options else _OTHER_NAMES.get(plain, plain)
