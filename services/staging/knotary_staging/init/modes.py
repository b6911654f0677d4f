"""Tells whether a source's files are copies of one table, or each add rows to it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from knotary.tables.sql import commas, value
from knotary.tables.workbench import Workbench
from knotary_staging.init.keys import leading_column, own_ids
from knotary_staging.init.table import Table
from knotary_staging.init.words import is_label, squashed, words

_YEAR = re.compile(r"(?<!\d)(19|20)\d\d")
_STATES = frozenset(["status", "state", "stage"])


class _Overlap(NamedTuple):
    """What files share with the file after them."""

    # The least share of a file's rows that the next has too.
    kept: float
    # Whether the rows that go are always the first or the last of their file, and some do go.
    slides: bool


def choose_mode(bench: Workbench, table: Table, nouns: Collection[str]) -> None:
    """Sets a table's mode. Of copies it keeps only the latest, since that is all that a build will read."""
    if table.parent:
        table.mode, table.ids_restart = table.parent.mode, True
    if table.parent or len(table.paths) < 2:
        return
    table.mode = "preserving-merge"
    if len(table.cells.files) < len(table.paths):  # Their columns differ, so they cannot be compared.
        table.ids_restart = True
        return
    stamps = _stamps(bench, table)
    own = own_ids(table, nouns)
    identity = next((c for c in [*own, leading_column(table, nouns)] if c and _tells_apart(bench, table, c)), None)
    table.ids_restart = identity is None or _names_strangers(bench, table, identity, stamps, nouns)
    # With a day of their own in each file, the rows of one thing are its history.
    by_identity = not table.ids_restart and (identity in own or not stamps) and all(map(_YEAR.search, table.paths))
    overlap = _overlap(bench, table, [identity] if by_identity and identity else list(table.columns))
    has_days = any(table.type_of(column) in ("date", "timestamp") for column in table.columns)
    is_window = overlap.slides and has_days and not any("name" in squashed(column) for column in table.columns)
    if overlap.kept > 0.5 and not is_window:
        _keep_latest(bench, table)
    elif overlap.kept and not all(map(_YEAR.search, table.paths)):
        table.doubts.append(
            "some rows are in several files, and count once. If they are different events, give it no `key`, and set"
            " `overlap: keep`."
        )


def mode_comment(table: Table) -> str:
    """What follows from a table's mode."""
    if table.mode != "merge":
        changed = "A later row replaces one with its key" if table.key else "A row that several files have counts once"
        return f"preserving-merge: each file adds rows, and none is ever removed. {changed}."
    if table.options.get("files") == "latest":
        return "merge, files: latest: each file is a whole copy. Only the last is read; a row that it lacks is removed."
    return "merge: the source is the whole table, so a row that leaves it is removed. To keep those: preserving-merge."


def _keep_latest(bench: Workbench, table: Table) -> None:
    cells, last = table.cells, max(table.cells.files)
    bench.run(f"delete from {cells.table} where _order < {last}")
    if cells.bad:
        bench.run(f"delete from {cells.bad} where _order < {last}")
    table.options["files"], table.mode, table.rows = "latest", "merge", bench.count(cells.table)
    table.paths = table.paths[-1:]


def _stamps(bench: Workbench, table: Table) -> list[str]:
    """The columns that have one value in each file, and another in the next: what the files were split by."""
    of_files = commas(
        f"if(min({c}) = max({c}) and count(*) > 1, min({c}), null) as {c}" for c in map(value, table.columns)
    )
    different = commas(f"count(distinct {value(column)}) = count(*)" for column in table.columns)
    [found] = bench.rows(f"select {different} from (select {of_files} from {table.cells.table} group by _order)")
    return [c for c, is_stamp in zip(table.columns, found, strict=True) if is_stamp and _STATES.isdisjoint(words(c))]


def _tells_apart(bench: Workbench, table: Table, column: str) -> bool:
    """Whether no two rows of one file have the same value in a column."""
    return not bench.row(f"select 1 from {table.cells.table} group by _order, {value(column)} having count(*) > 1")


def _names_strangers(bench: Workbench, table: Table, identity: str, stamps: list[str], nouns: Collection[str]) -> bool:
    """Whether an id that several files have stands for another thing in each, as where each numbers its own rows."""
    others = [column for column in table.columns if column != identity]
    alike = (f"avg(agrees{n}::integer)" for n in range(len(others)))
    lagged = (f"lag({c}) over same is not distinct from {c} as agrees{n}" for n, c in enumerate(map(value, others)))
    [(shared, restarts, *shares)] = bench.rows(f"""
        select {commas(["count(*)", "bool_or(is_first and was_first)", *alike])} from (
            select {commas(["*", "lag(is_first) over same as was_first", *lagged])}
            from (select *, rowid = min(rowid) over (partition by _order) as is_first from {table.cells.table})
            window same as (partition by {value(identity)} order by _order))
        where was_first is not null""")
    if not shared:
        return False
    agreeing = dict(zip(others, shares, strict=True))
    split_by_text = any(table.type_of(column) == "text" for column in stamps)
    owners = [c for c in others if is_label(c, nouns) or squashed(c) in nouns or "name" in squashed(c)]
    other_owner = shared > 1 and any(agreeing[column] < 0.25 for column in owners)
    dated = all(map(_YEAR.search, table.paths))
    return split_by_text or other_owner or (restarts and (not dated or 3 * sum(shares) < len(shares)))


def _overlap(bench: Workbench, table: Table, by: list[str]) -> _Overlap:
    rows = f"select _order, rowid as place, hash({commas(map(value, by))}) as hashed from {table.cells.table}"
    files = bench.rows(f"""
        select avg(stays::integer), min(place) filter (stays), max(place) filter (stays), count(*) filter (stays)
        from (select _order, place, (_order + 1, hashed) in (select (_order, hashed) from ({rows})) as stays
            from ({rows}) where _order < {max(table.cells.files)})
        group by _order""")
    losing = [last - first + 1 == staying for share, first, last, staying in files if 0 < share < 1]
    return _Overlap(min((share for share, *_ in files), default=0), bool(losing) and all(losing))
