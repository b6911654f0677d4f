"""The same rows in every format and packing that a source can have."""

import csv
import gzip
import io
import json
from html import escape

import pyarrow as pa
import xlwt
import zstandard
from pyarrow import parquet

from format_samples import workbook, zipped


def as_csv(names, rows, encoding="utf-8", title="", **dialect):
    out = io.StringIO(newline="")
    csv.writer(out, **dialect).writerows([names, *rows])
    return (title + out.getvalue()).encode(encoding)


def objects(names, rows):
    return [dict(zip(names, row, strict=True)) for row in rows]


def as_json(value, indent=None):
    return json.dumps(value, indent=indent).encode()


def as_json_lines(names, rows):
    return b"".join(as_json(one) + b"\n" for one in objects(names, rows))


def as_keyed_json(names, rows):
    return as_json({"rows": {one.pop("id"): one for one in objects(names, rows)}}, indent=1)


def as_parquet(names, rows):
    out = io.BytesIO()
    schema = pa.schema([pa.field(name, pa.string(), nullable=name != "id") for name in names])
    parquet.write_table(pa.Table.from_pylist(objects(names, rows), schema), out, row_group_size=2)
    return out.getvalue()


def as_old_excel(names, rows):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    for number, row in enumerate([names, *rows]):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell)
    book.save(out)
    return out.getvalue()


def marked_up(names, rows, row_markup, cell_markup):
    cells = ("".join(cell_markup.format(escape(cell or "")) for cell in row) for row in [names, *rows])
    return "".join(map(row_markup.format, cells))


def as_ods(names, rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    table = marked_up(names, rows, "<table:table-row>{}</table:table-row>", cell)
    content = f'<office:document-content {spaces}><table:table table:name="S">{table}</table:table>'
    return zipped({"content.xml": f"{content}</office:document-content>"})


def as_web_page(names, rows):
    return f"<html><table>{marked_up(names, rows, '<tr>{}</tr>', '<td>{}</td>')}</table></html>".encode()


# By name: the extension, the source's options, and the writer.
FORMATS = {
    "csv": ("csv", "", as_csv),
    "quoted": ("csv", "", lambda *t: as_csv(*t, title="Export\n\n", quoting=csv.QUOTE_ALL, delimiter=";")),
    "windows": ("csv", "encoding: windows-1252", lambda *t: as_csv(*t, "cp1252", lineterminator="\n")),
    "utf-16": ("txt", "", lambda *t: as_csv(*t, "utf-16", delimiter="\t")),
    "json": ("json", "", lambda *t: as_json(objects(*t))),
    "pretty": ("json", "at: data", lambda *t: as_json({"data": objects(*t), "more": False}, indent=2)),
    "keyed": ("json", "at: rows, keyed_by: id", as_keyed_json),
    "jsonl": ("jsonl", "", as_json_lines),
    "parquet": ("parquet", "", as_parquet),
    "xlsx": ("xlsx", "", lambda names, rows: workbook(["Export"], names, *rows)),
    "xls": ("xls", "", as_old_excel),
    "ods": ("ods", "", as_ods),
    "html": ("xls", "", as_web_page),
    "gzip": ("csv.gz", "", lambda *t: gzip.compress(as_csv(*t), mtime=0)),
    "zstd": ("jsonl.zst", "", lambda *t: zstandard.compress(as_json_lines(*t))),
    "zip": ("zip", "", lambda *t: zipped({"export/rows.parquet": as_parquet(*t)})),
}
