"""Reads a crosswalk, a table that pairs or groups an entity's keys, and links the rows that it names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from knotary.errors import BadInputError, listed, quoted
from knotary.formats.file import File, UnreadableFileError
from knotary.model.entities import Entity, Import
from knotary.model.identity import Same
from knotary.model.model import Model
from knotary.model.names import fold
from knotary.pipeline.steps import Step
from knotary.tables.keys import key_properties
from knotary.tables.sql import commas, key_as_text, value
from knotary.tables.workbench import ORIGIN_TYPE
from knotary.v1.state_pb2 import EntityState, Property, Table
from knotary_staging.importing.files_read import note_files
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.rejects import advising_on_batches, check_rejects
from knotary_staging.importing.typed_rows import Rows, typed_rows
from knotary_staging.readers.tables import read_tables
from knotary_staging.resolving.import_order import ImportOrder
from knotary_staging.resolving.links import Links


@dataclass(frozen=True)
class Crosswalk:
    step: Step
    model: Model
    entity: str
    rule: Same
    # The source's current files, or all its batches.
    records: Sequence[int]
    state: EntityState

    def link(self, links: Links, table: Table, rows: str, imports: ImportOrder) -> None:
        """Adds its links. `rows` are those of `table`, with their ranks."""
        bench, key = self.step.bench, key_properties(table)
        with advising_on_batches(self.step):
            parts = self._read_what_can_be(key, links.notes)
        if not parts:
            return
        by = [one for name in self.rule.by for one in parts[0].properties if fold(one.name) == fold(name)]
        keys = commas(f"k{n}" for n in range(len(key)))
        keyed = f"(select _rank, {commas(f'{value(one.name)} as k{n}' for n, one in enumerate(key))} from {rows})"
        named = bench.temporary(f"from {self._keys_named(parts, len(key))} left join {keyed} using ({keys})")
        found = f"(from {named} where _rank is not null)"
        if imports.overlap and not self.step.working_out:
            self._refuse_keys_of_two_imports(table, rows, found, imports)
        if by:
            links.add_shared(self.rule, found, by)
        else:
            links.add_groups(self.rule, f"(select *, null::varchar as value from {found})", ["_row"])
        absent = f"(select distinct concat_ws(', ', {keys}) from {named} where _rank is null)"
        if count := bench.count(absent):
            examples = listed(quoted(text) for (text,) in bench.rows(f"from {absent} order by all limit 3"))
            links.notes.append(
                f"{self.entity}: {count:,} of the keys in {self.rule.source} name no row, such as {examples}."
            )

    def _read_what_can_be(self, key: Sequence[Property], notes: list[str]) -> list[Rows]:
        """Reads the crosswalk. A build that is being worked out sets aside the files and rows that a build refuses."""
        records = list(self.records)
        while True:
            try:
                parts, bad_rows = self._read(key, records)
                break
            except UnreadableFileError as error:
                if not self.step.working_out or error.record not in records:
                    raise
                records.remove(error.record)
        if set_aside := bad_rows + len(self.records) - len(records):
            notes.append(f"{self.entity}: rows or files of {self.rule.source} that were set aside: {set_aside:,}.")
        return parts

    def _read(self, key: Sequence[Property], records: Sequence[int]) -> tuple[list[Rows], int]:
        """The rows of some records, and how many others are bad."""
        rule, bench = self.rule, self.step.bench
        types = {column: key[n % len(key)].type for n, column in enumerate(rule.keys)}
        types |= {column: kind for column, kind in rule.types.items() if fold(column) not in map(fold, types)}
        rules = Import.model_construct(source=rule.source, compute=rule.compute, where=rule.where, duplicates="first")
        recipe = Recipe(Entity.model_construct(types=types), self.model.file.sources[rule.source], rules)
        wanted = recipe.wanted([*rule.keys, *rule.by, *rules.filtered_by], tolerant=True)
        tables = read_tables(bench, self._files(records), recipe.source, rules, wanted)
        parts = [typed_rows(bench, cells, recipe) for cells in tables]
        bad_rows = check_rejects(bench, parts, allowed=sum(part.read for part in parts) if self.step.working_out else 0)
        note_files(bench, self.state, f"same {rule.source}", recipe.source, list(zip(tables, parts, strict=True)))
        needed = set(map(fold, [*rule.keys, *rule.by]))
        return [part for part in parts if needed <= {fold(one.name) for one in part.properties}], bad_rows

    def _files(self, records: Sequence[int]) -> Iterator[File]:
        for entry in self.step.records.entries(records):
            yield File.of_record(entry.envelope, self.rule.source, partial(self.step.records.pieces, entry))

    def _keys_named(self, parts: Sequence[Rows], width: int) -> str:
        """One row for each key that is named: `k0`, `k1`, ..., its crosswalk's `_row` and `_origin`, and `by`."""
        bench, by = self.step.bench, [value(name) for name in self.rule.by]
        columns = commas(dict.fromkeys(["_record", "_line", *map(value, self.rule.keys), *by]))
        tables = (
            f"select {columns} from {part.table} join {part.listed_files(bench)} using (_order)" for part in parts
        )
        rows = bench.temporary(" union all ".join(tables))
        selects = []
        for first in range(0, len(self.rule.keys), width):
            key = [value(column) for column in self.rule.keys[first : first + width]]
            cells = [f"{cell} as k{n}" for n, cell in enumerate(key)]
            selects.append(f"""select rowid as _row, (_record, _line)::{ORIGIN_TYPE} as _origin, {commas([*cells, *by])}
                from {rows} where {" and ".join(f"{cell} is not null" for cell in key)}""")
        return f"({' union all '.join(selects)})"

    def _refuse_keys_of_two_imports(self, table: Table, rows: str, named: str, imports: ImportOrder) -> None:
        """Raises if two systems number alike. Their rows with one key are then strangers, and already one row."""
        bench, its_rows = self.step.bench, f"(from {rows} semi join {named} using (_rank))"
        twice = bench.row(f"""select _rank, list_min(_held_by) as one, list_max(_held_by) as other
            from {imports.placed(its_rows)} where one < other order by _rank""")
        if twice is None:
            return
        [(key,)] = bench.rows(f"select {key_as_text(table.key)} from {rows} where _rank = {twice[0]:d}")
        one, other = (imports.labels[position] for position in twice[1:])
        part, column = table.key[-1], self.rule.keys[len(table.key) - 1]
        raise BadInputError(
            f"The imports {one} and {other} of {self.entity} both have the key {listed(map(quoted, key))}, which"
            f" {self.rule.source} names. If the two systems number alike, strangers would be joined. Give each import a"
            f""" prefix, as in `compute: {{{part}: "'{one}-' || {part}"}}`, and the same to the columns that refer to"""
            " it, and to the crosswalk's in its rule of `same`, as in"
            f""" `compute: {{{column}: "'{one}-' || {column}"}}`."""
            " If one import only amends the other's rows, give it `mode: update`."
        )
