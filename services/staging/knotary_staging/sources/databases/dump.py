"""Writes the rows of databases and plug-ins to files, sorted and in the typed encoding."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from knotary.errors import BadInputError
from knotary.formats.layout import MAX_COLUMNS, ROW_TOO_LONG
from knotary.formats.table_header import MAX_ROW_BYTES
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.sources import Source
from knotary.settings import Settings
from knotary.tables.workbench import Workbench
from knotary_staging.readers.stored_rows import encode_head, encode_rows
from knotary_staging.sources.databases.address import Address
from knotary_staging.sources.databases.database import Database, DatabaseError
from knotary_staging.sources.databases.plugins import PluginCall

_LINES_PER_WRITE = 10_000


def dump_sources(
    bench: Workbench, settings: Settings, sources: Mapping[str, Source], report: Callable[[str, int, int], None]
) -> dict[str, Path]:
    """Writes each source's rows to a file.

    Those that share a URL are read in one transaction, so that they agree with each other.
    """
    by_address: dict[Address | PluginCall, list[str]] = {}
    paths: dict[str, Path] = {}
    name = ""
    address: Address | PluginCall = Address("")
    try:
        for name, source in sources.items():
            by_address.setdefault(address_of(source), []).append(name)
        for address, names in by_address.items():
            name = names[0]
            with closing(address.open(settings, bench.folder, bench.check_cancelled)) as database:
                for name in names:
                    report(name, len(paths), len(sources))
                    paths[name] = dump(bench, database, sources[name], bench.folder / f"{len(paths)}.rows")
    except DatabaseError as error:
        raise BadInputError(f"The source {name} cannot be read: {address.scrubbed(str(error))}") from None
    return paths


def address_of(source: Source) -> Address | PluginCall:
    return PluginCall(source.plugin, tuple(source.options.items())) if source.plugin else Address.of(source.url or "")


def dump(bench: Workbench, database: Database, source: Source, path: Path) -> Path:
    table, size = bench.temporary("select '' as line where false"), 0

    def take(columns: Sequence[pa.Array]) -> None:
        nonlocal size
        lines = pc.binary_join_element_wise(encode_rows(columns), "", "\n")
        size += lines.nbytes
        if len(lines) and pc.max(pc.binary_length(lines)).as_py() > MAX_ROW_BYTES:
            raise DatabaseError(f"{ROW_TOO_LONG} Leave the column out with a `query`.")
        if size > MAX_CONTENT_BYTES or len(columns) > MAX_COLUMNS:
            raise DatabaseError(f"it has more than {MAX_CONTENT_BYTES // 2**30} GiB, or {MAX_COLUMNS:,} columns.")
        bench.append(table, pa.table({"line": lines}))

    head = encode_head(*database.read(source, take))
    with path.open("wb") as out:
        out.write(head)
        ordered = bench.run(f"from {table} order by line")
        while lines := ordered.fetchmany(_LINES_PER_WRITE):
            bench.check_cancelled()
            out.write("".join(line for (line,) in lines).encode())
    bench.drop(table)
    return path
