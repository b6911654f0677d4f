"""Rows from a function that an installed package offers in `knotary.sources`. It is read as a database of one table."""

import itertools
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pyarrow as pa

from knotary.errors import KnotaryError, suggest
from knotary.formats.layout import MAX_COLUMNS
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.sources import Source
from knotary.model.urls import VARIABLE
from knotary.settings import Settings
from knotary.types import type_holding_arrow
from knotary.values.frames import arrow_stream
from knotary_staging.sources.databases.database import Columns, DatabaseError, Declared, Sink
from knotary_staging.sources.databases.spelling import ROWS_PER_BATCH, common_type, spelt
from knotary_staging.sources.variables import filled

GROUP = "knotary.sources"


@dataclass(frozen=True)
class PluginCall:
    """What stands for a plug-in's source where a database has its `Address`."""

    name: str
    options: tuple[tuple[str, str], ...] = field(repr=False)

    def open(self, settings: Settings, folder: Path, check_cancelled: Callable[[], None]) -> "Plugin":
        return Plugin(self.name, {name: filled(text) for name, text in self.options}, folder, check_cancelled)

    def scrubbed(self, message: str) -> str:
        for secret in (filled(found[0]) for _, text in self.options for found in VARIABLE.finditer(text)):
            message = message.replace(secret, "***") if secret else message
        return message


class Plugin:
    def __init__(self, name: str, options: dict[str, str], folder: Path, check_cancelled: Callable[[], None]) -> None:
        installed = entry_points(group=GROUP)
        if name not in installed.names:
            nearest = suggest(name, sorted(installed.names))
            raise DatabaseError(f"no installed package offers the plug-in {name!r} in {GROUP}.{nearest}")
        self._entry, self._options = installed[name], options
        self._folder, self._check_cancelled = folder, check_cancelled

    def close(self) -> None:
        """There is nothing to close."""

    def tables(self) -> list[Declared]:
        return [Declared(self._entry.name, [], [])]

    def read(self, source: Source, sink: Sink) -> Columns:
        try:
            rows = self._entry.load()(**self._options)
            if hasattr(rows, "__arrow_c_stream__"):
                return self._from_arrow(arrow_stream(rows), sink)
            return self._from_mappings(rows, sink)
        except (KnotaryError, DatabaseError):
            raise
        except (Exception, SystemExit) as error:
            raise DatabaseError(f"the plug-in {self._entry.name} failed: {type(error).__name__}: {error}") from None

    def _from_arrow(self, stream: pa.RecordBatchReader, sink: Sink) -> Columns:
        for batch in stream:
            for start in range(0, len(batch), ROWS_PER_BATCH):
                self._check_cancelled()
                sink([spelt(column.to_pylist(), set()) for column in batch.slice(start, ROWS_PER_BATCH).columns])
        kinds = (kind.value_type if pa.types.is_dictionary(kind) else kind for kind in stream.schema.types)
        return Columns(
            stream.schema.names, ["" if pa.types.is_null(one) else str(type_holding_arrow(one)) for one in kinds]
        )

    def _from_mappings(self, rows: Iterable[Mapping[str, Any]], sink: Sink) -> Columns:
        """Any row may bring a new field, so the rows wait in a file until all the columns are known."""
        held, batches, copies = dict[str, set[str]](), 0, _copies(rows)
        with tempfile.TemporaryFile(dir=self._folder) as waiting:
            while some := list(itertools.islice(copies, ROWS_PER_BATCH)):
                self._check_cancelled()
                names = dict.fromkeys(itertools.chain.from_iterable(some))
                if len(held.keys() | names) > MAX_COLUMNS or waiting.tell() > MAX_CONTENT_BYTES:
                    raise DatabaseError(
                        f"it has more than {MAX_CONTENT_BYTES // 2**30} GiB, or {MAX_COLUMNS:,} columns."
                    )
                columns = {name: spelt([row.get(name) for row in some], held.setdefault(name, set())) for name in names}
                pickle.dump((len(some), columns), waiting)
                batches += 1
            if not held:
                raise DatabaseError("the plug-in gave no rows. For an empty table, it must return one of Arrow.")
            waiting.seek(0)
            for count, columns in (pickle.load(waiting) for _ in range(batches)):
                sink([columns.get(name, pa.nulls(count, pa.string())) for name in held])
        return Columns(list(held), list(map(common_type, held.values())))


def _copies(rows: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """A copy of each row, since a generator may fill one dict again and again."""
    for row in rows:
        if not isinstance(row, Mapping):
            raise DatabaseError(f"a plug-in must give dicts or an Arrow table, and this gave a {type(row).__name__}.")
        yield {str(name): value for name, value in row.items()}
