"""A database's URL with its variables filled in. It is never shown, stored or logged."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from knotary.model.urls import passwords_in
from knotary.settings import Settings
from knotary_staging.sources.databases.database import Database, DatabaseError
from knotary_staging.sources.databases.duckdb_file import DuckDbFile
from knotary_staging.sources.databases.mysql import MySql
from knotary_staging.sources.databases.other_dialects import OtherDialect
from knotary_staging.sources.databases.postgresql import PostgreSql
from knotary_staging.sources.databases.sqlite import Sqlite
from knotary_staging.sources.variables import filled_url


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)

    @classmethod
    def of(cls, written: str) -> "Address":
        return cls(filled_url(written))

    def open(self, settings: Settings, folder: Path, check_cancelled: Callable[[], None]) -> Database:
        """Opens it with Knotary's own reader if there is one, whatever driver the URL names after a +."""
        scheme, separator, rest = self.url.partition("://")
        if not (separator and re.fullmatch(r"[\w+]+", scheme)):
            raise DatabaseError("its URL is not such as sqlite:///file.db or postgresql://user@host/database.")
        match dialect := scheme.lower().partition("+")[0]:
            case "sqlite":
                return Sqlite(_database_file(settings, dialect, rest), check_cancelled)
            case "duckdb":
                return DuckDbFile(_database_file(settings, dialect, rest), folder, check_cancelled)
            case "postgresql" | "postgres":
                return PostgreSql(f"postgresql://{rest}", settings.project, folder, check_cancelled)
            case "mysql" | "mariadb":
                return MySql(f"mysql://{rest}", settings.project, check_cancelled)
        return OtherDialect(self.url, check_cancelled)

    def scrubbed(self, message: str) -> str:
        for secret in sorted(
            filter(None, map(unquote, passwords_in(self.url.replace(" ", "%20")))), key=len, reverse=True
        ):
            message = message.replace(secret, "***")
        return message


def _database_file(settings: Settings, dialect: str, rest: str) -> Path:
    if not rest.startswith("/"):
        raise DatabaseError(f"write three slashes before a path from the project folder, as in {dialect}:///file.db.")
    path = Path(os.path.realpath(settings.project / rest[1:]))
    if path.is_relative_to(os.path.realpath(settings.data)) or not any(map(path.is_relative_to, settings.roots)):
        raise DatabaseError(
            f"{rest[1:]} is outside the project's files. The operator can allow a folder in KNOTARY_ROOTS."
        )
    if not path.is_file():
        raise DatabaseError(f"there is no file {rest[1:]}.")
    return path
