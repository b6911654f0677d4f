"""The two laws of imports, and how long a pushed value stands, over random weeks of exports."""

import gzip
import os
import random
import shutil

import pytest

import reference
from in_process import Folder
from knotary.model.modes import mode_named

HISTORIES = int(os.environ.get("KNOTARY_TEST_HISTORIES", "12"))
MODES = {"main": "merge", "bills": "merge", "fixes": "update", "gone": "delete", "live": "update"}
COLUMNS = {"main": ["v", "n"], "bills": ["account", "v"], "fixes": ["v", "note"], "gone": [], "live": ["v"]}
CELLS = {"v": ["x", "y", "void", None], "n": ["2.500", "7", None], "account": ["900", None], "note": ["!", "?"]}
# The one value that shows the decimal mark.
FIRST_FILE = {"Z": {"v": "x", "n": "1.234,50"}}
# A key that only the delete list has. No card may make a node of it.
ONLY_TO_DELETE = "X"


def as_csv(source, rows):
    columns = COLUMNS[source]
    lines = [["id", *columns], *([key, *(row[c] or "" for c in columns)] for key, row in rows.items())]
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


class Week:
    def __init__(self, path, seed, *, pushed=False):
        self.random = random.Random(seed)
        # Files have dates or numbers. Of dated bills, all are read or only the latest.
        self.numbered, self.latest = seed // 4 % 3 == 1, ["bills"] * (seed // 4 % 3 == 2)
        others = self.random.sample(["bills", "fixes", "gone"], seed % 4)
        self.imports = self.random.sample(["main", *others], 1 + len(others)) + ["live"] * pushed
        listed = (f"{{from: {name}, mode: {MODES[name]}}}" for name in self.imports)
        imports = ", ".join(listed).replace("from: main", "from: main, where: \"v is distinct from 'void'\"")
        bills = "{path: bills-*, files: latest}" if self.latest else "bills-*"
        model = f"sources: {{main: main-*, bills: {bills}, fixes: fixes-*, gone: gone-*, live: {{push: true}}}}\n"
        self.folder = Folder(path, model + f"entities: {{T: {{key: id, types: {{n: float}}, imports: [{imports}]}}}}")
        # By source, and then by day: the rows of each file.
        self.files = {name: {} for name in self.imports if name != "live"}
        self.last_day = dict.fromkeys(self.files, 0)
        for name in self.files:
            self.export(name, 1 + (name in self.latest), FIRST_FILE if name == "main" else self.rows(name, least=3))
        for day in (9, 10) if self.numbered else (10,):
            self.export("main", day, self.rows("main", least=3))

    def rows(self, source, least=0):
        keys = self.random.sample(
            "ABCD", self.random.randint(0, 1) if source == "gone" else self.random.randint(least, 4)
        )
        keys += [ONLY_TO_DELETE] * (source == "gone")
        return {key: {column: self.random.choice(CELLS[column]) for column in COLUMNS[source]} for key in keys}

    def export(self, source, day, rows, *, packed=False):
        """Writes, or with no rows removes, a day's file. Its name sorts as text in another order than its day."""
        name = f"{source}-{day}.csv" if self.numbered else f"{source}-{day}-Mar-2026.csv"
        self.last_day[source] = max(self.last_day[source], day)
        for old in self.folder.path.glob(f"{name}*"):
            old.unlink()
        self.files[source].pop(day, None)
        if rows is not None:
            self.files[source][day], text = rows, as_csv(source, rows).encode()
            self.folder.write(name + ".gz" * packed, gzip.compress(text, mtime=0) if packed else text)

    def night(self):
        """Some files come, early or late; and some are corrected, packed or removed."""
        for source in self.random.choices(list(self.files), k=2):
            day = self.random.choice([9, 10, 11] if source == "main" else [1, 1, 2])
            kept, act = self.files[source].get(day), self.random.choice(["write", "write", "pack", "remove"])
            if self.numbered and kept is None and day <= self.last_day[source]:
                continue  # A lower number that comes late stops the build.
            if act == "remove" and len(self.files[source]) > 1:
                self.export(source, day, None)
            else:
                self.export(source, day, kept if kept and act == "pack" else self.rows(source), packed=act == "pack")
        for source in ("bills", "main"):
            if source in self.files and self.random.random() < 0.7:
                self.close_account(source)

    def close_account(self, source):
        """A source drops a key that another has too, from all its files. By chance alone, that would be rare."""
        given = self.given()
        shared = [key for key in given[source] if any(key in rows for other, rows in given.items() if other != source)]
        for key in self.random.sample(shared, min(1, len(shared))):
            for day, rows in list(self.files[source].items()):
                if key in rows:
                    self.export(source, day, {other: row for other, row in rows.items() if other != key})

    def card(self):
        mode = self.random.choice(["preserving-merge", "merge", "insert", "update", "delete"])
        return {
            "mode": mode_named(mode),
            "imports": self.random.sample(self.imports, self.random.randint(1, len(self.imports))),
            "clear_staging": self.random.random() < 0.4,
            "no_process": self.random.random() < 0.2,
        }

    def given(self):
        read = {name: dict(sorted(files.items())[-1:]) for name, files in self.files.items() if name in self.latest}
        return {
            name: reference.rows_of_files(files, filtered=name == "main") for name, files in (self.files | read).items()
        }

    def expected(self):
        return reference.fresh_rows([(MODES[name], rows) for name, rows in self.given().items()])


def without_nulls(rows):
    return {key: reference.present(row) for key, row in rows.items()}


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_a_repeat_changes_nothing_and_a_default_build_gives_a_fresh_folders_graph(tmp_path, seed):
    week = Week(tmp_path / "week", seed)
    folder = week.folder
    folder.build()
    for _ in range(3):
        week.night()
        if week.random.random() < 0.6:
            card = week.card()
            once = folder.build(**card), folder.state.entities["T"].staged.rows
            assert (folder.build(**card), folder.state.entities["T"].staged.rows) == once
            assert ONLY_TO_DELETE not in folder.nodes()
            week.night()
        digest = folder.build()
        assert folder.nodes() == without_nulls(week.expected())
    fresh = Folder(tmp_path / "fresh")
    for path in folder.path.glob("*.*"):
        shutil.copy(path, fresh.path)
    assert fresh.build() == digest


@pytest.mark.parametrize("seed", range(HISTORIES // 3))
def test_a_pushed_value_stands_until_a_files_own_value_changes(tmp_path, seed):
    week, standing = Week(tmp_path, seed * 4 + seed % 2, pushed=True), {}
    folder = week.folder
    folder.build()
    for _ in range(4):
        before, batch = week.given(), week.rows("live")
        week.night()
        rows, after = week.expected(), week.given()
        standing = {key: v for key, v in standing.items() if key in rows and not reference.changed(before, after, key)}
        if batch:
            folder.push("live", as_csv("live", batch))
            standing |= {key: row["v"] for key, row in batch.items() if key in rows}
        digest = folder.build()
        assert folder.nodes() == without_nulls(
            {k: row | {"v": standing.get(k, row.get("v"))} for k, row in rows.items()}
        )
    assert folder.build() == digest
