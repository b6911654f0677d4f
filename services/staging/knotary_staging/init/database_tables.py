"""Finds the tables of a database, with the keys that it declares."""

import re
from contextlib import closing
from dataclasses import replace

from knotary.errors import BadInputError, BadRequestError
from knotary.formats.layout import Wanted
from knotary.model.entities import Import
from knotary.model.sources import Source
from knotary.model.urls import checked_url, holds_password
from knotary.settings import Settings
from knotary.tables.workbench import Workbench
from knotary_staging.init.inputs import file_at
from knotary_staging.init.table import Table
from knotary_staging.readers.tables import read_tables
from knotary_staging.sources.databases.address import Address
from knotary_staging.sources.databases.database import DatabaseError
from knotary_staging.sources.databases.dump import dump

_PASSWORD_VARIABLE = "KNOTARY_SOURCE_PASSWORD"


def database_tables(bench: Workbench, settings: Settings, url: str, left_out: list[str]) -> list[Table]:
    written, address, tables = _without_password(url), Address(""), []
    try:
        address = Address.of(url)
        with closing(address.open(settings, bench.folder, bench.check_cancelled)) as database:
            for declared in database.tables():
                options = {"url": written, "table": declared.table}
                source = Source.model_construct(url=written, table=declared.table)
                path = dump(bench, database, source, bench.folder / "rows")
                file = replace(file_at(str(path)), path=declared.table, from_database=True)
                try:
                    [cells] = read_tables(bench, [file], source, Import.model_construct(), Wanted())
                except BadInputError as error:
                    left_out.append(str(error))
                    continue
                title = declared.table.rpartition(".")[2]
                tables.append(Table(title, options, cells, bench.count(cells.table), declared))
    except DatabaseError as error:
        raise BadInputError(f"{written} cannot be read: {address.scrubbed(str(error))}") from None
    if tables and written != url:
        tables[0].source_doubts.append(f"the password is not written here. Set {_PASSWORD_VARIABLE} before you build.")
    return tables


def _without_password(url: str) -> str:
    if holds_password("".join(url.split())):
        variable = f"${{{_PASSWORD_VARIABLE}}}"
        url = re.sub(r"(?<=[?&]password=)[^&]*", variable, url)
        url = re.sub(r"^(\w+://[^/:]*:).*@", rf"\g<1>{variable}@", url)
    try:
        return checked_url(url)
    except ValueError as error:
        raise BadRequestError(f"That is not a database that Knotary reads: {error}") from None
