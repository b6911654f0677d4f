"""Small batches give the same rows, places and errors whether they are read as one or each alone."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from knotary.errors import BadInputError
from knotary.formats.file import File
from knotary.model.load import parse_model
from knotary.model.names import fold
from knotary.tables.sql import commas, value
from knotary_staging.importing.recipe import Recipe
from knotary_staging.readers import small_batches
from knotary_staging.readers.tables import read_tables

MODEL = parse_model(b"sources: {t: {push: true}}\nentities: {T: {from: t, key: id}}")
VALUES = st.sampled_from([None, 1, 2.50, " a ", True, [], ["x", 1], [[1]], {}, {"b": 1}, {"b": None}, {"c": [2]}])
OBJECTS = st.fixed_dictionaries({"id": st.integers(0, 3)}, optional={"a": VALUES}).map(json.dumps)
CSV_ROWS = st.sampled_from(["1,x", "2, y ", '3,"two\nlines"', "4,", ",", "", "id,name", "5,a,b", '6,3" tin', '7,"open'])


def batch(path, header, rows):
    ends = st.sampled_from(["\n", "\n", "\r\n", "\r"])
    return st.builds(lambda top, lines, end: (path, end.join([*top, *lines])), header, st.lists(rows, max_size=3), ends)


BATCHES = st.lists(batch("b.jsonl", st.just([]), OBJECTS | st.sampled_from(["", "null"])), max_size=6) | st.lists(
    batch("b.csv", st.sampled_from([["id,name"], ["id,name"], ["name,id"], ["A title", "id,name"]]), CSV_ROWS),
    max_size=6,
)


def outcome(bench, batches, size, expected=(), *, tolerant=True):
    recipe = Recipe(MODEL.entities["T"], MODEL.file.sources["t"], MODEL.entities["T"].all_imports["t"])
    files = [
        File(n, path, "t", lambda text=text: [text.encode()], size=size, pushed=True)
        for n, (path, text) in enumerate(batches)
    ]
    found = {}
    try:
        for cells in read_tables(
            bench, files, recipe.source, recipe.rules, recipe.wanted(["id"], expected, tolerant=tolerant)
        ):
            names = sorted(cells.names, key=fold)
            tables = [table for table in (cells.table, cells.bad) if table]
            rows = [
                bench.rows(f"select _order, _line, {commas(map(value, names))} from {t} order by all") for t in tables
            ]
            found[min(cells.files)] = (sorted(cells.files), names, cells.types, rows, cells.passed_over)
    except BadInputError:
        return "refused"
    finally:
        bench.drop_all()
    return found


@settings(max_examples=150)
@given(BATCHES, st.sampled_from([[], ["a.b"]]), st.booleans())
def test_joining_changes_nothing(bench, batches, expected, tolerant):
    joined, alone = (outcome(bench, batches * 2, size, expected, tolerant=tolerant) for size in (0, 2**30))
    assert joined == alone


def test_batches_of_one_shape_are_opened_once(bench, monkeypatch):
    opened, open_file = [], small_batches.open_file
    monkeypatch.setattr(small_batches, "open_file", lambda *given: opened.append(given) or open_file(*given))
    batches = [
        one for n in range(50) for one in (("b.csv", f"id,a\n{n},x\n"), ("b.jsonl", f'{{"id": {n}, "a": null}}'))
    ]
    [(orders, _, _, [rows], _)] = outcome(bench, batches, 0).values()
    assert (len(opened), len(orders), rows[-2:]) == (2, 100, [(98, 2, "x", "49"), (99, 1, None, " 49")])
