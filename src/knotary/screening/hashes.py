"""The salted hashes by which a ledger knows forgotten values without holding them."""

import hashlib
from collections.abc import Iterable

from knotary.v1.record_pb2 import Forgotten


def salted(salt: str, parts: Iterable[str | None]) -> bytes:
    """The hash of a value with one part or several. Each part's length goes first, so no two values run together."""
    framed = "".join("-" if part is None else f"{len(part)}:{part}" for part in parts)
    return hashlib.sha256((salt + framed).encode(errors="replace")).digest()


def salted_caseless(salt: str, parts: Iterable[str | None]) -> bytes:
    return salted(salt, (part and part.casefold() for part in parts))


class ForgottenDocuments:
    """Tells which documents go."""

    def __init__(self, forgotten: Forgotten) -> None:
        self._salt, self._persons, self._documents = forgotten.salt, set(forgotten.persons), set(forgotten.documents)

    def __bool__(self) -> bool:
        return bool(self._persons or self._documents)

    def takes(self, document: str, persons: Iterable[str]) -> bool:
        """Whether a document goes, given its id, and the ids and addresses of those in its headers and its text."""
        return salted(self._salt, [document]) in self._documents or any(
            salted_caseless(self._salt, [person]) in self._persons for person in persons
        )
