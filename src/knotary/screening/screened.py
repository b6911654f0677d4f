"""What the screen makes of one file, and how that is put into words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from knotary.errors import counted, listed
from knotary.v1.forget_pb2 import Taken
from knotary.v1.record_pb2 import Screening

MAX_TAKEN = 20_000
MAX_TAKEN_CHARACTERS = 2000


@dataclass
class Screened:
    # What is left, packed as the file was. It is empty if no document is left.
    path: Path
    screening: Screening = field(default_factory=Screening)
    # The first of the rows, cells and documents that were taken out.
    taken: list[Taken] = field(default_factory=list)

    def note(self, line: int, within: str, text: str, *, column: str = "", document: str = "") -> None:
        """Lists something that is taken out."""
        if len(self.taken) < MAX_TAKEN:
            within, text, column = (
                one[:MAX_TAKEN_CHARACTERS].encode(errors="replace").decode() for one in (within, text, column)
            )
            self.taken.append(Taken(line=line, within=within, text=text, column=column, document=document))


def add_up(total: Screening, more: Screening) -> None:
    total.rows += more.rows
    total.cells += more.cells
    total.documents += more.documents
    total.files += more.files
    total.unread += more.unread
    total.dropped[:] = dict.fromkeys([*total.dropped, *more.dropped])


def in_words(screening: Screening) -> str:
    """What was kept out, as a list such as "2 rows; the column ssn". It is empty if nothing was."""

    def parts() -> Iterator[str]:
        for count, noun in ((screening.rows, "row"), (screening.cells, "cell"), (screening.documents, "document")):
            if count:
                yield f"{counted(count, noun)} of what was forgotten"
        if screening.files:
            yield f"{counted(screening.files, 'copy', 'copies')} of a record that was forgotten"
        if screening.unread:
            yield f"{counted(screening.unread, 'row or document', 'rows or documents')} that could not be read"
        if screening.dropped:
            yield f"the {'columns' if screening.dropped[1:] else 'column'} {listed(screening.dropped)}"

    return "; ".join(parts())
