"""The conversion of each property type."""

from knotary.formats.table_header import MAX_ROW_BYTES
from knotary.tables.sql import commas, literal
from knotary_staging.values.column import Column, Conversion
from knotary_staging.values.numbers import number
from knotary_staging.values.times import date_or_time

# Excel writes these in the language of its user.
_TRUE = ("true", "t", "yes", "y", "1", "on", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar")
_FALSE = ("false", "f", "no", "n", "0", "off", "falsch", "nein", "faux", "non", "falso", "onwaar")


def conversion(column: Column) -> Conversion:
    if column.type == "text":
        return _text(column)
    if column.type == "list":
        return _list(column)
    if column.type == "boolean":
        sql, complaint = _boolean(column)
    else:
        sql, complaint = date_or_time(column) if column.type in ("date", "timestamp") else number(column)
    return Conversion(
        sql, f"{complaint} If it stands for no value, list it in {column.cells.first_file.option('nulls')}."
    )


def _text(column: Column) -> Conversion:
    text = f"nfc_normalize({column.cell})"
    if column.only_written:  # The CSV reader has seen to both.
        return Conversion(text, "")
    # DuckDB's normalisation would cut the text at a NUL.
    sound = f"strlen({column.cell}) <= {MAX_ROW_BYTES} and not contains({column.cell}, chr(0))"
    return Conversion(
        f"case when {sound} then {text} end", f"which holds a NUL, or is longer than {MAX_ROW_BYTES // 2**20} MiB."
    )


def _boolean(column: Column) -> Conversion:
    true, false = (f"lower({column.cell}) in ({commas(map(literal, words))})" for words in (_TRUE, _FALSE))
    return Conversion(f"case when {true} then true when {false} then false end", "which is not true or false.")


def _list(column: Column) -> Conversion:
    cell = column.cell
    flat = f"json_type({cell}) = 'ARRAY' and not list_has_any(json_type({cell}, '$[*]'), ['ARRAY', 'OBJECT'])"
    flat += rf" and not regexp_matches({cell}, '(^|[^\\])(\\\\)*\\u0000')"
    flat += f" and strlen({cell}) <= {MAX_ROW_BYTES}"
    # Numbers are put in quotes first: DuckDB would pass them through a double.
    texts = rf"""regexp_replace({cell}, '"((?:[^"\\]|\\.)*)"|(-?\d[-+.\deE]*)', '"\1\2"', 'g')"""
    items = f"list_transform(json_extract_string({texts}, '$[*]'), lambda item: nfc_normalize(trim(item)))"
    return Conversion(
        f"case when json_valid({cell}) then case when {flat} then {items} end end",
        'which is not a list such as ["a", "b"].'
        " To keep it as it is, make it text in `types`; an end splits text by `separator`.",
    )
