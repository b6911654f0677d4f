"""What the reader of a format gives."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from knotary_extraction.document import UnreadableError, check_length, clean, one_line

_BETWEEN_SECTIONS = "\n\n"
_MAX_TITLE_CHARACTERS = 300


class Section(NamedTuple):
    """A stretch of text, with its page, slide or worksheet if the format has those."""

    text: str
    page: int | None = None
    sheet: str | None = None
    # For a worksheet, the numbers of the rows that its last lines show.
    rows: Sequence[int] = ()


class Content(NamedTuple):
    sections: list[Section]
    title: str | None = None

    @property
    def text(self) -> str:
        return _BETWEEN_SECTIONS.join(section.text for section in self.sections)

    def starts(self) -> Iterator[tuple[int, Section]]:
        """Each section, with the place in the text where it starts."""
        start = 0
        for section in self.sections:
            yield start, section
            start += len(section.text) + len(_BETWEEN_SECTIONS)


def content_of(sections: Iterable[Section], *titles: str | None) -> Content:
    """The sections that have text, made fit to store, under the first title that is not blank."""
    filled, length = [], 0
    for section in sections:
        if text := clean(section.text):
            check_length(length := length + len(text))
            filled.append(section._replace(text=text))
    return Content(filled, first_title(*titles))


def first_title(*titles: str | None) -> str | None:
    return next(filter(None, (one_line(clean(title or ""))[:_MAX_TITLE_CHARACTERS] for title in titles)), None)


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turns whatever a library raises for a bad file into one reason.

    The library's own words stay out: a reason is state, which must replay alike.
    """
    try:
        yield
    except (UnreadableError, MemoryError, ImportError, KeyboardInterrupt):
        raise
    except BaseException:  # A panic in a library that is written in Rust is not an Exception.
        raise UnreadableError(f"it is damaged, it needs a password, or it is not {kind}") from None
