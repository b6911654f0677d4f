"""What the names of tables and columns say."""

import re
from collections.abc import Collection, Sequence
from functools import cache

ID_WORDS = frozenset(["id", "ids", "code", "key", "no", "nr", "num", "number", "ref", "fk", "pk", "uuid", "guid"])
_LABELS = ID_WORDS | frozenset(
    """zip zipcode postcode postal plz phone telephone tel mobile fax extension ext sku ean upc gtin isbn issn iban bic
    ssn vat barcode serial account pin version ip fips imei identifier reference""".split()  # noqa: SIM905
)
PREPOSITIONS = ("to", "by", "of", "in", "at", "for", "from", "with", "via", "on")
MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
_MEASURES = frozenset(
    """age amount balance cost count depth distance duration fee height hours length level milliseconds minutes points
    price qty quantity rank rate rating salary score seconds size sum total units value weight width""".split()  # noqa: SIM905
)
# Words in a table's name that say nothing of its rows.
_FILLERS = ("tbl", "dim", "fact", "export", "raw", "stg", "data", "dataset", "list", "master", "all", "dump", "latest")
_NO_IDS = re.compile(r"(pa|val|b|liqu|ac|gr|hybr|flu|sol|hum|lip|rap|vo|^m|^k|^a)id$")
_PLURALS = {
    r"people$": "person",
    r"children$": "child",
    r"(series|species|news|ss|us|is|ics|alias|gas)$": r"\1",
    r"(movie|cookie)s$": r"\1",
    r"(?<=\w\w)ies$": "y",
    r"(ss|x|ch|sh|status|bus|campus|alias)es$": r"\1",
    r"(?<=\w\w)s$": "",
}


@cache
def words(name: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+", parted.lower())


def squashed(name: str) -> str:
    return "".join(words(name))


def noun_of(table: str) -> list[str]:
    """What one row is: `dim_order_lines_2026` gives order, line."""
    parts = [word for word in words(table) if not re.fullmatch(rf"\w?\d+\w?|{MONTH}", word)]
    return singular([word for word in parts if word not in _FILLERS] or parts or ["item"])


def singular(parts: Sequence[str]) -> list[str]:
    return [*parts[:-1], *map(_singular, parts[-1:])]


@cache
def _singular(word: str) -> str:
    pattern = next((pattern for pattern in _PLURALS if re.search(pattern, word)), None)
    return re.sub(pattern, _PLURALS[pattern], word) if pattern else word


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
    joined = re.search(r"id$|code$|\w{4}key$|phone$|nummer$|^zip", parts[-1]) and not _NO_IDS.search(parts[-1])
    return is_id(column, nouns) or parts[-1] in _LABELS or bool(joined) or column.endswith("#")


def is_row_number(column: str) -> bool:
    """Whether a column only numbers the rows of one export, so that the next may number them otherwise."""
    return bool(re.fullmatch(r"(key|row|object|s[lr]?)(id|no|nr|num|number)|row|index|idx|unnamed0", squashed(column)))


def is_measure(column: str) -> bool:
    return not (_MEASURES.isdisjoint(words(column)) or is_id(column))


def endings(parts: Sequence[str]) -> set[str]:
    """Each run of words that a name ends with, joined: ship, to, port gives shiptoport, toport and port."""
    return {"".join(parts[start:]) for start in range(len(parts))}


def unused(name: str, taken: set[str], joint: str = "_") -> str:
    """A name, numbered if need be, that is not in `taken`, which ignores case. It is added there."""
    number, free = 1, name
    while free.casefold() in taken:
        number += 1
        free = f"{name}{joint}{number}"
    taken.add(free.casefold())
    return free
