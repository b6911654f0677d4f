"""Reads a file as an import would, without a ledger."""

from knotary.model.load import parse_model
from knotary.sql import commas, value
from knotary_staging.reading.files import File
from knotary_staging.reading.rows import typed_rows
from knotary_staging.reading.tables import read_tables


def read(bench, content, entity="key: id", source="", path="t.csv"):
    """Each row as a dict, by its line."""
    model = parse_model(f"sources: {{t: {{path: {path}, {source}}}}}\nentities: {{T: {{from: t, {entity}}}}}".encode())
    definition, options = model.entities["T"], model.file.sources["t"]
    file = File(1, path, "t", lambda: [content if isinstance(content, bytes) else content.encode()])
    [cells] = read_tables(bench, [file], options, definition.all_imports["t"], definition.key)
    rows = typed_rows(bench, cells, definition, options, definition.all_imports["t"])
    names = [one.name for one in rows.properties]
    found = bench.rows(f"select _line, {commas(map(value, names))} from {rows.table} order by 1")
    return {line: dict(zip(names, values, strict=True)) for line, *values in found}
