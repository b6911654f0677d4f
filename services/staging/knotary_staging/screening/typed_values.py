"""Finds the rows whose values, as a build would type and compute them, are forgotten."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from knotary.model.entities import Entity, Import
from knotary.model.expressions import parse_expression
from knotary.model.names import fold
from knotary.screening.targets import Target
from knotary.tables.sql import commas, literal, sql_type, value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary.v1.state_pb2 import Convention, Property
from knotary_staging.importing.conventions import settle_conventions
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.row_checks import RowChecker
from knotary_staging.importing.text_column import TextColumn
from knotary_staging.readers.tables import Cells
from knotary_staging.screening.cut import text_of
from knotary_staging.screening.readings import Reading

_ANSWERS = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
_PASSES = "passes its condition"
_WORD = re.compile(r"""[^\s,;|"'\[\]{}():#]+""")


def matching_rows(bench: Workbench, cells: Cells, reading: Reading, target: Target) -> dict[int, set[str]]:
    """The `_line` of each row that has a forgotten value, with the items of its cell that are such values."""
    types, found = dict(zip(map(fold, target.properties), target.types, strict=True)), defaultdict[int, set[str]](set)
    first = fold(target.properties[0])
    is_list = "list" in (reading.entity.type_of(first), cells.types.get(first))
    many = len(types) == 1 and (bool(target.separator) or is_list)
    read_as = {first: "list" if is_list and not target.separator else "text"} if many else types
    for table, present in _typed(bench, cells, reading, read_as):
        given = [value(name) if fold(name) in present else "null" for name in target.properties]
        rows = f"(select _line, {commas(f'{one} as v{n}' for n, one in enumerate(given))} from {table})"
        if many:
            items = f"string_split(v0, {literal(target.separator)})" if target.separator else "v0::varchar[]"
            trimmed = r"regexp_replace(item, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"
            rows = f"(select _line, {trimmed} as v0 from (select _line, unnest({items}) as item from {rows}))"
        parts = commas(f"try_cast(v{n} as {sql_type(kind)})::varchar as t{n}" for n, kind in enumerate(target.types))
        candidates = f"from (select _line, v0::varchar, {parts} from {rows}) where {_may_match(bench, target)}"
        for line, item, *texts in bench.rows(candidates):
            if any(texts) and target.matches(texts):
                found[line].update([item] if many else [])
        if is_plain(target) and first in present and read_as[first] != "text":
            untyped = f"""select _line, written.{given[0]} from {cells.table} written
                semi join (select _line from {table} where {given[0]} is null) using (_line)
                where written.{given[0]} is not null"""
            found |= {line: set() for line, text in bench.rows(untyped) if has_word(target, [text])}
    return found


def passing_rows(bench: Workbench, cells: Cells, reading: Reading, lines: Sequence[int]) -> set[int]:
    """Those of some rows that pass the import's `where`."""
    rules = reading.rules.model_copy(update={"compute": reading.rules.compute | {_PASSES: reading.rules.where}})
    listed = bench.append(None, pa.table({"_line": pa.array(lines, pa.int64())}))
    return {
        line
        for table, present in _typed(bench, cells, replace(reading, rules=rules), {fold(_PASSES): "boolean"})
        if fold(_PASSES) in present
        for (line,) in bench.rows(f"select _line from {table} semi join {listed} using (_line) where {value(_PASSES)}")
    }


def is_plain(target: Target) -> bool:
    """Whether a forgotten value can be told from one cell, whichever column that is in."""
    computed = fold(target.properties[0]) in map(fold, target.rules.compute)
    return list(target.types) in (["text"], ["integer"]) and not computed


def has_word(target: Target, texts: Sequence[str]) -> bool:
    """Whether any of some texts is, or has a word that is, a value of a plain target."""
    words = {text_of(word) for text in texts for word in (text, *text.split('"'), *_WORD.findall(text))}
    if target.types[0] == "integer":
        words = {str(int(word.partition(".")[0])) for word in words if re.fullmatch(r"[-+]?\d{1,99}(\.0*)?", word)}
    return any(target.matches([word]) for word in words)


def _may_match(bench: Workbench, target: Target) -> str:
    """A quick condition over the parts `t0`, `t1`, ... Only Python folds case as the hashes need, beyond ASCII."""
    parts = [f"t{n}" for n in range(len(target.types))]
    framed = (f"coalesce(length({t}) || ':' || {f'lower({t})' if target.caseless else t}, '-')" for t in parts)
    hashes = bench.append(None, pa.table({"hash": pa.array([one.hex() for one in target.hashes], pa.string())}))
    beyond_ascii = [f"strlen({part}) > length({part})" for part in parts if target.caseless]
    return " or ".join([f"sha256(concat({literal(target.salt)}, {commas(framed)})) in (from {hashes})", *beyond_ascii])


def _typed(
    bench: Workbench, cells: Cells, reading: Reading, types: Mapping[str, str]
) -> Iterator[tuple[str, set[str]]]:
    """Relations of every row's `_line` and some properties, with the folded names of the properties that they have.

    There is one for each way to read the numbers and dates that the file leaves open. `types` are those that the
    values had when they were hashed.
    """
    rules = _only_computing(reading.rules, list(types))
    computed = set(map(fold, rules.compute))
    declared = {fold(name): kind for name, kind in reading.entity.types.items()}
    declared |= {name: kind for name, kind in types.items() if name not in computed}
    recipe = Recipe(
        Entity.model_construct(types=declared), reading.source, rules, {n: types[n] for n in computed & {*types}}
    )
    inputs = set(map(fold, rules.inputs_of(types)))
    cells = replace(cells, names=[name for name in cells.names if fold(name) in inputs])
    properties = [Property(name=name, type=recipe.column_type(name, cells)) for name in cells.names]
    for settled in _ways_to_read(bench, cells, recipe, properties) if properties else ():
        conversions = [
            TextColumn(bench, cells, one.name, settled.source_of(one.name)).conversion(one.type) for one in properties
        ]
        if computed:
            good, bad, present = RowChecker(bench, cells, settled).check(properties, conversions)
            yield f"(from {good} union all by name from {bad})" if bad else good, {fold(one.name) for one in present}
        else:
            columns = (f"{how.sql} as {value(one.name)}" for one, how in zip(properties, conversions, strict=True))
            yield bench.temporary(f"select _line, {commas(columns)} from {cells.table}"), set(map(fold, cells.names))


def _only_computing(rules: Import, names: Sequence[str]) -> Import:
    """The rules without `where`, and without what is computed for other properties."""
    needed, compute = set(map(fold, names)), {}
    for name, text in reversed(rules.compute.items()):
        if fold(name) in needed:
            compute[name] = text
            needed |= set(map(fold, parse_expression(text).properties))
    return rules.model_copy(update={"compute": dict(reversed(compute.items())), "where": None})


def _ways_to_read(bench: Workbench, cells: Cells, recipe: Recipe, properties: Sequence[Property]) -> Iterator[Recipe]:
    """A build may settle a decimal mark or an order of day and month by other files. So each answer is tried."""
    doubts = {}
    for one in properties:
        option, column = type_named(one.type).convention, TextColumn(bench, cells, one.name, recipe.source)
        if option and not getattr(recipe.source, option) and not column.all_match(r"[-+]?\d+|\d{4}-\d\d-\d\d.*"):
            doubts[fold(one.name)] = option
    earlier = defaultdict[str, Convention](Convention)
    shown = settle_conventions(bench, [cells], recipe, earlier, binding=False, working_out=True) if doubts else {}
    options = sorted({option for name, option in doubts.items() if name not in shown})
    for answers in itertools.product(*(_ANSWERS[option] for option in options)):
        chosen = dict(zip(options, answers, strict=True))
        yield replace(recipe, settled=dict.fromkeys(doubts, chosen) | shown, types=dict(recipe.types))
