"""Origins as replies give them: a record's envelope, the place in it, and that place in the file's latest version."""

from knotary.ledger.records import from_ranges, without_retracted
from knotary.v1.trace_pb2 import Latest, Origin
from knotary_graph.server.reading import Reading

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
            state = self._reading.state
            records = state.sources[source].records if source in state.sources else ()
            self._current[source] = set(without_retracted(from_ranges(records), state.retracted))
        return self._current[source]


def set_latest(origin: Origin, now: Origin) -> None:
    """Notes another place with the same value as an origin's `latest`, if it is in the latest version of its file."""
    alike = all(getattr(now, name) == getattr(origin, name) for name in ("source", "file", "member", "line_is"))
    if alike and now.HasField("latest") and not origin.HasField("latest"):
        origin.latest.CopyFrom(now.latest)
        if now.sheet != origin.sheet:
            origin.latest.sheet = now.sheet
        if now.page != origin.page:
            origin.latest.page = now.page
