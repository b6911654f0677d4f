"""Tables written in each format."""

import io
import zipfile

import openpyxl
import pyarrow as pa
from pyarrow import parquet


def workbook(*rows, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, held in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(name)
        for row in held:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def edited(content, old, new):
    """A workbook with a change in its XML, to hold what openpyxl does not write."""
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    return zipped({name: part.replace(old, new) for name, part in parts.items()})


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def parquet_file(**columns):
    out = io.BytesIO()
    parquet.write_table(pa.table(columns), out)
    return out.getvalue()
