"""Finds a name for an address that its own header leaves bare."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from knotary_extraction.document import Mailbox
from knotary_extraction.formats.headers import Headers
from knotary_extraction.rules.person_names import is_spelled_in, looks_personal, name_parts

# Tools that export a mail store keep each header as the store showed it, under these names.
_AS_SHOWN = {"from": "x-from", "to": "x-to", "cc": "x-cc", "bcc": "x-bcc"}
_NAME = re.compile(r"[^\W\d_][\w .,'\u2019()-]{2,80}")
# Each bare address is compared with each name.
_MAX_COMPARISONS = 1_000_000


def with_display_names(headers: Headers, people: Sequence[tuple[str, Mailbox]]) -> list[tuple[str, Mailbox]]:
    """The people of a mail, each bare address with the name that another header has for it."""
    if all(person.name for _, person in people):
        return list(people)
    others = [one for field in ("sender", "reply-to") for one in headers.mailboxes(field)]
    names = {one.address: one.name for one in reversed([*(person for _, person in people), *others]) if one.name}
    for field, shown in _AS_SHOWN.items():
        addresses = [person.address for where, person in people if where == field and person.address]
        names = _paired(addresses, list(_entries(headers.text(shown))), sure=field == "from") | names
    return [(field, one if one.name else one._replace(name=names.get(one.address))) for field, one in people]


def _entries(shown: str) -> Iterator[tuple[str, str]]:
    """Each name in a header as shown, with whatever stands for its address, if anything does."""
    for entry in shown.split(">"):
        written, _, address = entry.partition("<")
        *earlier, name = _names(written)
        yield from ((one, "") for one in earlier)
        yield name, address.lower()


def _names(written: str) -> list[str]:
    """Splits names at commas, except that of "Varga, Ines"."""
    names: list[str] = []
    for piece in written.split(","):
        # Outlook tells a contact's addresses apart by a label.
        piece = re.sub(r"\\?\(E-?mail ?\d?\\?\)", "", piece).strip("'\" ")
        if names and re.fullmatch(r"[^\s@]+", names[-1]):
            names[-1] += f", {piece}"
        else:
            names.append(piece)
    return names


def _paired(addresses: Sequence[str], entries: Sequence[tuple[str, str]], *, sure: bool) -> dict[str | None, str]:
    """The name of each address. The two lists may differ in order and length, so position says nothing."""
    named = [(name, address) for name, address in entries if _NAME.fullmatch(name)]
    known = set(addresses)
    found: dict[str | None, str] = {address: name for name, address in named if address in known}
    # A name that stands beside another Internet address is that address's.
    free = {name for name, address in named if not re.fullmatch(r"(?!imcea)[^\s/]+@\S+\.\S+", address)}
    if sure and len(addresses) == len(free) == 1:
        return {addresses[0]: free.pop()} | found
    if len(known) * len(free) > _MAX_COMPARISONS:
        return found
    personal = {name: parts for name in sorted(free) if looks_personal(parts := name_parts(name))}
    pairs = [(one, name) for one in known for name, parts in personal.items() if is_spelled_in(one, parts)]
    uses = Counter(side for pair in pairs for side in pair)
    return {address: name for address, name in pairs if uses[address] == uses[name] == 1} | found
