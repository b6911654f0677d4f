"""Notices that a file which an import has read now has another path."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from knotary.formats.file_names import bare_path
from knotary.formats.name_order import series_among
from knotary.v1.record_pb2 import Envelope
from knotary.v1.state_pb2 import ImportState, Renaming


def renamings(earlier: Sequence[Envelope], now: Sequence[Envelope]) -> Iterator[Renaming]:
    """The files that were only packed, and those whose bytes have left their path for another."""
    had, has = ({bare_path(file.path): file for file in files} for files in (earlier, now))
    left = defaultdict[bytes, list[str]](list)
    for name, file in had.items():
        if name not in has or has[name].sha256 != file.sha256:
            left[file.sha256].append(file.path)
    for name, file in has.items():
        if left.get(file.sha256):
            yield Renaming(was=left[file.sha256].pop(0), now=file.path, record=file.index)
        elif name in had and had[name].path != file.path:
            yield Renaming(was=had[name].path, now=file.path, record=file.index)


def keep_names_in_keys(state: ImportState, renamed: Collection[Renaming], files: Sequence[Envelope]) -> list[Renaming]:
    """Has each renamed file keep the name that its rows' keys were made with. Returns the renamings that it took.

    A file for another date is another export, even if it has the same bytes.
    """
    taken = [one for one in renamed if bare_path(one.was) != bare_path(one.now) and not _differ_in_date(one)]
    names = dict(state.names_in_keys)
    names.update({bare_path(one.now): names.pop(bare_path(one.was), bare_path(one.was)) for one in taken})
    # A new file may come under the path that a renamed one had.
    inherited = set(names.values())
    for file in files:
        if (name := bare_path(file.path)) in inherited and name not in names:
            names[name] = f"{name}, record {file.index}"
    state.ClearField("names_in_keys")
    state.names_in_keys.update(names)
    return taken


def _differ_in_date(renaming: Renaming) -> bool:
    return any(not series.numbered for series in series_among([renaming.was, renaming.now]))
