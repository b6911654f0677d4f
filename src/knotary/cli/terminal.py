"""Writes results to standard output and all else to standard error. Data is never taken for markup or escapes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal

import click

from knotary.values.plain import plain as plain
from knotary.values.plain import rfc3339 as rfc3339

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_CELL_WIDTH = 100


def printable(text: str) -> str:
    return _CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def show(text: str = "", *, bold: bool = False, dim: bool = False) -> None:
    click.secho(printable(text), bold=bold or None, dim=dim or None)


def show_json(value: object) -> None:
    click.echo(json.dumps(plain(value), indent=2 if sys.stdout.isatty() else None))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, grouped: bool = False) -> None:
    """Prints rows in aligned columns. Numbers go to the right; with `grouped`, in thousands."""
    from rich.cells import cell_len

    rows = list(rows)
    lines = [[cell_text(value, grouped=grouped) for value in row] for row in [headings, *rows]]
    widths = [min(_MAX_CELL_WIDTH, max(map(cell_len, column))) for column in zip(*lines, strict=True)]
    numeric = [any(type(row[n]) in (int, float, Decimal) for row in rows) for n in range(len(headings))]
    for number, line in enumerate(lines):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True))
        show("  ".join(cells).rstrip(), bold=not number)


def cell_text(value: object, *, grouped: bool = False) -> str:
    if value is None:
        return ""
    if type(value) is int and grouped:
        return f"{value:,}"
    value = plain(value)
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).replace("\n", "\\n")
