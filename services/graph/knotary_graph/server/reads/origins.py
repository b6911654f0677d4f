"""Origins as replies give them: a record's envelope, the place in it, and that place in the file's latest version."""

from collections.abc import Collection

from knotary.v1.ground_pb2 import Passage
from knotary.v1.text_pb2 import TextHit
from knotary.v1.trace_pb2 import Latest, Origin
from knotary_graph.server.reading import Reading
from knotary_graph.snapshot.current_files import current_records
from knotary_graph.snapshot.text.passages import PassagePlace

MAX_LISTED = 1000


class Origins:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._current: dict[str, set[int]] = {}

    def at(self, record: int, line: int, page: int = 0, sheet: str = "", line_is: str = "", member: str = "") -> Origin:
        """A place in a record. If that is still its file's latest version, the place is also its own `latest`."""
        envelope = self._reading.envelope(record)
        return Origin(
            record=record,
            source=envelope.source,
            file=envelope.path,
            line=line,
            time=envelope.time,
            sha256=envelope.sha256.hex(),
            sheet=sheet or None,
            page=page or None,
            line_is=line_is or None,
            member=member or None,
            latest=Latest(record=record, line=line) if record in self._current_files(envelope.source) else None,
        )

    def _current_files(self, source: str) -> set[int]:
        if source not in self._current:
            self._current[source] = set(current_records(self._reading.state, source))
        return self._current[source]


def set_latest(origin: Origin, now: Origin, later_paths: Collection[str] = ()) -> None:
    """Notes another place with the same value as an origin's `latest`, if it is in the latest version of its file.

    `later_paths` are those that the file has had since.
    """
    alike = all(getattr(now, name) == getattr(origin, name) for name in ("source", "member", "line_is"))
    if alike and now.file in (origin.file, *later_paths) and now.HasField("latest") and not origin.HasField("latest"):
        origin.latest.CopyFrom(now.latest)
        for name in ("file", "sheet", "page"):
            if getattr(now, name) != getattr(origin, name):
                setattr(origin.latest, name, getattr(now, name))


def cite_passage(reading: Reading, place: PassagePlace, into: Passage | TextHit) -> None:
    """Gives a passage, which has its `record`, the other fields of an origin."""
    into.file, into.line = reading.envelope(into.record).path, place.line
    for name in ("page", "sheet", "line_is", "member"):
        if part := getattr(place, name):
            setattr(into, name, part)
    if place.now_record:
        into.latest.record, into.latest.line = place.now_record, place.now_line
        if (path := reading.envelope(place.now_record).path) != into.file:
            into.latest.file = path
