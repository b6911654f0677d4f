"""The steps from inputs to a model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from knotary.errors import BadInputError, listed
from knotary.model.extraction import ExtractedKind
from knotary.model.load import parse_model
from knotary.model.model import EXTRACTED_EDGES
from knotary.settings import Settings
from knotary.tables.workbench import Workbench
from knotary_staging.init.children import child_tables, find_arrays
from knotary_staging.init.column_types import settle_types
from knotary_staging.init.database_tables import database_tables
from knotary_staging.init.descriptions import choose_location, choose_name
from knotary_staging.init.documents import Documents, document_sources
from knotary_staging.init.file_tables import doubt_footers, file_tables, pin_header
from knotary_staging.init.inputs import sort_inputs
from knotary_staging.init.keys import choose_key, count_values
from knotary_staging.init.modes import choose_mode
from knotary_staging.init.nulls import settle_nulls
from knotary_staging.init.objects import Copies
from knotary_staging.init.references import align_types, drop_borrowed_names, find_references, settle_keys
from knotary_staging.init.relationships import mark_links, relationships
from knotary_staging.init.table import Table
from knotary_staging.init.words import MONTH, unused, words
from knotary_staging.init.writing import Relationship, model_text

_MAX_NAME_CHARACTERS = 100


def draft_model(bench: Workbench, settings: Settings, given: Sequence[str]) -> dict[str, Any]:
    """The model's text, and what to tell about it."""
    with Copies(settings) as copies:
        return _draft(bench, settings, [path for one in given for path in copies.paths_for(one)], copies)


def _draft(bench: Workbench, settings: Settings, given: Sequence[str], copies: Copies) -> dict[str, Any]:
    inputs = sort_inputs(settings, given)
    left_out = [f"{listed(inputs.others)}: neither a table nor a document, by its extension."] if inputs.others else []
    tables = [table for url in inputs.urls for table in database_tables(bench, settings, url, left_out)]
    tables += file_tables(bench, inputs, left_out)
    _drop_shared_prefix(tables)
    nouns, sources, labels = {"".join(table.noun) for table in tables}, set[str](), set[str]()
    if inputs.documents or inputs.maildirs:
        labels |= {edge.casefold() for edge in EXTRACTED_EDGES}
    for table in tables:
        _name(table, sources, labels)
    tables = [one for table in tables for one in _profiled(bench, table, nouns, labels)]

    references = find_references(bench, tables, nouns)
    sure = [one for one in references if not one.doubt]
    settle_keys(bench, sure)
    drop_borrowed_names(bench, sure)
    mark_links(bench, references)
    align_types(sure)
    joining = {one.table: list[str]() for one in sure if one.table.is_link}
    for one in (one for one in sure if one.table.is_link):
        joining[one.table] += one.columns
    for table in tables:
        pin_header(bench, table, table.key or joining.get(table, []))
        _doubt_rows(bench, table)

    documents = list(document_sources(inputs, bench.folder, sources))
    copies.restore(tables, documents, left_out)
    if not (tables or documents):
        raise BadInputError("\n".join(["There is nothing to make a model of.", *left_out]))
    extraction = _extraction(tables, documents, labels) if documents else {}
    labels -= {table.entity.casefold() for table in tables if table.is_link}
    found = list(relationships(references, nouns, labels))
    text = model_text(tables, found, documents, extraction, left_out)
    parse_model(text.encode())
    return {"model": text, **_report(tables, found, documents, left_out)}


def _drop_shared_prefix(tables: Sequence[Table]) -> None:
    """A word that starts the names of most tables, as in shop_orders and shop_items, names the system."""
    starts = Counter(table.noun[0] for table in tables if table.noun[1:])
    for start, count in starts.most_common(1):
        if count > max(2, len(tables) * 2 / 3) and all(table.noun != [start] for table in tables):
            for table in (one for one in tables if one.noun[0] == start):
                table.noun = table.noun[1:]


def _name(table: Table, sources: set[str], labels: set[str]) -> None:
    entity = "".join(word.capitalize() for word in table.noun)[:_MAX_NAME_CHARACTERS]
    table.entity = unused(entity if entity[0].isalpha() else f"Table{entity}", labels, "")
    name = "_".join(word for word in words(table.title) if not re.fullmatch(rf"\d+|{MONTH}", word)) or "table"
    table.source_name = table.parent.source_name if table.parent else unused(name, sources)


def _profiled(bench: Workbench, table: Table, nouns: set[str], labels: set[str]) -> Iterator[Table]:
    """A table with all that it shows by itself, and then the tables inside its rows."""
    settle_nulls(bench, table)
    settle_types(bench, table, nouns)
    find_arrays(bench, table)
    doubt_footers(bench, table)
    choose_mode(bench, table, nouns)
    count_values(bench, table)
    choose_name(table)
    choose_location(bench, table)
    choose_key(bench, table, nouns)
    bench.drop(table.cells.table)
    yield table
    for child in child_tables(bench, table):
        _name(child, set(), labels)
        yield from _profiled(bench, child, nouns, labels)


def _doubt_rows(bench: Workbench, table: Table) -> None:
    if table.key_is_guess:
        table.doubts.append(f"no column is named as its id. {table.key[0]} is the key, since no two rows share it.")
    if repeats := table.rows - table.different_rows:
        fate = "`distinct` counts them once" if table.key else "all are kept. `distinct: true` would count them once"
        table.doubts.append(f"{repeats:,} rows repeat another in every column, and {fate}.")
    if table.cells.bad and (count := bench.count(table.cells.bad)):
        [((order, line, reason),)] = bench.rows(f"select min((_order, _line, _fault)) from {table.cells.bad}")
        advice = f" Correct them, or set `max_rejects: {count}`." if table.rows else ""
        table.doubts.append(
            f"{count:,} rows are bad, which stops a build.{advice}"
            f" {table.cells.files[order].path}, line {line}: {reason.replace('in your model', table.source_name)}"
        )


def _extraction(tables: Sequence[Table], documents: Sequence[Documents], labels: set[str]) -> dict[str, object]:
    kinds: tuple[str, ...] = get_args(ExtractedKind)
    names = {kind: unused(f"Found{kind}", labels, "") for kind in kinds if kind.casefold() in labels}
    labels |= {kind.casefold() for kind in kinds}
    options = {
        "documents": [one.source_name for one in documents],
        "dictionaries": [t.entity for t in tables if t.name],
        "names": names,
    }
    return {name: given for name, given in options.items() if given}


def _place(table: Table) -> str:
    parts = (table.options.get(part) for part in ("path", "sheet", "at", "table", "plugin"))
    return " ".join(filter(None, [*parts, table.each]))


def _report(
    tables: Sequence[Table], found: Sequence[Relationship], documents: Sequence[Documents], left_out: Sequence[str]
) -> dict[str, Any]:
    def shown(end: Any) -> str:
        return end if isinstance(end, str) else str(end["entity"])

    return {
        "entities": [{"name": t.entity, "rows": t.rows, "key": t.key, "from": _place(t)} for t in tables],
        "relationships": [
            {"name": name, "from": shown(given["from"]), "to": shown(given["to"]), "through": given.get("through")}
            for name, given, doubt, _ in found
            if not doubt
        ],
        "documents": [one.options["path"] for one in documents],
        "doubts": [
            *(f"left out {reason}" for reason in left_out),
            *(f"{_place(table)}: {doubt}" for table in tables for doubt in table.source_doubts + table.doubts),
            *(f"{one.options['path']}: {doubt}" for one in documents for doubt in one.doubts),
            *(one.doubt for one in found if one.doubt),
        ],
    }
