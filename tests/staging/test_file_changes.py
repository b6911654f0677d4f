"""A large CSV file is read only where it changed. Every result must be what reading all of it gives."""

import csv
import gzip
import io
import random
import shutil

import pytest

from harness import Project
from in_process import Folder
from knotary import Client
from knotary.errors import BadInputError
from knotary.formats import csv_changes, table_header
from knotary.storage.store import Store
from knotary.tables import arrow_writing, patching
from knotary.tables.reissued import carried_rows, todays_rows
from knotary.tables.workbench import Workbench
from knotary_staging.importing import file_changes
from knotary_staging.importing.touched_rows import TouchedRows
from knotary_staging.readers import excerpts

HEADER = ["id", "note", "price", "day"]
MODEL = """
sources: {{t: {{path: {path}, {source}}}}}
entities:
  T:
    {key}
    types: {{price: float, day: date}}
    imports: [{{from: t, {rules}}}]
"""


class Twins:
    """Two folders with the same files. One reads only changes where it can, and the other never does."""

    def __init__(self, tmp_path, monkeypatch, *, rules="", source="", key="key: id", path="t.csv"):
        model = MODEL.format(rules=rules, source=source, key=key, path=path)
        self.folders = {0: Folder(tmp_path / "changes", model), 2**40: Folder(tmp_path / "whole", model)}
        self._patch, self._path, self.shortcuts = monkeypatch.setattr, path, 0
        for module, name, value in [
            (table_header, "MAX_TITLE_LINES", 2),
            (excerpts, "SAMPLE_ROWS", 4),
            (excerpts, "LAST_BYTES", 60),
            (csv_changes, "MAX_UNLIKE_SHARE", 0.9),
            (csv_changes, "_FIRST_STEP_BYTES", 16),
            (patching, "SMALL_GROUP_ROWS", 4),
        ]:
            monkeypatch.setattr(module, name, value)
        save = TouchedRows.save

        def counted(rows, **how):
            self.shortcuts += 1
            return save(rows, **how)

        monkeypatch.setattr(TouchedRows, "save", counted)

    def night(self, content, **card):
        """Builds both, and holds them to each other. Returns whether only the changes were read."""
        before, results = self.shortcuts, []
        for least, folder in self.folders.items():
            self._patch(file_changes, "MIN_FILE_BYTES", least)
            self._patch(arrow_writing, "GROUP_ROWS", least or 8)
            folder.write(self._path, content)
            try:
                results.append((folder.build(force=True, **card), all_of(folder)))
            except BadInputError as error:
                results.append(str(error))
        assert results[0] == results[1]
        return self.shortcuts > before


def all_of(folder):
    state, data = folder.state, folder.path / "knotary-data"
    entity = state.entities["T"]
    [(label, own)] = entity.imports.items()
    found = {"counts": list(state.imports), "notes": list(state.notes), "conventions": dict(own.conventions)}
    with Workbench.opened(Store(data), data) as bench:
        for name in ("staged", "nodes", "rejects", "files_read"):
            table = getattr(entity, name)
            found[name] = bench.rows(f"from {bench.scan(table)}") if table.rows else []
        superseded = state.superseded["T"].tables if "T" in state.superseded else []
        found["superseded"] = bench.rows(f"from {bench.scan(*superseded)} order by all") if superseded else []
        if (reissued := entity.reissued[label]).rows:
            rows = todays_rows(bench, reissued, carried_rows(entity, label))
            found["today"] = bench.rows(f"from {rows} order by _line")
    return found


def written(rows, *, end="\n", delimiter=",", title=""):
    out = io.StringIO()
    csv.writer(out, lineterminator=end, delimiter=delimiter).writerows([HEADER, *rows])
    return title + out.getvalue()


def plain(count=60):
    return [[f"k{n:03}", f"note {n}", f"{n}.5", "2026-01-20"] for n in range(count)]


def edited(rows, *changes):
    """Some rows with changes: each is a row's number, a column, and the new cell."""
    rows = [list(row) for row in rows]
    for number, column, cell in changes:
        rows[number][HEADER.index(column)] = cell
    return rows


def test_rows_added_changed_moved_and_removed_anywhere_are_read_alone(tmp_path, monkeypatch):
    twins, rows = Twins(tmp_path, monkeypatch), edited(plain(), (20, "note", 'two\nk021,"lines",1.5,2026-01-20\nmore'))
    assert not twins.night(written(rows))
    rows = [["top", "", "1.5", "2026-01-21"], *rows, ["end", "a\nb", "2.5", ""]]
    assert twins.night(written(rows))
    rows = edited([*rows[:10], *rows[12:40], rows[10], *rows[40:]], (19, "note", 'two\nk021,"lines",7.5,2026-01-20'))
    assert twins.night(written(rows))
    assert twins.night(written([*rows[:30], plain()[10], *rows[30:]], title="Prices\n"))
    assert twins.folders[0].nodes("_missing_since")["k010"] == (None,)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_last_version_of_a_file_that_has_only_grown_is_not_unpacked(tmp_path, monkeypatch, mark):
    twins, text = Twins(tmp_path, monkeypatch), mark + written(edited(plain(), (3, "note", "café")))
    opened, open_version = [], excerpts._opened
    monkeypatch.setattr(excerpts, "_opened", lambda *file, **how: opened.append(1) or open_version(*file, **how))
    twins.night(text)
    # The second ends without a line break, and the third goes on with its last cell.
    for more in ('k100,"two\nlines",1.5,2026-01-20\n', "k101,,2.5,", "2026-01-21\nk102,é,,\n"):
        text += more
        assert twins.night(text)
    assert len(opened) == 3
    assert twins.night(text.replace("note 30", "note 31") + "k103,,,\n")
    assert len(opened) == 5


COMMAS = [[key, note, price.replace(".", ","), "20/01/2026"] for key, note, price, _ in plain()]
THOUSANDS = [[key, note, "1,250", day] for key, note, _, day in plain()]
DOUBTFUL = [[key, note, "1.250", day] for key, note, _, day in plain()]
SHIELDED = [[key, "'007", price, day] for key, _, price, day in plain()]
EITHER_DAY = [[*row[:3], "02/01/2026"] for row in plain()]


@pytest.mark.parametrize(
    ("before", "after", "model"),
    [
        (plain(), edited(plain(), (22, "id", "k037")), {}),
        (plain(), edited(plain(), (22, "id", "k037")), {"rules": "duplicates: first"}),
        (edited(plain(), (22, "id", "k037")), plain()[:22] + plain()[23:], {"rules": "duplicates: first"}),
        (plain(), [*plain()[:22], plain()[37], *plain()[22:]], {"key": "", "rules": "mode: merge"}),
        ([*plain()[:22], plain()[37], *plain()[22:]], plain(), {"key": "", "rules": "mode: merge"}),
        (edited(THOUSANDS, (22, "price", "1,5")), edited(THOUSANDS, (22, "price", "1.5")), {"rules": "mode: merge"}),
        (
            edited(EITHER_DAY, (22, "day", "13/01/2026")),
            edited(EITHER_DAY, (22, "day", "01/13/2026")),
            {"rules": "mode: merge"},
        ),
        (
            edited(DOUBTFUL, (22, "price", "1.11-"), (41, "price", "1.22-")),
            edited(DOUBTFUL, (41, "price", "1.22-")),
            {},
        ),
        (SHIELDED, edited(SHIELDED, (22, "note", "'quoted'")), {}),
        (edited(SHIELDED, (22, "note", "'quoted'")), SHIELDED, {}),
        (plain(), [*plain(), ["Total", "", "1800.0", ""]], {"rules": "max_rejects: 5"}),
        (plain(), edited(plain(), (22, "price", "5%")), {"rules": "max_rejects: 100%"}),
        (
            edited(plain(), (22, "id", "k037"), (22, "note", "no")),
            edited(plain(), (22, "id", "k037"), (22, "note", "no"), (37, "id", "new")),
            {"rules": "where: \"note <> 'no'\""},
        ),
    ],
)
def test_a_change_that_bears_on_other_rows(tmp_path, monkeypatch, before, after, model):
    twins = Twins(tmp_path, monkeypatch, **model)
    twins.night(written(before))
    twins.night(written(after))


def test_a_packed_file_in_another_encoding_with_bad_rows_and_decimal_commas(tmp_path, monkeypatch):
    twins = Twins(tmp_path, monkeypatch, path="t.csv.gz", source="encoding: windows-1252", rules="max_rejects: 3")
    rows = edited(COMMAS, (22, "price", "dear"), (25, "note", "café"))
    for night, now in enumerate([rows, edited([*rows[:8], ["é", "", "1,5", ""], *rows[8:]], (40, "price", "7,5"))]):
        content = written(now, end="\r\n", delimiter=";").encode("cp1252")
        assert twins.night(gzip.compress(content)) == bool(night)
    assert twins.folders[0].state.imports[0].rejected == 1


def test_a_value_of_each_type_is_replaced_in_place(tmp_path, monkeypatch):
    twins = Twins(tmp_path, monkeypatch)
    types = "a: integer, b: 'decimal(9,2)', c: boolean, d: timestamp, e: list"
    for folder in twins.folders.values():
        folder.write(
            "knotary.yaml", f"sources: {{t: t.csv}}\nentities: {{T: {{from: t, key: id, types: {{{types}}}}}}}"
        )
    rows = [f'k{n:03},{n},-{n}.25,true,2026-01-20 10:00:00,"[""x""]"\n' for n in range(60)]
    twins.night("id,a,b,c,d,e\n" + "".join(rows))
    rows[22], rows[37] = "k022,,,,,\n", "k037,7,1.50,false,2026-01-21 11:00:00,[]\n"
    assert twins.night("id,a,b,c,d,e\n" + "".join(rows))


def test_an_open_quote_is_refused_as_in_the_whole_file(tmp_path, monkeypatch):
    twins = Twins(tmp_path, monkeypatch)
    twins.night(written(plain()))
    assert not twins.night(written(plain()).replace("note 22", '"note 22'))
    assert twins.night(written(plain()).replace("note 22", '"note 22').replace("note 37", 'note 37"'))


NOTES = ["plain", "", "no", "a,b", 'say "x"', "one\ntwo", '\n"\n', "'007", "'t Hooft", " padded "]
ODD_LINES = [
    "\n",
    '# a "remark\n',
    '{},5" disk,1.5,2026-01-20\n',
    '{}, "a\nb" ,1.5,\n',
    "short\n",
    "id,note,price,day\n",
]


def random_nights(seed, tmp_path, monkeypatch, nights):
    """Returns how many of the nights read only changes."""
    rng = random.Random(seed)
    rules = [rng.choice(["mode: merge", "mode: preserving-merge"]), "max_rejects: 50%"]
    rules += rng.sample(
        ["duplicates: last", "where: \"note <> 'no'\"", "compute: {twice: price * 2}"], rng.randrange(4)
    )
    key = rng.choice(["key: id", "key: id", "key: [day, id]", ""])
    twins = Twins(tmp_path, monkeypatch, rules=", ".join(rules), key=key, source=rng.choice(["", "comment: '#'"]))
    mark, day, end = rng.choice(".,"), rng.choice(["2026-01-{}", "{}/01/2026"]), rng.choice(["\n", "\r\n"])

    def line(name, odd=0.0):
        if rng.random() < odd:
            return rng.choice(ODD_LINES).format(name)
        price = rng.choice(["dear", "1,250", "1.250", ""]) if rng.random() < odd else f"{rng.randrange(99)}{mark}5"
        return written([[name, rng.choice(NOTES), price, day.format(rng.randrange(10, 29))]], end=end).partition(end)[2]

    lines, gone = [line(f"k{n:03}", 0.01) for n in range(80)], []
    for night in range(nights):
        card = {"clear_staging": True} if rng.random() < 0.05 else {}
        twins.night(written([], end=end) + "".join(lines).removesuffix(rng.choice([end, "", ""])), **card)
        for number in range(rng.randrange(1, 5)):
            at, other = rng.choice([0, len(lines) - 1, *rng.choices(range(len(lines)), k=4)]), rng.randrange(len(lines))
            match rng.choice(["add", "add", "change", "change", "change", "remove", "move", "return", "repeat"]):
                case "add":
                    lines.insert(at + rng.randrange(2), line(f"k{at:03}-{night}-{number}", 0.15))
                case "change":
                    lines[at] = line(
                        name if (name := lines[at].partition(",")[0])[0] == "k" else f"k{night}{number}", 0.1
                    )
                case "remove":
                    gone.append(lines.pop(at))
                case "move":
                    lines.insert(other, lines.pop(at))
                case "return" if gone:
                    lines.insert(at, gone.pop())
                case "repeat" if "duplicates: last" in rules or not key:
                    lines.insert(at, lines[other])
    return twins.shortcuts


def test_random_nights(tmp_path, monkeypatch):
    assert random_nights(4, tmp_path, monkeypatch, 5) >= 2


@pytest.mark.long
@pytest.mark.parametrize("seed", range(30))
def test_many_random_nights(tmp_path, monkeypatch, seed):
    random_nights(seed, tmp_path, monkeypatch, 10)  # Each night holds the two folders to each other.


@pytest.mark.long
def test_a_large_file_cites_todays_lines_in_views_too_and_replays(tmp_path):
    project, rows = Project(tmp_path), plain(130_000)
    views = "views: {all: {entities: {T: {}}}, some: {entities: {T: {where: 'price > 9', hide: [day]}}}}"
    project.model(f"name: shop{MODEL.format(path='t.csv', source='', key='key: id', rules='')}{views}")
    try:
        for night in range(3):
            rows = edited([[f"top{night}", "", "1.5", ""], *rows], (70_000, "price", f"1{night}.25"))
            project.write("t.csv", written(rows))
            digest = project.build()["digest"]
        assert project.state().entities["T"].imports["t"].carried.stretches.rows
        for view in ("", "all", "some"):
            with Client(project.session.addresses["graph"], project.session.token, view=view) as client:
                for at in (60_000, 70_000, 70_001):
                    traced = {one["name"]: one["current"] for one in client.trace("T", rows[at][0])["properties"]}
                    assert traced["price"]["value"] == float(rows[at][2])
                    assert traced["price"]["origin"]["latest"]["line"] == at + 2
        project.stop()
        shutil.rmtree(project.data / "state")
        assert project.build()["digest"] == digest
    finally:
        project.stop()
