"""Which copy of a document speaks for it, and which documents an overwritten file has superseded."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from knotary.errors import listed
from knotary.tables.workbench import Workbench

_MAX_NAMED = 20
_FILE = "source, path, member"
_ORIGIN = "_record, _line, member"


def standing_copies(bench: Workbench, rows: str) -> str:
    """The copies of every document, less those of a half-copied mail, with its attachments, once the whole is here."""
    cut = bench.temporary(f"""
        select {_ORIGIN} from {rows} join (select {_FILE}, completes as copy from {rows}) using ({_FILE}, copy)
        union select {_ORIGIN} from {rows} where part = 0 and id is not null window same as (partition by id)
        qualify unfinished and (not bool_and(unfinished) over same or extent < max(extent) over same)""")
    return f"(from {rows} anti join {cut} using ({_ORIGIN}) where id is not null)"


def choose_copies(bench: Workbench, copies: str) -> str:
    """One row for each document. Of copies that differ the fullest speaks, so one that is cut short never does."""
    # In sorted order, a text that another begins with is followed by such a one.
    beginnings = f"""select id, version, true as is_beginning from (
            select id, list(distinct version) as versions, text, lead(text) over (partition by id order by text) as next
            from (select id, version, coalesce(text, '') as text from {copies}
                where not unfinished and id in (select id from {copies} group by id having count(distinct version) > 1))
            group by id, text), unnest(versions) one(version)
        where starts_with(next, text)"""
    # A file may have several names.
    return bench.temporary(f"""
        select id, version, parent, _record, _line, member, part, min(name) over alike as name,
            min(date) over alike as date, min(title) over alike as title, min(unread) over alike as unread,
            count(distinct _record) over same as _records
        from {copies} left join ({beginnings}) using (id, version)
        window same as (partition by id), alike as (partition by id, version)
        qualify row_number() over (partition by id
            order by unfinished, is_beginning nulls first, extent desc, version, {_ORIGIN}, part) = 1""")


def differing_copies(bench: Workbench, rows: str, chosen: str) -> Iterator[str]:
    """Notes that name the documents whose copies differ."""
    differing = bench.temporary(f"""
        select id, any_value(chosen.name) as name, list_sort(list(distinct path)) as paths,
            min(path) filter (copy.version = chosen.version) as standing
        from {rows} copy join {chosen} chosen using (id) group by id having count(distinct copy.version) > 1""")
    if count := bench.count(differing):
        yield f"Documents whose copies differ: {count:,}."
    for key, name, paths, standing in bench.rows(f"from {differing} order by id limit {_MAX_NAMED}"):
        called = f"{name} ({key})" if name else key
        yield f"{called} has differing copies in {listed(paths, 3)}. The fullest stands, from {standing}."


def successions(bench: Workbench, rows: str, copies: str, current: Sequence[int]) -> str:
    """Each document that was overwritten: its `id`, its `successor` with that one's place, and whether `superseded`.

    `current` has the records of the files that the sources hold now. Mail is never overwritten.
    """
    records = bench.append(None, pa.table({"_record": pa.array(current, pa.int64())}))
    # A file that goes back to an earlier content is not parsed again, so its rows are found by their hash.
    held = bench.temporary(f"""
        select *, _record in (from {records}) as is_current
        from (select distinct {_FILE}, copy, _record, _line from {rows} where part = 0)
        join (select distinct {_FILE}, copy, id, part > 0 as is_attached from {copies} where format <> 'eml')
        using ({_FILE}, copy)""")
    # The messages of a mailbox start below its first line. They keep their first record when it grows.
    still_held = f"select id from {held} where is_current or _line > 1"
    return bench.temporary(f"""
        select id, successor, successor_record as _record, 1::bigint as _line, id not in ({still_held}) as superseded
        from (
            select id, _record, lead(id) over turns as successor, lead(_record) over turns as successor_record
            from {held} where not is_attached and _line = 1
            window turns as (partition by {_FILE} order by is_current, _record, id)
            qualify row_number() over (partition by {_FILE}, id order by is_current desc, _record desc) = 1)
        where successor_record <> _record""")
