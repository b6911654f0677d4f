"""What calamine does not tell about a worksheet of an .xlsx file, from a scan of its XML.

It reads an error or a formula without a result as an empty cell, rounds a long whole number, and makes room for every
cell up to the last, so that one stray value can take all the memory.
"""

import functools
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from knotary.formats.table_header import MAX_ROW_BYTES
from knotary.types.parsing.column import MARK

_CELL = rb"""<(?:\w+:)?c\s(?=[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'])"""
_FILLED = re.compile(_CELL + rb"[^>]*+(?<!/)>(?!</)")
_FORMULA = rb"\s*<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+</[^>]*+>)"
_VALUE = rb"(?:%b)?\s*<(?:\w+:)?v>" % _FORMULA
_ERROR = re.compile(_CELL + rb"""(?=[^>]*\bt=["']e["'])[^>]*+>%b([^<]++)""" % _VALUE)
_LONG = re.compile(_CELL + rb"""(?![^>]*\bt=["'][^n])[^>]*+>%b(-?\d{16,})<""" % _VALUE)
_UNCOMPUTED = re.compile(_CELL + rb"""(?![^>]*\bt=["']str)[^>]*+>%b(?!\s*<(?:\w+:)?(?:v>[^<]|is>))""" % _FORMULA)
_ROW_END = b"row>"


@dataclass
class Scan:
    """What the scan of one sheet found. Rows and columns count from 0."""

    height: int = 0
    width: int = 0
    # By row, then by column.
    exact: dict[int, dict[int, str]] = field(default_factory=dict)
    uncomputed: dict[int, set[int]] = field(default_factory=dict)


def scan_sheet(archive: zipfile.ZipFile, name: str) -> Scan:
    scan = Scan()
    for rows in _whole_rows(archive, _part_of(archive, name)):
        if filled := _FILLED.findall(rows):
            letters, lines = map(set, zip(*filled, strict=True))
            scan.width = max(scan.width, 1 + max(map(_position, letters)))
            scan.height = max(scan.height, *map(int, lines))
        for sign, pattern, mark in ((rb">#", _ERROR, ""), (rb"v>-?\d{16}", _LONG, MARK)):
            for column, line, text in pattern.findall(rows) if re.search(sign, rows) else ():
                scan.exact.setdefault(int(line) - 1, {})[_position(column)] = mark + text.decode(errors="replace")
        for column, line in _UNCOMPUTED.findall(rows) if b"f>" in rows or b"f " in rows else ():
            scan.uncomputed.setdefault(int(line) - 1, set()).add(_position(column))
    return scan


def _part_of(archive: zipfile.ZipFile, name: str) -> str:
    parts = {part.lower().replace("\\", "/"): part for part in archive.namelist()}
    sheets, links = (
        ElementTree.fromstring(archive.read(parts[part])) for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    [sheet] = [one for one in sheets.iterfind(".//{*}sheet") if one.get("name") == name]
    [link] = [value for attribute, value in sheet.items() if attribute.endswith("}id")]
    [target] = [one.attrib["Target"] for one in links if one.get("Id") == link]
    return parts[posixpath.normpath(posixpath.join("/xl", target)).lstrip("/").lower()]


def _whole_rows(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    rest = b""
    with archive.open(part) as xml:
        while piece := xml.read(MAX_ROW_BYTES // 4):
            rows, end, rest = (rest + piece).rpartition(_ROW_END)
            if len(rest) > MAX_ROW_BYTES:
                rows, rest = rows + end + rest, b""
            yield rows


@functools.cache
def _position(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: number * 26 + letter - ord("@"), letters, 0) - 1
