"""Integers, floats and decimals, with the decimal mark and the thousands marks that the column uses."""

from collections.abc import Iterator
from typing import Any

from knotary.tables.sql import literal
from knotary_staging.values.column import Column, Conversion, by_file, first_where, let, matches

# Cypher holds a decimal as a double, which keeps this many digits whatever they are.
MAX_DECIMAL_DIGITS = 15

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_EXPONENT = r"([eE][+-]?\d+)?"
_SCIENTIFIC = r"[+-]?\d+([.,]\d*)?[eE][+-]?\d+"
_WIDE, _NARROW = "".join(chr(0xFF10 + n) for n in range(10)) + "\uff0e\uff0c\uff0d\u2212", "0123456789.,--"
# Spreadsheets shorten a longer number to 1.23E+11 when they save it, and its other digits are lost.
_MAX_PADDED_DIGITS = 8
_DOUBT = "which mark is the decimal one", '`decimal: "."` or `decimal: ","`'


def number(column: Column) -> Conversion:
    kind, cell = column.type, column.cell
    plain = {"integer": r"[+-]?\d+", "float": rf"[+-]?\d+(\.\d+)?{_EXPONENT}"}.get(kind, r"[+-]?\d+(\.\d+)?")
    workbooks = [order for order, layout in column.cells.layouts.items() if layout.format == "xlsx" and kind != "float"]
    if (kind == "integer" or (not workbooks and _dot_is_decimal(column))) and column.all_match(plain):
        return Conversion(f"try_cast({cell} as bigint)" if kind == "integer" else _exact(cell, kind), _complaint(kind))
    signed = _signed(cell)
    dot, comma = (_canonical("text", mark) for mark in ".,")
    text = comma if column.source.decimal == "," else by_file(_comma_files(column), comma, dot)
    text = let("text", signed, f"case when {matches('text', _SCIENTIFIC)} then replace(text, ',', '.') else {text} end")
    # Excel keeps 15 digits of a number. What follows them in 0.30000000000000004 is noise from its arithmetic.
    stored = by_file(workbooks, f"if(contains({cell}, '.'), printf('%.15g', try_cast({cell} as double)), {cell})", cell)
    text = f"case when {column.native} then {stored} else {text} end"
    if kind != "float":
        text = let("given", text, _without_exponent("given", column.native))
    return Conversion(let("digits", text, _exact("digits", kind)), _complaint(kind))


def _dot_is_decimal(column: Column) -> bool:
    """Whether nothing gives a reason to doubt it."""
    if column.source.decimal:
        return column.source.decimal == "."
    return not (_semicolons(column) or column.shown_nearby(_commas_held))


def _semicolons(column: Column) -> set[int]:
    """Where semicolons part the cells, the comma is likely taken by decimals, and 1.234 may be a thousand."""
    return {order for order, layout in column.cells.layouts.items() if layout.delimiter == ";"}


def _without_exponent(text: str, native: str) -> str:
    """Moves the point, so that no digit passes through a double."""
    parts = rf"regexp_extract({text}, '^([+-]?)(\d+)\.?(\d*)[eE]([+-]?\d{{1,3}})$', ['sign', 'whole', 'rest', 'power'])"
    digits, point = "(part.whole || part.rest)", "(length(part.whole) + try_cast(part.power as integer))::integer"
    moved = f"""part.sign || case
        when {point} <= 0 then '0.' || repeat('0', -{point}) || {digits}
        when {point} <= length({digits}) then left({digits}, {point}) || '.' || substr({digits}, {point} + 1)
        when {point} <= {_MAX_PADDED_DIGITS} or {native} then rpad({digits}, {point}, '0') end"""
    return f"case when {matches(text, _SCIENTIFIC)} then {let('part', parts, moved)} else {text} end"


def _signed(cell: str) -> str:
    """Accountants write (5) and 5- for -5."""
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
        _signed(column.cell),
        f"count(*) filter ({dot} and not {comma})",
        f"count(*) filter ({comma} and not {dot})",
        first_where(f"{dot} and {comma} and contains(text, '.')"),
        first_where(f"{dot} and {comma} and contains(text, ',')"),
    )


def marks_shown(column: Column) -> Iterator[tuple[int, str]]:
    for order, dots, commas, *_ in _marks(column) if _is_number(column) else ():
        yield from ((order, mark) for mark, count in ((".", dots), (",", commas)) if count)


def _commas_held(column: Column) -> Iterator[tuple[int, str]]:
    """Much quicker to ask than `marks_shown`."""
    if _is_number(column):
        held = column.bench.rows(f"select distinct _order from {column.cells.table} where contains({column.cell}, ',')")
        yield from ((order, ",") for (order,) in held)


def _is_number(column: Column) -> bool:
    return column.type.startswith(("integer", "float", "decimal"))


def _comma_files(column: Column) -> list[int]:
    """The files in which this column has a decimal comma."""
    if column.source.decimal:
        return []
    files, semicolons = [], _semicolons(column)
    for order, dots, commas, either_dot, either_comma in _marks(column):
        either = either_dot or either_comma
        if either and commas and dots:
            raise column.ambiguous(order, either, *_DOUBT)
        mark = "," if commas > dots else "." if dots or not either else column.shown_nearby(marks_shown).get(order)
        if mark == ",":
            files.append(order)
        elif not mark:
            # In a plain file, 1.234 is a fraction, and 1,234 is a thousand if it must be whole.
            plain_reading, other = (
                (either_comma, either_dot) if column.type == "integer" else (either_dot, either_comma)
            )
            if doubtful := other or (plain_reading if order in semicolons else None):
                raise column.ambiguous(order, doubtful, *_DOUBT)
    return files


def _exact(text: str, kind: str) -> str:
    """DuckDB's own casts round, so whatever they would round is kept from them."""
    if kind == "float":
        real = f"try_cast({text} as double)"
        vanished = f"{real} = 0 and regexp_matches({text}, '^[^eE]*[1-9]')"
        changed = f"""abs({real}) > 9e15 and {matches(text, r"[+-]?[0-9]*[1-9]")}
            and try_cast({real} as hugeint) is distinct from try_cast({text} as hugeint)"""
        # Adding zero turns -0.0 into 0.0.
        return f"case when {vanished} then null when {changed} then null when isfinite({real}) then {real} + 0.0 end"
    if kind == "integer":
        whole = matches(text, r"[+-]?\d+(\.0*)?")
        return f"case when {whole} then try_cast(split_part({text}, '.', 1) as bigint) end"
    scale = int(kind.rstrip(")").partition(",")[2])
    fits = matches(text, rf"[+-]?\d*(\.\d{{0,{scale}}}0*)?")
    digits = f"length(trim(replace({text}, '.', ''), '+-0'))"
    return f"case when {fits} and {digits} <= {MAX_DECIMAL_DIGITS} then try_cast({text} as {kind}) end"


def _complaint(kind: str) -> str:
    if kind == "integer":
        return (
            "which is not a whole number of up to 64 bits, with all its digits."
            " Correct it, or change the column's entry in `types`."
        )
    if kind == "float":
        return "which is not a number that a float holds. Correct it, or set `decimal` if the mark was misread."
    return (
        f"which does not fit {kind}, or {MAX_DECIMAL_DIGITS} significant digits, without rounding."
        " Correct it, or change the column's entry in `types`."
    )
