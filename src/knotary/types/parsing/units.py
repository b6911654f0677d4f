"""Currency and percent signs around numbers. They are taken off where all of a column's are the same."""

from typing import NamedTuple

from knotary.errors import listed
from knotary.types.parsing.column import Column, Conversion, matches, with_null_advice
from knotary.values.sql import literal

_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PKR|PLN"
    "|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
CURRENCY = rf"[A-Z]{{0,3}}\p{{Sc}}|{_CODES}|[kK]r\.?|zł|Kč|Fr\.|Rs\.?|円|元"
_SIGN = r"[-+(\x{2212}]?"
# A currency before a number, where accountants write a dash for zero; and a currency or a percent sign after one.
_BEFORE = rf"^({_SIGN})\pZ*({CURRENCY})\pZ*({_SIGN}[.,]?\d.*|-)$"
_AFTER = rf"^(.*\d\)?)\pZ*({CURRENCY}|%)([-)]?)$"


class Units(NamedTuple):
    """The signs that a column's numbers have."""

    signs: list[str]
    # Whether a number other than zero has none.
    some_bare: bool

    @property
    def is_percent(self) -> bool:
        return self.signs == ["%"] and not self.some_bare

    @property
    def doubt(self) -> str:
        """Why its numbers cannot be compared, if they cannot."""
        if len(self.signs) > 1:
            return f"mixes {listed(self.signs)}"
        return "has numbers with and without %" if self.signs == ["%"] and self.some_bare else ""


def units_of(column: Column) -> Units:
    if column.all_match(r"[^\pL\p{Sc}%]*"):
        return Units([], some_bare=True)
    bare = f"text = '' and {matches('cell', r'[^a-zA-Z]*[1-9][^a-zA-Z]*')}"
    files = column.survey(unit_in(column.cell), "list(distinct text) filter (text <> '')", f"bool_or({bare})")
    return Units(sorted({sign for _, signs, _ in files for sign in signs or ()}), any(one[2] for one in files))


def unit_in(cell: str) -> str:
    """SQL for a cell's currency or percent sign, which is empty if it has none."""
    before, after = (f"regexp_extract({cell}, {literal(pattern)}, 2)" for pattern in (_BEFORE, _AFTER))
    return f"coalesce(nullif({before}, ''), {after})"


def without_unit(cell: str) -> str:
    """SQL for a cell without its currency or percent sign."""
    before, after = (rf"regexp_replace({cell}, {literal(pattern)}, '\1\3')" for pattern in (_BEFORE, _AFTER))
    return f"case when {matches(cell, _BEFORE)} then regexp_replace({before}, '^-$', '0') else {after} end"


def number_conversion(column: Column, sql: str, complaint: str) -> Conversion:
    """A conversion to numbers, whose complaint is about the column's signs where those are why it fails."""
    if (units := units_of(column)).doubt:
        advice = "Leave it as text, and `compute` the number and its unit as two properties."
        complaint = f"but that column {units.doubt}, so its numbers cannot be compared. {advice}"
        return Conversion(sql, complaint, units.doubt)
    conversion = with_null_advice(column, sql, complaint + " 5% is read as 0.05." * units.is_percent)
    return conversion._replace(units="".join(units.signs))
