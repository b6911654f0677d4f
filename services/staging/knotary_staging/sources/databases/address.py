"""A database's URL with its variables filled in. It is never shown, stored or logged."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from knotary.model.urls import SCHEMES, VARIABLE
from knotary.settings import Settings
from knotary_staging.sources.databases.database import Database, DatabaseError
from knotary_staging.sources.databases.postgresql import PostgreSql
from knotary_staging.sources.databases.sqlite import Sqlite


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)

    @classmethod
    def of(cls, written: str) -> "Address":
        def fill(variable: re.Match[str]) -> str:
            if (text := os.environ.get(variable[1])) is None:
                raise DatabaseError(f"{variable[1]} is not set. Set it where Knotary's services are started.")
            # A password may hold any character.
            before, after = written[: variable.start()], written[variable.end() :]
            return quote(text, safe="") if "://" in before and ("@" in after or "?" in before) else text

        return cls(VARIABLE.sub(fill, written).strip())

    def open(self, settings: Settings, folder: Path, check_cancelled: Callable[[], None]) -> Database:
        scheme, _, rest = self.url.partition("://")
        match SCHEMES.get(scheme.lower()):
            case "sqlite":
                return Sqlite(_sqlite_file(settings, rest), check_cancelled)
            case "postgresql":
                return PostgreSql(self.url, folder, check_cancelled)
        raise DatabaseError("its URL is neither sqlite:///file.db nor postgresql://user@host/database.")

    def scrubbed(self, message: str) -> str:
        secrets = []
        with suppress(ValueError):
            parts = urlsplit(self.url)
            secrets = [unquote(parts.password or ""), dict(parse_qsl(parts.query)).get("password", "")]
        for secret in filter(None, secrets):
            message = message.replace(secret, "***")
        return message


def _sqlite_file(settings: Settings, rest: str) -> Path:
    if not rest.startswith("/"):
        raise DatabaseError("write three slashes before a path from the project folder, as in sqlite:///file.db.")
    path = Path(os.path.realpath(settings.project / rest[1:]))
    if path.is_relative_to(os.path.realpath(settings.data)) or not any(map(path.is_relative_to, settings.roots)):
        raise DatabaseError(
            f"{rest[1:]} is outside the project's files. The operator can allow a folder in KNOTARY_ROOTS."
        )
    if not path.is_file():
        raise DatabaseError(f"there is no file {rest[1:]}.")
    return path
