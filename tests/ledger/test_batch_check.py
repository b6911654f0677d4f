"""What the ledger admits, a build can parse; and what a build can parse, the ledger admits."""

import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from knotary.errors import BadInputError
from knotary.formats.file import File
from knotary.model.load import parse_model
from knotary.v1.ledger_pb2 import RecordHeader
from knotary_ledger.batch_check import BatchCheck
from knotary_staging.importing.recipe import Recipe
from knotary_staging.readers.tables import read_tables

MODEL = b"""
sources: {t: {push: true}, noted: {push: true, comment: '#'}, lines: {push: true, format: jsonl}}
entities: {t: {from: t, key: id}, noted: {from: noted, key: id}, lines: {from: lines, key: id}}
"""
HEADERS = ["id,name,town", "id,name", "Title\nid;name", "id,ID", "name,town"]
CELLS = ["1", "", '"a,b"', ' "a,b"', ' "a,b"x', '"a"b', '"open', '3" tin', '"two\nlines"', "id", "town", "name", "#é"]
ROWS = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).map(",".join)
CSV = st.builds(lambda top, rows: "\n".join([top, *rows]), st.sampled_from(HEADERS), st.lists(ROWS, max_size=3))
OBJECTS = [
    *('{"id": 1}', '{"id": 1, "v": null}', '{"v": 1}', '{"id": 1, "id": 2}', '{"id": 1, "ID": 2}', "[1]", "{", ""),
    *(r'{"id": "\ud800"}', '{"id": 1, "a.b": 1, "a": {"b": 2}}', '{"id": {"a": 1}}', '{"id": 1, "v": [[1]]}'),
    '{"id": 1, "v": ' + "[" * 40 + "]" * 40 + "}",
]
JSON_LINES = st.lists(st.sampled_from(OBJECTS), min_size=1, max_size=2).map("\n".join).filter(str.strip)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pushed")
    (folder / "knotary.yaml").write_bytes(MODEL)
    return BatchCheck(folder, folder)


def succeeds(call, *arguments):
    try:
        call(*arguments)
    except BadInputError:
        return False
    return True


def parse(bench, header, content):
    model = parse_model(MODEL)
    entity = model.entities[header.source]
    recipe = Recipe(entity, model.file.sources[header.source], entity.all_imports[header.source])
    file = File(1, header.path, header.source, lambda: [content], size=len(content), pushed=True)
    read_tables(bench, [file], recipe.source, recipe.rules, recipe.wanted(entity.key))


@settings(max_examples=250)
@given(st.tuples(st.just("b.csv"), CSV) | st.tuples(st.just("b.jsonl"), JSON_LINES), st.sampled_from(["t", "noted"]))
@example(("b.csv", "id,name,town\nname,id,town"), "t")
@example(("b.csv", 'id,name\n1, "a,b"x'), "t")
def test_the_ledger_and_a_build_agree(bench, check, batch, source):
    header, content = RecordHeader(source=source, path=batch[0]), batch[1].encode()
    sound = b"id\n1\n" if batch[0] == "b.csv" else b'{"id": 1}'
    parsed = succeeds(parse, bench, header, content)
    assert succeeds(check.admit, [(header, sound), (header, content)]) == parsed
    assert succeeds(check.admit_large, header, io.BytesIO(content)) == parsed


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        ("b.csv", b'id,v\n1,"a"b\n', "line 2: a value opens with"),
        ("b.jsonl", b'{"id": 1, "v": 1, "v": 2}', "line 1: an object has the field 'v' twice"),
        ("b.jsonl", b'{"v": 1}', "lacks the key column 'id'"),
    ],
)
def test_a_refusal_names_the_cause(check, path, content, words):
    with pytest.raises(BadInputError, match=f"{words}.*Nothing was appended"):
        check.admit([(RecordHeader(source="t", path=path), content)])


@pytest.mark.parametrize("path", ["", "events.log", "events.csv", "events.jsonl.gz"])
def test_a_batch_is_read_in_its_sources_format_whatever_its_name(bench, check, path):
    header = RecordHeader(source="lines", path=path)
    check.admit([(header, b'{"id": 1}')])
    assert header.path == (path or "batch.jsonl")
    parse(bench, header, b'{"id": 1}')
