"""Decides what becomes of one document and its attachments."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from knotary.formats.unread import why_unreadable
from knotary.screening.hashes import ForgottenDocuments
from knotary.screening.screened import Screened
from knotary_extraction.document import Document, Mailbox, Outcome
from knotary_extraction.formats.charsets import without_wide_characters
from knotary_extraction.formats.files import Raw
from knotary_extraction.formats.mail import parse_mail
from knotary_extraction.linking.shared_addresses import id_if_shared
from knotary_extraction.parsing.read import NOT_A_FORMAT, is_outlook
from knotary_extraction.rules.person_names import person_id

_ADDRESS = re.compile(r"(?<![\w.+'-])[.']*+([\w.+'-]{1,64}+@[\w-]++(?:\.[\w-]++)+)")
# A part with this header and no content is passed over.
_EMPTY_PART = b"Content-Type: application/octet-stream"


@dataclass
class Verdicts:
    forgotten: ForgottenDocuments
    # Whether what cannot be read goes too.
    strict: bool
    read: Callable[[Raw], Outcome]
    result: Screened

    def left_of(self, raw: Raw, outcome: Outcome) -> bytes | None:
        """What is left of a document, with as many lines as it had: nothing, if it goes. None if all of it stays."""
        main, *attached = outcome.documents
        if not self._goes(main) and any(map(self._goes, attached)):
            mail, documents = raw, outcome.documents
            if is_outlook(raw):
                mail = raw._replace(content=_as_plain_mail(raw.content))
                documents = self.read(mail).documents
            content, parts = _without_parts(mail.content, [_line_of(one) for one in documents if self._goes(one)])
            left = mail._replace(content=content)
            if not (any(map(self._goes, self.read(left).documents)) or self._has_address(left)):
                self._note(raw, [one for one in documents[1:] if any(_line_of(one) in part for part in parts)])
                return content
        elif not (self._goes(main) or self._has_address(raw)):
            return None
        self._note(raw, outcome.documents)
        return b""

    def _goes(self, document: Document) -> bool:
        return self._is_in_doubt(document) or self.forgotten.takes(document.id, _persons_in(document))

    def _is_in_doubt(self, document: Document) -> bool:
        """Whether a document has text that could not be read. Pictures and the like have none for any reader."""
        never_read = document.unread == NOT_A_FORMAT or why_unreadable(document.name or "")
        return self.strict and bool(document.unread) and not never_read

    def _has_address(self, raw: Raw) -> bool:
        """Looks in what no reader gives as text: other headers, links, and files in formats that are not read."""
        # Without its zeros, the ASCII of UTF-16 reads as any other.
        text = raw.content.replace(b"\0", b"").decode(errors="replace")
        return self.forgotten.takes("", _addresses_in(text))

    def _note(self, raw: Raw, documents: Sequence[Document]) -> None:
        for document in documents:
            if self._is_in_doubt(document):
                self.result.screening.unread += 1
            else:
                self.result.screening.documents += 1
            self.result.note(raw.line, raw.member, document.title or document.name or "", document=document.id)


def _persons_in(document: Document) -> Iterator[str]:
    """The ids and addresses of all who sent a document, got it, or are named in it."""
    named = [one for one in document.found if one.entity == "Person"]
    yield from (key for one in named for key in one.key)
    for person in [*(person for _, person in document.people), *(Mailbox(one.email, one.name) for one in named)]:
        yield person_id(document.id, person)
        if person.address and person.name:
            yield id_if_shared(person.address, person.name)
    yield from _addresses_in(f"{document.name}\n{document.title}\n{document.text}")


def _addresses_in(text: str) -> set[str]:
    return set(_ADDRESS.findall(text)) if "@" in text else set()


def _line_of(document: Document) -> int:
    return document.places[0].line


def _as_plain_mail(content: bytes) -> bytes:
    """An Outlook file cannot have a part cut out of it. As plain mail it can, and that is read under its name too."""
    from knotary_extraction.formats.outlook import outlook_message  # Slow to import.

    message = outlook_message(content)
    for number, part in enumerate(one for one in message.walk() if one.get_content_maintype() == "multipart"):
        part.set_boundary(f"=_part_{number}_")  # Python's own are random.
    return message.as_bytes()


def _without_parts(mail: bytes, on_lines: Sequence[int]) -> tuple[bytes, list[range]]:
    """A mail in which the attachments on some lines are blank, and the lines of those."""
    lines = without_wide_characters(mail).splitlines(keepends=True)
    starts = sorted(one.where.start.line for one in parse_mail(mail).attachments)
    parts = []
    for start in {max((one for one in starts if one <= line), default=1) for line in on_lines}:
        boundary = lines[start - 2].strip() if start > 1 else b""
        if boundary.startswith(b"--"):
            ends = (
                n for n, line in enumerate(lines[start:], start + 1) if line.strip() in (boundary, boundary + b"--")
            )
            parts.append(part := range(start, next(ends, len(lines) + 1)))
            lines[start - 1 : part.stop - 1] = [_EMPTY_PART + b"\r\n", *[b"\r\n"] * (len(part) - 1)]
    return b"".join(lines), parts
