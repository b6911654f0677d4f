"""The persons whom a document has named so far, by each way of naming them."""

import re
from functools import cached_property

from knotary_extraction.document import Document, Mailbox
from knotary_extraction.rules.name_lists import name_lists
from knotary_extraction.rules.person_names import looks_personal, name_parts, person_id
from knotary_extraction.rules.vocabulary import PARTICLES, STOP_WORDS

# It looks back for the start of the word, since `re` is quick only to find a pattern that begins with letters.
_GIVEN_AND_SURNAME = re.compile(r"([A-Z](?<!\w.)[a-z]{2,20})(?: [A-Z]\.?)? \n?(?=([A-Z][\w'-]+))")


class KnownPersons:
    """The persons of one document so far. A name that fits two of them names neither."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._full: dict[tuple[str, ...], dict[str, Mailbox]] = {}
        self._short: dict[tuple[str, ...], dict[str, Mailbox]] = {}
        guests = [Mailbox(one.email, one.name) for one in document.found if one.entity == "Person"]
        # A mail's readers do not see its Bcc, so its words cannot rely on that. Nor may they give it away in a view.
        for person in [*(mailbox for field, mailbox in document.people if field != "bcc"), *guests]:
            if looks_personal(name_parts(person.name or "")):
                self.add(person)

    def add(self, person: Mailbox) -> None:
        parts, identity = name_parts(person.name or ""), person_id(self._document.id, person)
        surname = next((n for n, part in enumerate(parts) if n and part in PARTICLES), len(parts) - 1)
        for full in {parts, parts[:1] + parts[surname:]} if len(parts) > 1 else ():
            self._full.setdefault(full, {}).setdefault(identity, person)
        for short in {parts[:1], parts[:surname], parts[surname:], parts[-1:]}:
            if short and len(short[-1]) > 1:
                self._short.setdefault(short, {}).setdefault(identity, person)

    def knows(self, parts: tuple[str, ...]) -> bool:
        return parts in self._full or parts in self._short

    def only(self, parts: tuple[str, ...]) -> Mailbox | None:
        named = self._full.get(parts) or self._short.get(parts, {})
        if len(named) != 1:
            return None
        [person] = named.values()
        whole = name_parts(person.name or "")
        is_given = len(parts) == 1 < len(whole) and parts[0] == whole[0]
        return None if is_given and not self._surnames_after.get(parts[0], set()) <= set(whole) else person

    @cached_property
    def _surnames_after(self) -> dict[str, set[str]]:
        """The surnames that follow each given name anywhere in the text, also in what it quotes.

        A name counts for its beginnings too, since Christopher Reed may be the one whom others call Chris.
        """
        surnames: dict[str, set[str]] = {}
        for given, surname in _GIVEN_AND_SURNAME.findall(self._document.text):
            if given.lower() in name_lists().given and surname.lower() not in STOP_WORDS:
                for length in range(3, len(given) + 1):
                    surnames.setdefault(given[:length].lower(), set()).add(surname.lower().removesuffix("'s"))
        return surnames
