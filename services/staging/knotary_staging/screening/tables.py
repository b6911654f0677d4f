"""Screens a file that entities read as a table."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from knotary.errors import listed
from knotary.formats.dropped import dropped_path
from knotary.formats.file import File, UnreadableFileError
from knotary.model.formats import TABLE_EXTENSIONS, extension_of
from knotary.screening.calls import pieces_of
from knotary.screening.packing import pack
from knotary.screening.screened import Screened
from knotary.tables.workbench import Workbench
from knotary_staging.readers.workbook import Workbook
from knotary_staging.screening.cut import Cut
from knotary_staging.screening.finding import ReadTable
from knotary_staging.screening.readings import Reading
from knotary_staging.screening.rewriting.csv_rows import rewrite_csv
from knotary_staging.screening.rewriting.json_rows import rewrite_json, rewrite_json_lines
from knotary_staging.screening.rewriting.parquet_rows import rewrite_parquet
from knotary_staging.screening.rewriting.stored_rows import rewrite_stored_rows
from knotary_staging.screening.rewriting.workbooks import rewrite_workbook

# As Python quotes a text: in double quotes only if it has an apostrophe.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"[^"']*'[^"]*")""")
_REWRITERS = {"csv": rewrite_csv, "json": rewrite_json, "parquet": rewrite_parquet, "rows": rewrite_stored_rows}


@dataclass(frozen=True)
class Arrival:
    """Says that a file is not in the ledger yet. Then `drop` applies, and what is in doubt is refused."""

    # By entity and import: the properties that it has read from earlier files.
    had: Mapping[tuple[str, str], Collection[str]] = field(default_factory=dict)


@dataclass
class TableScreen:
    bench: Workbench
    readings: Sequence[Reading]
    arrival: Arrival | None
    result: Screened

    def apply(self, file: File) -> bool:
        """Writes what is left of a file to the result's path. Returns False, with nothing written, if that is all."""
        if not any(map(self._screens, self.readings)):
            return False
        with tempfile.TemporaryDirectory(dir=self.bench.folder) as scratch:
            folder = Path(scratch)
            plain, name = (file, file.path) if file.from_database else file.unpacked(folder)
            path = file.path if name == file.path else f"{file.path}/{name}"
            plain = replace(file, path=path, pieces=partial(pieces_of, plain.saved(folder / "plain")))
            try:
                cuts = self._cuts(plain)
            except UnreadableFileError as error:
                raise self._without_values(error) from None
            if not (left := self._rewritten(plain, cuts, folder)):
                return False
            if name != file.path:
                pack(left, file.path, name, self.result.path)
            else:
                left.replace(self.result.path)
        return True

    def _screens(self, reading: Reading) -> bool:
        return bool(reading.targets or (self.arrival and reading.source.drop))

    def _without_values(self, error: UnreadableFileError) -> UnreadableFileError:
        """A reader's error without what it quotes of the file, since jobs and logs keep their errors."""
        names = {repr(name) for one in self.readings for known_as in one.wanted.required for name in known_as}
        message = _QUOTED.sub(lambda it: it[0] if it[0] in names or len(it[0]) < 4 else "(not shown)", str(error))
        return UnreadableFileError(message, error.record)

    def _cuts(self, file: File) -> list[Cut]:
        """A cut for each table in the file that is read. Those of its own source come first."""
        tables: dict[object, list[ReadTable]] = {}
        for table in self._tables(file):
            layout, source = table.layout, table.reading.source
            place = layout.sheet or (layout.format, layout.delimiter, source.at, source.keyed_by)
            tables.setdefault(place, []).append(table)
        read = list(tables.values())
        if self.arrival and read[0][0].layout.sheet:
            # Of an arriving workbook, only the sheets that its own source reads are kept.
            read = [alike for alike in read if any(one.reading.source_name == file.source for one in alike)]
        return [self._cut(file, alike) for alike in read]

    def _tables(self, file: File) -> Iterator[ReadTable]:
        sheets = set()
        for reading in self.readings:
            is_own, screens = reading.source_name == file.source, self._screens(reading)
            try:
                table = ReadTable(self.bench, file, reading)
            except UnreadableFileError:
                # An earlier version of a file need not have the table of another source.
                if (is_own or screens) if self.arrival else (is_own and screens):
                    raise
            else:
                sheets.add(table.layout.sheet)
                yield table
        if any(sheets) and not self.arrival:
            # A sheet that no source reads may be last month's, or a copy.
            book = Workbook(self.bench.folder / "file", file, self.readings[0].source)
            for sheet in (name for name in book.names if name not in sheets):
                for reading in filter(self._screens, self.readings):
                    with suppress(UnreadableFileError):
                        yield ReadTable(self.bench, file, reading.on_sheet(sheet))

    def _cut(self, file: File, tables: Sequence[ReadTable]) -> Cut:
        outermost = min(tables, key=lambda one: bool(one.reading.rules.each))
        cut = Cut(file, outermost.reading.source, outermost.layout, outermost.reading.wanted, self.result)
        cut.first_line = outermost.first_line
        cut.arrays = {one.reading.rules.each for one in tables}
        cut.keys = {column for one in tables if not one.reading.rules.each for column in one.key_columns}
        for table in tables if self.arrival else ():
            self._refuse_if_in_doubt(file, table)
            drop = table.reading.source.drop
            cut.dropped = list(dict.fromkeys([*cut.dropped, *(self._path_of(name, tables) for name in drop)]))
            self.result.screening.dropped[:] = dict.fromkeys([*self.result.screening.dropped, *drop])
        for table in tables:
            table.add_to(cut, tables)
        cut.totals = next(filter(None, (one.totals_line() for one in tables)), None) if cut else None
        return cut

    @staticmethod
    def _path_of(name: str, tables: Sequence[ReadTable]) -> str:
        paths = (dropped_path(name, one.layout.names, one.reading.rules.each) for one in tables)
        return next((path for path in paths if path != name), name)

    def _refuse_if_in_doubt(self, file: File, table: ReadTable) -> None:
        """Raises what the build would raise, but before the file is in the ledger."""
        assert self.arrival
        reading, rules = table.reading, table.reading.rules
        if table.bad and rules.max_rejects == "0" and not rules.where and reading.entity_name:
            raise file.bad_row(table.bad[0].line, table.bad[0].reason)
        if lost := table.lost_columns(self.arrival.had.get((reading.entity_name, rules.label), ())):
            raise file.error(
                table.layout.header_line,
                f"it lacks the column {listed(lost)}, which is screened for what was forgotten, so it was kept out of"
                f" the ledger. If that was renamed, list its names in the `rename` of the import {rules.label}.",
            )

    def _rewritten(self, file: File, cuts: Sequence[Cut], folder: Path) -> Path | None:
        scratch, left = folder / "scratch", None
        if cuts and cuts[0].layout.sheet:
            if not (any(cuts) or self.arrival):
                return None
            book, left = Workbook(scratch, file, cuts[0].source), folder / "workbook"
            by_sheet = {cut.layout.sheet: cut for cut in cuts}
            rewrite_workbook(book, [one for one in book.names if one in by_sheet or not self.arrival], by_sheet, left)
            return left
        for number, cut in enumerate(filter(None, cuts)):
            rewrite = rewrite_json_lines if _is_json_lines(file, cut) else _REWRITERS[cut.layout.format]
            rewrite(file, cut, scratch, left := folder / str(number))
            file = replace(file, pieces=partial(pieces_of, left))
        return left


def _is_json_lines(file: File, cut: Cut) -> bool:
    named = cut.source.format or TABLE_EXTENSIONS.get(extension_of(file.path))
    return cut.layout.format == "json" and (file.pushed or named == "jsonl")
