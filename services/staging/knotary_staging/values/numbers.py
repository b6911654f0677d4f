"""Integers, floats and decimals, with the decimal mark and the thousands marks that the column uses."""

from knotary.sql import literal
from knotary_staging.values.column import Column, Conversion, by_file, first_where, let, matches

# Cypher holds a decimal as a double, which keeps this many digits whatever they are.
MAX_DECIMAL_DIGITS = 15

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_EXPONENT = r"([eE][+-]?\d+)?"


def number(column: Column) -> Conversion:
    plain = r"[+-]?\d+" if column.type == "integer" else rf"[+-]?\d+(\.\d+)?{_EXPONENT}"
    dot_is_decimal = column.source.decimal == "." or not (column.source.decimal or _semicolons(column))
    if (dot_is_decimal or column.type == "integer") and column.all_match(plain):
        sql = f"try_cast({column.cell} as bigint)" if column.type == "integer" else _exact(column.cell, column.type)
    else:
        signed = _signed(column.cell)
        dot, comma = (let("text", signed, _canonical("text", mark)) for mark in ".,")
        text = comma if column.source.decimal == "," else by_file(_comma_files(column, signed), comma, dot)
        sql = let("digits", text, _exact("digits", column.type))
    return Conversion(sql, _complaint(column.type))


def _semicolons(column: Column) -> set[int]:
    """Where semicolons part the cells, the comma is likely taken by decimals, and 1.234 may be a thousand."""
    return {order for order, layout in enumerate(column.cells.layouts) if layout.delimiter == ";"}


def _signed(cell: str) -> str:
    """Accountants write (5) and 5- for -5."""
    return rf"regexp_replace(replace({cell}, chr(8722), '-'), '^(?:\((.*)\)|(.*\d)-)$', '-\1\2')"


def _group_marks(decimal_mark: str) -> str:
    return f"[{',' if decimal_mark == '.' else '.'}{_SPACES}]"


def _written_with(text: str, mark: str) -> str:
    group = _group_marks(mark)
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return matches(text, rf"[+-]?(({whole})([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}")


def _canonical(text: str, mark: str) -> str:
    ungrouped = f"regexp_replace({text}, {literal(_group_marks(mark))}, '', 'g')"
    return f"case when {_written_with(text, mark)} then replace({ungrouped}, ',', '.') end"


def _comma_files(column: Column, text: str) -> list[int]:
    """The files in which this column has a decimal comma."""
    if column.source.decimal:
        return []
    dot, comma = _written_with("text", "."), _written_with("text", ",")
    files, semicolons = [], _semicolons(column)
    for order, dots, commas, either_dot, either_comma in column.survey(
        text,
        f"count(*) filter ({dot} and not {comma})",
        f"count(*) filter ({comma} and not {dot})",
        first_where(f"{dot} and {comma} and contains(text, '.')"),
        first_where(f"{dot} and {comma} and contains(text, ',')"),
    ):
        if commas > dots:
            files.append(order)
        elif not dots:
            # In a plain file, 1.234 is a fraction, and 1,234 is a thousand if it must be whole.
            plain_reading, other = (
                (either_comma, either_dot) if column.type == "integer" else (either_dot, either_comma)
            )
            if doubtful := other or (plain_reading if order in semicolons else None):
                raise column.ambiguous(
                    order, doubtful, "which mark is the decimal one", '`decimal: "."` or `decimal: ","`'
                )
    return files


def _exact(text: str, kind: str) -> str:
    """DuckDB's own casts round, so whatever they would round is kept from them."""
    if kind == "float":
        # Adding zero turns -0.0 into 0.0.
        return f"case when isfinite(try_cast({text} as double)) then try_cast({text} as double) + 0.0 end"
    if kind == "integer":
        whole = matches(text, r"[+-]?\d+(\.0*)?")
        return f"case when {whole} then try_cast(split_part({text}, '.', 1) as bigint) end"
    scale = int(kind.rstrip(")").partition(",")[2])
    fits = matches(text, rf"[+-]?\d*(\.\d{{0,{scale}}}0*)?")
    digits = f"length(trim(replace({text}, '.', ''), '+-0'))"
    return f"case when {fits} and {digits} <= {MAX_DECIMAL_DIGITS} then try_cast({text} as {kind}) end"


def _complaint(kind: str) -> str:
    if kind == "integer":
        return "which is not a whole number of up to 64 bits. Correct it, or change the column's entry in `types`."
    if kind == "float":
        return "which is not a number. Correct it, or set the source's `decimal` if the mark was misread."
    return (
        f"which does not fit {kind}, or {MAX_DECIMAL_DIGITS} significant digits, without rounding."
        " Correct it, or change the column's entry in `types`."
    )
