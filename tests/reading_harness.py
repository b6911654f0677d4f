"""Reads a file as an import would, without a ledger."""

import pytest

from knotary.errors import BadInputError
from knotary.formats.file import File
from knotary.model.load import parse_model
from knotary.tables.sql import commas, value
from knotary_staging.importing.recipe import Recipe
from knotary_staging.importing.rejects import check_rejects
from knotary_staging.importing.typed_rows import typed_rows
from knotary_staging.readers.tables import read_tables


def read_rows(bench, content, entity="key: id", source="", path="t.csv"):
    model = parse_model(f"sources: {{t: {{path: {path}, {source}}}}}\nentities: {{T: {{from: t, {entity}}}}}".encode())
    definition = model.entities["T"]
    recipe = Recipe(definition, model.file.sources["t"], definition.all_imports["t"])
    file = File(1, path, "t", lambda: [content if isinstance(content, bytes) else content.encode()])
    [cells] = read_tables(bench, [file], recipe.source, recipe.rules, recipe.wanted(definition.key))
    rows = typed_rows(bench, cells, recipe)
    check_rejects(bench, [rows], recipe.rules.rejects_allowed(rows.read))
    return rows


def lines_and_values(bench, rows):
    names = [one.name for one in rows.properties]
    found = bench.rows(f"select _line, {commas(map(value, names))} from {rows.table} order by all")
    return [(line, dict(zip(names, values, strict=True))) for line, *values in found]


def read(bench, *args, **options):
    """Each row as a dict, by its line."""
    return dict(lines_and_values(bench, read_rows(bench, *args, **options)))


def values(bench, *args, **options):
    return [row for _, row in lines_and_values(bench, read_rows(bench, *args, **options))]


def refusal(bench, *args, **options):
    with pytest.raises(BadInputError) as raised:
        read_rows(bench, *args, **options)
    return str(raised.value)


def unsaid(message, *words):
    return [word for word in words if word not in message]
