"""Imports that start from earlier work stage what those that read every file and night do, over random nights."""

import os
import random

import pytest

import in_process
from knotary.errors import BadInputError
from knotary.v1.record_pb2 import RecordKind
from knotary_staging.importing import importer, restaging, stage

HISTORIES = int(os.environ.get("KNOTARY_TEST_HISTORIES", "3"))
ENTITIES = [
    "key: id, from: t",
    "key: id, from: t, mode: merge, where: \"v is distinct from 'void'\"",
    "from: t, mode: preserving-merge",
    "key: id, from: t, max_rejects: 50%, where: \"v is distinct from 'void'\"",
    "key: id, imports: [{from: t}, {from: live}]",
]


def model(entity):
    return f"sources: {{t: t-*.csv, live: {{push: true}}}}\nentities: {{T: {{types: {{n: float}}, {entity}}}}}"


def contents(bench, imported):
    """All that readers and later builds take from an import, but for the records that show a convention."""
    entity = imported.entities["T"]
    tables = [entity.staged, entity.rejects, entity.removed, entity.files_read, *entity.reissued.values()]
    rows = [bench.rows(f"from {bench.scan(table)} order by all") for table in tables if table.rows]
    imports = {
        label: (list(one.records), list(one.properties), list(one.shared_properties), one.cursor)
        for label, one in entity.imports.items()
    }
    answers = {(name, its.answer) for one in entity.imports.values() for name, its in one.conventions.items()}
    return rows, imports, answers, list(imported.imports), list(entity.settled_summaries)


@pytest.fixture
def files_read(monkeypatch):
    """Holds each import step to the long way. Gives how many files the latest one opened."""
    opened, read_tables = [], importer.read_tables

    def counting(bench, files, *others):
        opened.extend(files := list(files))
        return read_tables(bench, files, *others)

    def both_ways(step, pin, state):
        with monkeypatch.context() as plain:
            plain.setattr(restaging, "_still_right", lambda *_: None)
            plain.setattr(importer.Importer, "_has_added_files", lambda *_: False)
            try:
                whole = contents(step.bench, stage.stage(step, pin, state))
            except BadInputError as refusal:
                whole = str(refusal)
        opened.clear()
        try:
            imported = stage.stage(step, pin, state)
        except BadInputError as refusal:
            assert str(refusal) == whole
            raise
        assert contents(step.bench, imported) == whole
        return imported

    monkeypatch.setattr(importer, "read_tables", counting)
    monkeypatch.setattr(in_process, "stage", both_ways)
    return opened


def export(folder, day, *rows, header="id,v,n"):
    folder.write(f"t-2026-03-{day:02}.csv", "".join(f"{row}\n" for row in (header, *rows)))


def files(folder):
    return [one.index for one in folder.ledger.of_kind(RecordKind.RECORD_KIND_FILE)]


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_random_nights_stage_the_same_either_way(tmp_path, files_read, seed):
    pick, entity = random.Random(seed), ENTITIES[seed % len(ENTITIES)]
    folder, days = in_process.Folder(tmp_path, model(entity)), [1]
    numbers = ["1.5", "2.500", "7", "", *["bad"] * ("max_rejects" in entity)]

    def rows():
        others = [f"{key},{pick.choice(['x', 'y', 'void'])},{pick.choice(numbers)}" for key in pick.sample("ABCDE", 2)]
        return [f"K{pick.randrange(4)},x,1.25", "Z,x,7", *others]

    export(folder, 1, *rows())
    for _ in range(8):
        event = pick.choice(["new"] * 5 + ["reissued", "gone", "retracted", "retracted", "pushed", "cleared"])
        if event == "new":
            for _ in range(pick.choice([1, 1, 2])):
                days.append(days[-1] + 1)
                export(folder, days[-1], *rows())
        elif event == "reissued":
            export(folder, pick.choice(days), *rows())
        elif event == "gone" and len(days) > 2:
            (tmp_path / f"t-2026-03-{days.pop(1):02}.csv").unlink()
        elif event == "retracted" and files(folder)[1:]:
            folder.retract(pick.choice(files(folder)[1:][-3:]))
        elif event == "pushed":
            folder.push("live", f"id,v\nA,{pick.random()}\n")
        folder.build(clear_staging=event == "cleared" and pick.random() < 0.5, no_process=pick.random() < 0.7)


@pytest.mark.parametrize(
    ("earlier", "added", "outcome"),
    [
        ("$1.5", "$2.5", 2.5),
        ('"1,25"', "2.500", 2500),
        ("$1.5", "€2.5", "mixes"),
        ("5%", "7", "with and without %"),
        ("1.25", '"2,5"', "disagree"),
    ],
)
def test_an_added_file_is_read_alone_but_held_to_the_earlier_ones(tmp_path, files_read, earlier, added, outcome):
    folder = in_process.Folder(tmp_path, model(ENTITIES[0]))
    export(folder, 1, f"A,x,{earlier}")
    export(folder, 2, "B,x,")
    folder.build(no_process=True)
    export(folder, 3, f"C,x,{added}")
    if isinstance(outcome, str):
        with pytest.raises(BadInputError, match=outcome):
            folder.build()
    else:
        folder.build()
        assert folder.nodes()["C"]["n"] == outcome
        assert [file.record for file in files_read] == files(folder)[-1:]


def test_a_retraction_reads_only_the_nights_since(tmp_path, files_read):
    folder = in_process.Folder(tmp_path, model(ENTITIES[1]))
    for night in range(5):
        export(folder, 1, f"A,x,{night}")
        folder.build(no_process=True)
    folder.retract(files(folder)[-1])
    folder.build()
    assert folder.nodes() == {"A": {"v": "x", "n": 3}}
    assert [file.record for file in files_read] == [files(folder)[-2]]

    folder.retract(files(folder)[-2])
    for table in (tmp_path / "knotary-data/state/builds").iterdir():
        table.write_bytes(b"damaged")
    folder.build()
    assert folder.nodes() == {"A": {"v": "x", "n": 2}}
    assert [file.record for file in files_read] == files(folder)[:3]
