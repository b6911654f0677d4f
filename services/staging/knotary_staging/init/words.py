"""What the names of tables and columns say."""

import re
from collections.abc import Collection

ID_WORDS = frozenset(["id", "code", "key", "no", "nr", "num", "number", "ref", "fk", "pk", "uuid", "guid"])
_LABELS = ID_WORDS | frozenset(
    """zip zipcode postcode postal plz phone telephone tel mobile fax extension ext sku ean upc gtin isbn issn iban bic
    ssn vat barcode serial account pin version ip fips imei identifier reference""".split()  # noqa: SIM905
)
_PLURALS = {
    r"people$": "person",
    r"children$": "child",
    r"(series|species|news|ss|us|is|ics|alias|gas)$": r"\1",
    r"(movie|cookie)s$": r"\1",
    r"(?<=\w\w)ies$": "y",
    r"(ss|x|ch|sh|status|bus|campus|alias)es$": r"\1",
    r"(?<=\w\w)s$": "",
}


def words(name: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+", parted.lower())


def squashed(name: str) -> str:
    return "".join(words(name))


def noun_of(table: str) -> list[str]:
    """What one row is: `dim_order_lines_2026` gives order, line."""
    parts = [word for word in words(table) if not re.fullmatch(r"\w?\d+\w?", word)]
    parts = [word for word in parts if word not in ("tbl", "dim", "fact", "export")] or parts or ["item"]
    pattern = next((pattern for pattern in _PLURALS if re.search(pattern, parts[-1])), None)
    return [*parts[:-1], re.sub(pattern, _PLURALS[pattern], parts[-1]) if pattern else parts[-1]]


def subject(column: str, nouns: Collection[str] = ()) -> list[str]:
    """A column's words without those that only say that it is an id."""
    if space := re.search(r"ID\((.+)\)$", column):  # Neo4j's import files.
        return words(space[1])
    parts = words(column)
    if parts and parts[-1] in ID_WORDS:
        return parts[:-1]
    if parts[:1] in (["id"], ["fk"]):
        return parts[1:]
    stems = (parts[0].removesuffix(end) for end in sorted(ID_WORDS) if len(parts) == 1 and parts[0].endswith(end))
    return next(([stem] for stem in stems if stem in nouns), parts)


def is_id(column: str, nouns: Collection[str] = ()) -> bool:
    return subject(column, nouns) != words(column)


def is_label(column: str, nouns: Collection[str] = ()) -> bool:
    """Whether a column's digits name something, and count nothing."""
    parts = words(column) or [""]
    joined = re.search(r"(?<!pa)(?<!val)(?<!b)(?<!liqu)(?<!ac)id$|code$|phone$|nummer$|^zip", parts[-1])
    return is_id(column, nouns) or parts[-1] in _LABELS or bool(joined) or column.endswith("#")


def unused(name: str, taken: set[str], joint: str = "_") -> str:
    """A name, numbered if need be, that is not in `taken`, which ignores case. It is added there."""
    number, free = 1, name
    while free.casefold() in taken:
        number += 1
        free = f"{name}{joint}{number}"
    taken.add(free.casefold())
    return free
