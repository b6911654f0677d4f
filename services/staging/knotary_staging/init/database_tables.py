"""Finds the tables of a database or a plug-in, with the keys that it declares."""

import re
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from knotary.errors import BadInputError, BadRequestError
from knotary.formats.layout import Wanted
from knotary.model.entities import Import
from knotary.model.sources import Source
from knotary.model.urls import check_plugin_option, checked_url, holds_password
from knotary.settings import Settings
from knotary.tables.workbench import Workbench
from knotary_staging.init.inputs import file_at
from knotary_staging.init.table import Table
from knotary_staging.readers.tables import read_tables
from knotary_staging.sources.databases.database import DatabaseError
from knotary_staging.sources.databases.dump import address_of, dump

_PASSWORD_VARIABLE = "KNOTARY_SOURCE_PASSWORD"


def database_tables(bench: Workbench, settings: Settings, url: str, left_out: list[str]) -> list[Table]:
    is_plugin = url.startswith("plugin:")
    written, tables = url if is_plugin else _without_password(url), []
    common: dict[str, Any] = _plugin_options(url) if is_plugin else {"url": written}
    address = address_of(Source.model_construct(**common) if is_plugin else Source.model_construct(url=url))
    try:
        with closing(address.open(settings, bench.folder, bench.check_cancelled)) as database:
            for declared in database.tables():
                options: dict[str, Any] = common | ({} if is_plugin else {"table": declared.table})
                source = Source.model_construct(**options)
                path = dump(bench, database, source, bench.folder / "rows")
                file = replace(file_at(str(path)), path=declared.table, from_database=True)
                try:
                    [cells] = read_tables(bench, [file], source, Import.model_construct(), Wanted())
                except BadInputError as error:
                    left_out.append(str(error))
                    continue
                title = declared.table.rpartition(".")[2]
                tables.append(Table(title, options, cells, bench.count(cells.table), None if is_plugin else declared))
    except DatabaseError as error:
        raise BadInputError(f"{written} cannot be read: {address.scrubbed(str(error))}") from None
    if tables and written != url:
        tables[0].source_doubts.append(f"the password is not written here. Set {_PASSWORD_VARIABLE} before you build.")
    return tables


def _plugin_options(given: str) -> dict[str, Any]:
    """The source for an input such as plugin:tickets?queue=OPS."""
    plugin, _, query = given.removeprefix("plugin:").partition("?")
    options = dict(parse_qsl(query))
    try:
        for name, text in options.items():
            check_plugin_option(name, text)
    except ValueError as error:
        raise BadRequestError(f"The plug-in {plugin} cannot be given that: {error}") from None
    return {"plugin": plugin} | ({"options": options} if options else {})


def _without_password(url: str) -> str:
    if holds_password("".join(url.split())):
        variable = f"${{{_PASSWORD_VARIABLE}}}"
        url = re.sub(r"(?<=[?&]password=)[^&]*", variable, url)
        url = re.sub(r"^([\w+]+://[^/:]*:).*@", rf"\g<1>{variable}@", url)
    try:
        return checked_url(url)
    except ValueError as error:
        raise BadRequestError(f"That is not a database that Knotary reads: {error}") from None
