"""Calendar invitations, written out as text so that an event and its guests have spans like any other mention."""

import zoneinfo
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from knotary_extraction.document import Mailbox, Mention, UnreadableError, clean, event_id, one_line
from knotary_extraction.rules.addresses import as_address, domain_of

_RULE = "invitation"
_MAX_REVISION = 2**31

# Zones then come from the pinned tzdata package, and not from whatever release of them this machine has.
zoneinfo.reset_tzpath(())


class Invitation(NamedTuple):
    id: str
    summary: str
    start: datetime | None
    place: str
    description: str
    guests: tuple[tuple[str, Mailbox], ...]
    method: str
    revision: int


def read_invitations(calendar: str) -> list[Invitation]:
    import icalendar  # Slow to import, and most mail has none.

    # The library remembers the zones that it has met, which would let one document change how the next is read.
    icalendar.use_zoneinfo()  # type: ignore[no-untyped-call]
    try:
        # Bytes, since it would take one line of text for the path of a file.
        roots = icalendar.Calendar.from_ical(calendar.encode(errors="replace"), multiple=True)
        if not roots:
            raise ValueError(calendar)
        return [_invitation(event, _text(root, "method").upper()) for root in roots for event in root.walk("VEVENT")]
    except (UnreadableError, MemoryError):
        raise
    except Exception:  # It raises whatever a broken value happens to cause.
        raise UnreadableError("it is not a calendar that can be read") from None


def _all(component: Any, name: str) -> list[Any]:
    found = component.get(name, [])
    return found if isinstance(found, list) else [found]


def _text(component: Any, name: str) -> str:
    return next((clean(str(value)) for value in _all(component, name)), "")


def _moment(event: Any, name: str) -> datetime | None:
    moment = next((value.dt for value in _all(event, name)), None)
    if isinstance(moment, datetime):
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return datetime.combine(moment, time(), UTC) if isinstance(moment, date) else None


def _guests(event: Any) -> Iterator[tuple[str, Mailbox]]:
    for role, name in (("Organiser", "organizer"), ("Invited", "attendee")):
        for guest in _all(event, name):
            address = as_address(str(guest).lower().removeprefix("mailto:"))
            if address and str(guest.params.get("cutype", "")).upper() not in ("ROOM", "RESOURCE"):
                called = one_line(clean(str(guest.params.get("cn", ""))))
                yield role, Mailbox(address, called if called and "@" not in called else None)


def _invitation(event: Any, method: str) -> Invitation:
    summary, start, sequence = one_line(_text(event, "summary")), _moment(event, "dtstart"), _text(event, "sequence")
    return Invitation(
        id=event_id(_text(event, "uid") or [summary, start], _moment(event, "recurrence-id")),
        summary=summary,
        start=start,
        place=one_line(_text(event, "location")),
        description=_text(event, "description"),
        guests=tuple(_guests(event)),
        method="CANCEL" if _text(event, "status").upper() == "CANCELLED" else method,
        revision=min(int(sequence), _MAX_REVISION) if sequence.isdecimal() else 0,
    )


def written_out(invitations: Iterable[Invitation], body: str = "") -> tuple[str, list[Mention]]:
    """Writes invitations out as text, with their mentions.

    They go before the body, where no quoted reply can cut them off.
    """
    lines, mentions, length = [], [], 0

    def write(line: str) -> None:
        nonlocal length
        lines.append(line)
        length += len(line) + 1

    for one in dict.fromkeys(invitations):
        start = length
        write(f"Event: {one.summary}")
        if one.start:
            write(f"When: {one.start.replace(tzinfo=None).isoformat(' ', 'minutes')} UTC")
        if one.place:
            write(f"Where: {one.place}")
        for role, (address, name) in one.guests:
            assert address
            at, shown = length + len(role) + 2, name or address
            guest = Mention(at, at + len(shown), _RULE, "Person", [address], name=name, email=address)
            mentions.append(guest._replace(domain=domain_of(address)))
            write(f"{role}: {shown}" + (f" <{address}>" if name else ""))
        mentions.append(_event(one, start, length - 1))
        write("")
        if one.description and not body:
            write(f"{one.description}\n")
    return "\n".join([*lines, body]).strip(), mentions


def _event(one: Invitation, start: int, end: int) -> Mention:
    return Mention(
        start,
        end,
        _RULE,
        "Event",
        [one.id],
        name=one.summary or "Meeting",
        kind="cancelled meeting" if one.method == "CANCEL" else "meeting",
        date=one.start,
        revision=one.revision,
        # A guest's answer, which may propose another time, counts for less than the organiser's word.
        standing={"CANCEL": 1, "REPLY": -1, "COUNTER": -2}.get(one.method, 0),
    )
