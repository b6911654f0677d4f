"""Puts a source's files in the order in which they apply."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence

from knotary.errors import BadInputError
from knotary.formats.file_names import bare_path
from knotary.formats.name_order import Series, natural, series_among
from knotary.ledger.records import to_ranges
from knotary.model.sources import Source
from knotary.v1.record_pb2 import Envelope, SourceFiles


def pinned_files(
    name: str,
    source: Source,
    files: Sequence[Envelope],
    earlier: Sequence[Envelope],
    arrivals: Sequence[Envelope],
    *,
    tabular: bool,
) -> SourceFiles:
    """What a pin says of a source. `earlier` and `arrivals` are the last build's files, in its two orders."""
    arrived, latest = _in_earlier_order(files, arrivals), source.files == "latest"
    if source.order:
        ordered = sorted(files, key=lambda file: natural(file.path)) if source.order == "name" else arrived
    else:
        ordered = _by_date_or_number(files, earlier, asking=tabular or latest)
    records, as_arrived = (to_ranges(file.index for file in some) for some in (ordered, arrived))
    return SourceFiles(source=name, records=records, latest=latest, arrived=as_arrived if as_arrived != records else [])


def _in_earlier_order(files: Sequence[Envelope], earlier: Sequence[Envelope]) -> list[Envelope]:
    """The files in the places that they had, and then the new ones by name."""
    places = _places(files, earlier)
    by_place = defaultdict[int, list[Envelope]](list)
    for file in files:
        by_place[places.get(file.path, len(earlier))].append(file)
    for sharing in (some for some in by_place.values() if len(some) > 1):
        sharing.sort(key=lambda file: natural(file.path))
    return [file for place in sorted(by_place) for file in by_place[place]]


def _by_date_or_number(files: Sequence[Envelope], earlier: Sequence[Envelope], *, asking: bool) -> list[Envelope]:
    """As `_in_earlier_order`, but a file of a series goes before the later ones of that series.

    With `asking`, it raises if a new file has a lower number than one that was read before.
    """
    files, known = _in_earlier_order(files, earlier), _places(files, earlier)
    places = {file.path: (place, 0) for place, file in enumerate(files)}
    for series in series_among(list(places)):
        if asking and series.numbered:
            _refuse_lower_number(files[0].source, series, known)
        latest_first = series.paths[::-1]
        earliest = itertools.accumulate([places[path][0] for path in latest_first], min)
        places |= {path: (place, -at) for at, (path, place) in enumerate(zip(latest_first, earliest, strict=True))}
    return sorted(files, key=lambda file: places[file.path])


def _places(files: Sequence[Envelope], earlier: Sequence[Envelope]) -> dict[str, int]:
    """By path, the earlier place of each file that is the same, or was issued again, packed or renamed."""
    by_path = {file.path: place for place, file in enumerate(earlier)}
    by_bare_path = {bare_path(path): place for path, place in by_path.items()}
    present = {bare_path(file.path) for file in files}
    gone = {file.sha256: place for place, file in enumerate(earlier) if bare_path(file.path) not in present}
    places = {
        file.path: by_path.get(file.path, by_bare_path.get(bare_path(file.path), gone.get(file.sha256, -1)))
        for file in files
    }
    return {path: place for path, place in places.items() if place >= 0}


def _refuse_lower_number(source: str, series: Series, known: Collection[str]) -> None:
    for path, following in itertools.pairwise(series.paths):
        if path not in known and following in known:
            raise BadInputError(
                f"{path} is new, but its number is lower than that of {following}, which has been read. Set `order:"
                f" name` on the source {source} if it came late, or `order: arrival` if the numbers start again."
            )
