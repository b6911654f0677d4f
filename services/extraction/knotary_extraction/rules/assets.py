"""Identifiers with check digits. One in ten numbers passes a single digit by chance, so plain ones need their label."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stdnum import casrn, cusip, ean, figi, iban, imei, imo, isbn, isin, iso6346, issn, lei
from stdnum.eu import vat
from stdnum.gb import sedol
from stdnum.gb import vat as british_vat

from knotary_extraction.document import Mention
from knotary_extraction.rules.words import Taken

_VIN_VALUES = dict(zip("0123456789ABCDEFGHJKLMNPRSTUVWXYZ", map(int, "012345678912345678123457923456789"), strict=True))
_VIN_WEIGHTS = (8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2)
_GAP = r"(?:[ \u00a0\u202f-]|[ ]?\r?\n)"


def _is_vin(number: str) -> bool:
    """Checks a vehicle's number, which python-stdnum cannot. The ninth character checks the rest (49 CFR 565.15)."""
    total = sum(_VIN_VALUES[character] * weight for character, weight in zip(number, _VIN_WEIGHTS, strict=True))
    return number[8] == "0123456789X"[total % 11]


def _is_iban(number: str) -> bool:
    """Checks an IBAN by its own digits.

    National checks would refuse the accounts of banks that are newer than the library.
    """
    return bool(iban.is_valid(number, check_country=False))


def _is_vat(number: str) -> bool:
    return bool(british_vat.is_valid(number) if number.startswith("GB") else vat.is_valid(number))


class _Kind(NamedTuple):
    name: str
    pattern: re.Pattern[str]
    valid: Callable[[str], bool]
    label: str


def _kind(name: str, shape: str, valid: Callable[[str], bool], label: str = "") -> _Kind:
    before = rf"\b(?i:{label})(?:[ -]?(?i:number|no|nr|id|code))?[\s.:#-]{{0,4}}" if label else r"(?<![\w/=+%-])"
    return _Kind(name, re.compile(rf"{before}({shape})(?![\w@=+]|[-/.]\d)", re.ASCII), valid, label)


_KINDS = [
    _kind("iban", rf"[A-Z]{{2}}\d\d(?:{_GAP}?[A-Z0-9]){{11,30}}", _is_iban),
    _kind("iban", rf"[a-z]{{2}}\d\d(?:{_GAP}?[a-z0-9]){{11,30}}", _is_iban, "iban"),
    _kind("figi", r"BBG[A-Z0-9]{8}\d", figi.is_valid),
    _kind("isin", r"[A-Z]{2}(?=[A-Z]{0,5}\d)[A-Z0-9]{9}\d", isin.is_valid),
    _kind("lei", r"(?=[A-F\d]{0,17}[G-Z])[A-Z0-9]{18}\d\d", lei.is_valid),
    _kind("lei", r"[A-Z0-9]{18}\d\d", lei.is_valid, "lei"),
    _kind("vin", r"(?=[A-F\d]{0,12}[G-Z])(?=.{3,7}[A-Z])[A-HJ-NPR-Z0-9]{13}\d{4}", _is_vin),
    _kind("vin", r"[A-HJ-NPR-Z0-9]{17}", _is_vin, "vin"),
    _kind("container", r"[A-Z]{3}U ?\d{6}[ -]?\d", iso6346.is_valid),
    _kind("imo", r"\d{7}", imo.is_valid, "imo"),
    _kind("imei", r"\d(?:[ -]?\d){14}", imei.is_valid, "imei"),
    _kind("isbn", r"\d(?:[ -]?[\dX]){9,12}", isbn.is_valid, r"isbn(?:-1[03])?"),
    _kind("issn", r"\d{4}-?\d{3}[\dX]", issn.is_valid, "issn"),
    _kind("gtin", r"\d{8,14}", ean.is_valid, r"(?:gtin|ean|upc)(?:-\d\d?)?"),
    _kind("cusip", r"[A-Z0-9]{8}\d", cusip.is_valid, "cusip"),
    _kind("sedol", r"[A-Z0-9]{6}\d", sedol.is_valid, "sedol"),
    _kind("cas", r"\d{2,7}-\d\d-\d", casrn.is_valid, "cas(?: rn)?"),
    _kind("vat", r"[A-Z]{2}(?: ?[A-Z0-9]){7,12}", _is_vat, r"vat(?: reg\.?| registration)?|ust-?idnr|tva|btw|iva"),
]
# One pass finds where any kind could begin. Each that needs no label begins with four capitals or digits.
_BEGINNING = re.compile(
    rf"\b(?=\w)(?=[A-Z0-9]{{4}}|(?i:{'|'.join(kind.label for kind in _KINDS if kind.label)}))", re.ASCII
)


def find_assets(text: str, taken: Taken) -> Iterator[Mention]:
    beginnings = [found.start() for found in _BEGINNING.finditer(text.rstrip("\0\n"))]
    for kind in _KINDS if beginnings else ():
        position = 0
        for beginning in beginnings:
            if beginning < position or not (match := kind.pattern.match(text, beginning)):
                continue
            start, position = match.start(1), match.start(1) + 1
            # A number written in groups may run on into the next word, so each group may be its last.
            for group in reversed(list(re.finditer(r"\w+", match[1]))):
                end, number = start + group.end(), re.sub(r"\W", "", match[1][: group.end()]).upper()
                if taken.is_free(start, end) and kind.valid(number):
                    name = _usual_form(kind.name, number)
                    yield taken.take(
                        Mention(start, end, kind.name, "Asset", [f"{kind.name}:{name}"], name=name, kind=kind.name)
                    )
                    break


def _usual_form(kind: str, number: str) -> str:
    return str(isbn.to_isbn13(number) if kind == "isbn" else casrn.compact(number) if kind == "cas" else number)
