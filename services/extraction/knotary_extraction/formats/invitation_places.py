"""Where each line that is written for an invitation comes from in its calendar."""

from collections.abc import Iterable, Iterator, Sequence

from knotary_extraction.formats.invitations import Invitation, written_out
from knotary_extraction.formats.places import Piece, Spot

# The calendar's name for each label that `written_out` uses. Guests are found by their addresses.
_PROPERTIES = {"Event": "summary", "When": "dtstart", "Where": "location"}


def invitation_pieces(calendars: Iterable[tuple[Sequence[Invitation], Iterable[Piece]]]) -> Iterator[Piece]:
    """The pieces of the text that is written for some calendars, each given as its invitations and its lines."""
    events: dict[Invitation, list[list[Piece]]] = {}
    for invitations, lines in calendars:
        if len(found := _events(lines)) == len(invitations):
            for invitation, event in zip(invitations, found, strict=True):
                events.setdefault(invitation, event)
    for invitation, event in events.items():
        known = {name: folded for folded in reversed(event) for name in _names(folded)}
        for line in written_out([invitation])[0].partition("\n\n")[0].split("\n"):
            label, _, value = line.partition(": ")
            name, _, address = value.removesuffix(">").rpartition(" <")
            if folded := known.get(_PROPERTIES.get(label, address)):
                yield f"{label}:", _spot(folded, line)
                for words in [value] if label in _PROPERTIES else filter(None, [name, address]):
                    yield words, _spot(folded, words)
        if folded := known.get("description"):
            yield from ((line, _spot(folded, line)) for line in invitation.description.split("\n"))


def _events(lines: Iterable[Piece]) -> list[list[list[Piece]]]:
    """Each event as its properties, and each of those as the lines that it is folded over."""
    events: list[list[list[Piece]]] = []
    depth = 0
    for line in lines:
        words = line[0].upper().rstrip()
        if words == "BEGIN:VEVENT":
            events.append([[line]])
            depth = 1
        elif depth and words.startswith(("BEGIN:", "END:")):  # An alarm has a summary and guests of its own.
            depth += 1 if words.startswith("BEGIN:") else -1
        elif depth == 1 and line[0].startswith((" ", "\t")):
            events[-1][-1].append(line)
        elif depth == 1:
            events[-1].append([line])
    return events


def _names(folded: Sequence[Piece]) -> list[str]:
    """A property's name, and the address that it ends in."""
    whole = (folded[0][0] + "".join(words[1:] for words, _ in folded[1:])).lower()
    return [whole.replace(";", ":").partition(":")[0], *whole.split("mailto:")[1:][-1:]]


def _spot(folded: Sequence[Piece], words: str) -> Spot:
    first = folded[0][1]
    holding = (spot for line, spot in folded if words.casefold() in line.casefold())
    return next(holding, first._replace(line_is=first.line_is or "encoded"))
