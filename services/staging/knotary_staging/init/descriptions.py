"""Finds the columns that name a table's rows, and those that place them on the globe."""

import re

from knotary.errors import listed
from knotary.tables.sql import value
from knotary.tables.workbench import Workbench
from knotary.types import type_named
from knotary_staging.init.keys import NEARLY_UNIQUE
from knotary_staging.init.table import Table
from knotary_staging.init.words import squashed, words

_GIVEN_NAME = re.compile(
    r"(first|given|fore|f|christian)(name|nm)s?|name(first|given)|first|given|vorname|pr[eé]nom|nombres?|voornaam|nome"
    r"|f[oö]rnamn|fornavn|imi[eę]"
)
_FAMILY_NAME = re.compile(
    r"(last|family|sur|l)(name|nm)|name(last|family)|last|family|nachname|familienname|nom(defamille)?|apellidos?"
    r"|achternaam|cognome|sobrenome|efternamn|e[tf]ternavn|nazwisko"
)
_NAMES = ("name", "nm", "naam", "nom", "nome", "nombre", "namn", "navn", "nazwa", "bezeichnung", "名称", "название")
_QUALIFIERS = ("", "full", "display", "company", "legal", "official", "common", "long", "business", "short")
_TITLES = ("title", "titel", "titre", "titulo", "título", "label", "libelle", "libellé", "firma", "razonsocial")
_OTHERS = ("name", "title", "description", "desc", "summary", "subject", "company", "organisation", "organization")
_MAX_NAME_CHARACTERS = 80
_AXES = {
    "lat": (re.compile(r"lat|latitud[eo]?|latitudine|breite|breitengrad"), 90),
    "lon": (re.compile(r"lon|lng|long|longitud[eo]?|longitudine|l(ä|ae)nge(ngrad)?"), 180),
}


def choose_name(table: Table) -> None:
    texts = {
        squashed(column): column
        for column, counts in table.counts.items()
        if table.type_of(column) == "text" and counts.filled > counts.numeric
    }
    # A name may say whose it is, before or after: by the table's noun, or by a prefix that all its columns have.
    prefixes = {words(column)[0] for column in table.columns if words(column)}
    owners = ["".join(table.noun), table.noun[-1], *(prefixes if len(prefixes) == 1 else ()), ""]

    def called(choices: list[str]) -> list[str]:
        spellings = (one for name in choices for owner in owners for one in (owner + name, name + owner))
        return [texts[name] for name in spellings if name in texts][:1]

    def matching(pattern: re.Pattern[str]) -> list[str]:
        return [texts[name] for name in texts if any(pattern.fullmatch(name.removeprefix(one)) for one in owners)][:1]

    given, family = matching(_GIVEN_NAME), matching(_FAMILY_NAME)
    whole = called([qualifier + name for qualifier in _QUALIFIERS for name in _NAMES])
    # In German, Name beside Vorname is the family name.
    family = family or (whole if given and squashed(given[0]) == "vorname" else [])
    if given and family and (not whole or whole in (given, family)):
        whole = given + family
    # Any other must nearly tell the rows apart: an order is not named after the person whom it is shipped to.
    telling = [
        column
        for name, column in texts.items()
        if (name.endswith(_OTHERS) or name in owners[:2]) and table.counts[column].longest <= _MAX_NAME_CHARACTERS
        if table.counts[column].distinct >= NEARLY_UNIQUE * table.different_rows
    ]
    table.name = whole or called(list(_TITLES)) or telling[:1]


def choose_location(bench: Workbench, table: Table) -> None:
    """Takes a latitude and a longitude whose names are otherwise the same, such as stop_lat and stop_lon."""
    pairs: dict[tuple[str, ...], dict[str, str]] = {}
    for column in table.columns:
        for axis, (pattern, limit) in _AXES.items():
            rest = tuple(word for word in words(column) if not pattern.fullmatch(word))
            if len(rest) < len(words(column)) and _holds_degrees(bench, table, column, limit):
                pairs.setdefault(rest, {})[axis] = column
    found = [pairs[rest] for rest in sorted(pairs, key=len) if len(pairs[rest]) == len(_AXES)]
    if not found:
        return
    table.location = {axis: found[0][axis] for axis in _AXES}
    table.types |= {column: "float" for column in found[0].values() if table.type_of(column) == "integer"}
    if others := [column for pair in found[1:] for column in pair.values()]:
        table.doubts.append(f"a node has one `location`, so {listed(others)} are only numbers.")


def _holds_degrees(bench: Workbench, table: Table, column: str, limit: int) -> bool:
    """Whether nearly all of a column's values are numbers up to a limit. A build counts the others, and goes on."""
    if type_named(table.type_of(column)).convention != "decimal":
        return False
    fits = f"abs(try_cast(replace({value(column)}, ',', '.') as double)) <= {limit}"
    [(share,)] = bench.rows(f"select avg(({fits})::integer) from {table.different}")
    return bool(share and share >= NEARLY_UNIQUE)
