"""Brings numbers to one spelling, from the decimal mark and the thousands marks that a column uses."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from knotary.types.parsing.column import Column, by_file, first_where, let, matches
from knotary.types.parsing.units import Units, units_of, without_unit
from knotary.values.sql import literal

DATABASE_NUMBER = r"^-?\d+(\.\d+)?$"
NUMBER_IN_TEXT = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?")

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_SCIENTIFIC = r"[+-]?\d+([.,]\d*)?[eE][+-]?\d+"
_WIDE, _NARROW = "".join(chr(0xFF10 + n) for n in range(10)) + "\uff0e\uff0c\uff0d\u2212", "0123456789.,--"
# Spreadsheets shorten a longer number to 1.23E+11 when they save it, and its other digits are lost.
_MAX_PADDED_DIGITS = 8
_DOUBT = "which mark is the decimal one", '`decimal: "."` or `decimal: ","`'


def with_decimal_point(column: Column, *, whole: bool = False, native: str = "") -> str:
    """SQL for a cell with a point and no thousands marks, or null if it is no number. It may have an exponent.

    `whole` says that no fraction is expected, and `native` stands for the cells that were numbers in their file.
    """
    dot, comma = (_canonical("text", mark) for mark in ".,")
    text = comma if column.source.decimal == "," else by_file(_comma_files(column, whole), comma, dot)
    text = f"case when {matches('text', _SCIENTIFIC)} then replace(text, ',', '.') else {text} end"
    text = let("text", _signed(column.cell, units := units_of(column)), text)
    if units.is_percent:  # As an exponent, so that no digit is lost. That needs a digit before the point.
        text = rf"regexp_replace({text}, '^([+-]?)\.', '\10.') || 'e-2'"
    return f"case when {column.native} then {native or column.cell} else {text} end"


def plain_digits(column: Column, *, whole: bool = False) -> str:
    """As `with_decimal_point`, with the exponent written out, for the types that keep every digit."""
    cell = column.cell
    # Excel keeps 15 digits of a number. What follows them in 0.30000000000000004 is noise from its arithmetic.
    shortened = f"if(contains({cell}, '.'), printf('%.15g', try_cast({cell} as double)), {cell})"
    text = with_decimal_point(column, whole=whole, native=by_file(column.workbooks(), shortened, cell))
    return let("given", text, _without_exponent("given", column.native))


def dot_is_decimal(column: Column) -> bool:
    """Whether nothing in the source or its files suggests a decimal comma."""
    if column.source.decimal:
        return column.source.decimal == "."
    return not (_semicolons(column) or column.shown_nearby("decimal", _commas_held))


def with_places(text: str, places: int) -> str:
    """A number with so many digits after its point, unless that would round it. Other text stays as it is."""
    if not NUMBER_IN_TEXT.fullmatch(text):
        return text
    spelt = f"{Decimal(text):.{places}f}"
    return spelt if Decimal(spelt) == Decimal(text) else text


def _semicolons(column: Column) -> set[int]:
    """The files split by semicolons. There the comma is likely taken by decimals, and 1.234 may be a thousand."""
    return column.delimited_by(";")


def _without_exponent(text: str, native: str) -> str:
    """Writes an exponent out by moving the point, so that no digit passes through a double."""
    parts = rf"regexp_extract({text}, '^([+-]?)(\d+)\.?(\d*)[eE]([+-]?\d{{1,3}})$', ['sign', 'whole', 'rest', 'power'])"
    digits, point = "(part.whole || part.rest)", "(length(part.whole) + try_cast(part.power as integer))::integer"
    moved = f"""part.sign || case
        when {point} <= 0 then '0.' || repeat('0', -{point}) || {digits}
        when {point} <= length({digits}) then left({digits}, {point}) || '.' || substr({digits}, {point} + 1)
        when {point} <= {_MAX_PADDED_DIGITS} or {native} then rpad({digits}, {point}, '0') end"""
    return f"case when {matches(text, _SCIENTIFIC)} then {let('part', parts, moved)} else {text} end"


def _signed(cell: str, units: Units) -> str:
    """Takes off the unit, puts a minus sign first, and narrows wide digits. Accountants write (5) and 5- for -5."""
    cell = without_unit(cell) if units.signs and not units.doubt else cell
    return rf"regexp_replace(translate({cell}, '{_WIDE}', '{_NARROW}'), '^(?:\((.*)\)|(.*\d)-)$', '-\1\2')"


def _group_marks(decimal_mark: str) -> str:
    return f"[{',' if decimal_mark == '.' else '.'}{_SPACES}]"


def _written_with(text: str, mark: str) -> str:
    group = _group_marks(mark)
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return matches(text, rf"[+-]?(({whole})([{mark}]\d*)?|[{mark}]\d+)")


def _canonical(text: str, mark: str) -> str:
    ungrouped = f"regexp_replace({text}, {literal(_group_marks(mark))}, '', 'g')"
    return f"case when {_written_with(text, mark)} then replace({ungrouped}, ',', '.') end"


def _marks(column: Column) -> list[tuple[Any, ...]]:
    """By file: how many values can only have a decimal point, and a comma; and the first with each that is either."""
    dot, comma = _written_with("text", "."), _written_with("text", ",")
    return column.survey(
        _signed(column.cell, units_of(column)),
        f"count(*) filter ({dot} and not {comma})",
        f"count(*) filter ({comma} and not {dot})",
        first_where(f"{dot} and {comma} and contains(text, '.')"),
        first_where(f"{dot} and {comma} and contains(text, ',')"),
    )


def marks_shown(column: Column) -> Iterator[tuple[int, str]]:
    """Each file with each decimal mark that some value in it must have."""
    for order, dots, commas, *_ in _marks(column):
        yield from ((order, mark) for mark, count in ((".", dots), (",", commas)) if count)


def _commas_held(column: Column) -> Iterator[tuple[int, str]]:
    """Each file that has a comma in this column. It is much quicker to ask than `marks_shown`."""
    return ((order, ",") for order in column.files_holding(","))


def _comma_files(column: Column, whole: bool) -> list[int]:
    """The files in which this column has a decimal comma."""
    if column.source.decimal:
        return []
    files, semicolons = [], _semicolons(column)
    for order, dots, commas, either_dot, either_comma in _marks(column):
        either = either_dot or either_comma
        if either and commas and dots:
            raise column.ambiguous(order, either, *_DOUBT)
        if commas > dots:
            mark = ","
        else:
            mark = "." if dots or not either else column.shown_nearby("decimal", marks_shown).get(order, "")
        if mark == ",":
            files.append(order)
        elif not mark:
            # In a plain file, 1.234 is a fraction, and 1,234 is a thousand if it must be whole.
            plain_reading, other = (either_comma, either_dot) if whole else (either_dot, either_comma)
            if doubtful := other or (plain_reading if order in semicolons else None):
                raise column.ambiguous(order, doubtful, *_DOUBT)
    return files
