"""Settles the decimal mark, and the order of day and month, for all the files that an import reads or has read."""

from collections.abc import Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace

from knotary.errors import BadInputError
from knotary.formats.file import File
from knotary.model.names import fold
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.types.parsing.numbers import marks_shown
from knotary.types.parsing.times import orders_shown
from knotary.v1.state_pb2 import Convention
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.text_column import TextColumn
from knotary_staging.readers.tables import Cells

_QUESTIONS = {"decimal": marks_shown, "dates": orders_shown}
# For each option: the cells that it bears on, and what those have in common that are read alike.
_SAMPLES = {
    "decimal": (
        "contains(cell, '.') or contains(cell, ',')",
        # Blanking the digits tells every shape apart, but is slow, so plain numbers are spared it.
        "length(cell), strpos(cell, '.'), strpos(cell, ','), ord(cell),"
        r" if(regexp_full_match(cell, '\d*[.,]\d*'), '', translate(cell, '123456789', '000000000'))",
    ),
    "dates": (r"regexp_matches(cell, '^\D*\d\d?[-/., ]+\d\d?[-/., ]+\d{4}')", "cell"),
}
_IN_WORDS = {".": "a decimal point", ",": "a decimal comma", "day-first": "the day first"}


@dataclass
class _Evidence:
    """What the files show of one column."""

    name: str
    # By answer: the first file that shows it, and no other.
    shown: dict[str, File] = field(default_factory=dict)
    # Whether some file shows both answers.
    mixed: bool = False
    # The first file with a value that the answer bears on, and the first with one such as 2.500.
    affected: File | None = None
    doubtful: File | None = None


def settle_conventions(
    bench: Workbench,
    tables: Sequence[Cells],
    recipe: Recipe,
    remembered: MutableMapping[str, Convention],
    *,
    binding: bool,
    working_out: bool,
) -> dict[str, dict[str, str]]:
    """By folded property name, the option that each column is to be read with. It raises if files disagree.

    A column goes by its own values, or else by the other columns', or else by what earlier files showed. With
    `binding`, rows of those earlier files are still staged, so these files must agree with them.
    """
    records = {file.record for cells in tables for file in cells.files.values()}
    options = {}
    for option in (one for one in _QUESTIONS if not getattr(recipe.source, one)):
        columns = _evidence(bench, tables, recipe, option)
        earlier = {name: one for name, one in remembered.items() if _option_of(recipe, name) == option}
        for name, column in columns.items():
            if len(column.shown) > 1 and not working_out:
                raise _disagreement(recipe, option, column.name, *(_read_as(a, f) for a, f in column.shown.items()))
            if not (found := _settled(column, columns.values(), earlier)):
                continue
            before = earlier.get(name)
            if binding and before and before.record not in records and before.answer != found.answer:
                if not working_out:
                    raise _disagreement(recipe, option, column.name, before, found)
            elif not (found.assumed and before and before.assumed):
                remembered[name].CopyFrom(found)
            if not found.assumed:
                options[name] = {option: found.answer}
    return options


def _settled(column: _Evidence, columns: Collection[_Evidence], earlier: Mapping[str, Convention]) -> Convention | None:
    if len(column.shown) == 1:
        return _read_as(*next(iter(column.shown.items())))
    if column.shown or column.mixed or not column.affected:
        return None
    known = {name: one.answer for name, one in earlier.items() if not one.assumed}
    own = {known[fold(column.name)]} if fold(column.name) in known else set()
    answers = {answer for other in columns for answer in other.shown}
    if len(answers) != 1:
        answers = own or answers or set(known.values())
    if len(answers) == 1:
        return _read_as(answers.pop(), column.affected)
    return _read_as(".", column.doubtful, assumed=True) if column.doubtful else None


def _evidence(bench: Workbench, tables: Sequence[Cells], recipe: Recipe, option: str) -> dict[str, _Evidence]:
    columns: dict[str, _Evidence] = {}
    for cells, name in _columns(tables, recipe, option):
        column, (bearing, shape) = TextColumn(bench, cells, name, recipe.source), _SAMPLES[option]
        sample = bench.temporary(f"""select _order, min(_line) as _line, min(cell) as {value(name)}
            from (select _order, _line, {column.cell} as cell from {cells.table} where not {column.native})
            where {bearing} group by _order, {shape}""")
        either = f"filter ({value(name)} like '%.___')"
        [(affected, doubtful, *lines)] = bench.rows(
            f"select min(_order), min(_order) {either}, min(_line), min(_line) {either} from {sample}"
        )
        cells.evidence.note([affected, doubtful], *lines)
        if affected is None:
            continue
        found, by_file = columns.setdefault(fold(name), _Evidence(name)), dict[int, list[str]]()
        found.affected = found.affected or cells.files[affected]
        found.doubtful = found.doubtful or (cells.files.get(doubtful) if option == "decimal" else None)
        for order, answer in _QUESTIONS[option](replace(column, cells=replace(cells, table=sample))):
            by_file.setdefault(order, []).append(answer)
        for order, answers in by_file.items():
            found.mixed |= len(answers) > 1
            if len(answers) == 1:
                found.shown.setdefault(answers[0], cells.files[order])
    return columns


def _columns(tables: Sequence[Cells], recipe: Recipe, option: str) -> Iterator[tuple[Cells, str]]:
    """The columns of written values that an option of the source governs."""
    for cells in tables:
        written = (name for name in cells.names if cells.types.get(fold(name), "text") == "text")
        yield from ((cells, name) for name in written if _option_of(recipe, name) == option)


def _option_of(recipe: Recipe, name: str) -> str:
    return type_named(recipe.entity.type_of(name)).convention


def _read_as(answer: str, file: File, *, assumed: bool = False) -> Convention:
    return Convention(answer=answer, record=file.record, path=file.path, assumed=assumed)


def _disagreement(recipe: Recipe, option: str, name: str, *readings: Convention) -> BadInputError:
    first, second = (
        f"{one.path} (record {one.record}) {'was read with' if one.assumed else 'has'}"
        f" {_IN_WORDS.get(one.answer, 'the month first')}"
        for one in readings
    )
    return BadInputError(
        f"The files of the source {recipe.rules.source} disagree on the column {name}: {first}, but {second}. Set"
        f" `{option}` on the source, and correct the files that differ or give them a source of their own."
    )
