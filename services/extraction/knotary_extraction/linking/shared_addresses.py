"""Tells apart the people who write through one address, as the users of a tracker do through its notifier."""

import itertools
import re
import unicodedata
from collections.abc import Sequence

import pyarrow as pa

from knotary.tables.sql import literal
from knotary.tables.workbench import Workbench
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.person_names import full_name_id, is_spelled_in, looks_personal, name_parts

_NOTIFIER = r"^([^@]*[._+-])?(notif(y|ier|ications?)|no[._-]?reply|do[._-]?not[._-]?reply|invitations?)([._+-][^@]*)?@"
_SCHEMA = pa.schema(dict.fromkeys(("email", "name", "id"), pa.string()))
# Enough of an address's names to tell whether it is shared.
_NAMES_COMPARED = 200


def separate_users(bench: Workbench, people: str, matches: str, person: str) -> None:
    """Makes each user of a shared address a person known by name, in the tables of people and of matches.

    Only what senders call themselves shows that an address is shared, since others may call them anything.
    """
    senders = bench.rows(f"""select email, list(distinct name order by name) as names from {people}
        where field = 'from' and email is not null and name is not null
        group by email having len(names) > 1 or regexp_matches(email, {literal(_NOTIFIER)})""")
    if not (shared := [{"email": address} for address, names in senders if _is_shared(address, names)]):
        return
    mentioned = f"entity = {literal(person)}"
    used = bench.rows(f"""
        from (select email, name from {people} union select email, name from {matches} where {mentioned})
        where name is not null and email in (select email from {_table(bench, shared)})""")
    users = [
        {"email": address, "name": name, "id": _user_id(address, name)}
        for address, name in used
        if not _is_its_own(address, name)
    ]
    same = f"email = null, domain = null from {_table(bench, users)} u where (x.email, x.name) = (u.email, u.name)"
    bench.run(f"update {people} x set id = u.id, {same}")
    bench.run(f"update {matches} x set key = [u.id], {same} and {mentioned}")


def id_if_shared(address: str, name: str) -> str:
    """The id that a sender may have besides the address, as far as one mail can tell."""
    return _user_id(address, name) if re.match(_NOTIFIER, address) else _handle(address, name)


def _table(bench: Workbench, rows: list[dict[str, str]]) -> str:
    return bench.append(None, pa.Table.from_pylist(rows, _SCHEMA))


def _is_shared(address: str, names: Sequence[str]) -> bool:
    spellings = {name_parts(_without_service(name)) for name in names}
    if re.match(_NOTIFIER, address):
        return len(spellings) > 1 or any(looks_personal(one) and one[0] in name_lists().given for one in spellings)
    # A nickname or a marriage leaves one word of a name the same. Another alphabet leaves none, so it does not count.
    latin = [words for parts in sorted(spellings) if looks_personal(parts) and (words := _latin_words(parts))]
    return any(one.isdisjoint(other) for one, other in itertools.combinations(latin[:_NAMES_COMPARED], 2))


def _latin_words(parts: Sequence[str]) -> set[str]:
    return set(
        re.findall(r"[a-z]{2,}", unicodedata.normalize("NFKD", " ".join(parts)).encode("ascii", "ignore").decode())
    )


def _is_its_own(address: str, name: str) -> bool:
    """Whether a name is that of the address's owner, or of the service itself."""
    parts = name_parts(_without_service(name))
    labels = re.split(r"[@._+-]", address)
    return is_spelled_in(address, parts) or (bool(parts) and not looks_personal(parts) and parts[0] in labels)


def _user_id(address: str, name: str) -> str:
    """A user's id. A handle such as octavia99 is one person only at that address."""
    name = _without_service(name)
    return (looks_personal(name_parts(name)) and full_name_id(name)) or _handle(address, name)


def _handle(address: str, name: str) -> str:
    return f"{_without_service(name).casefold()} <{address}>"


def _without_service(name: str) -> str:
    return re.sub(r" \(?via \S.*", "", name)
