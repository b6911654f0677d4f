import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knotary.errors import BadInputError
from knotary.formats import csv_cells
from reading_harness import read

CLEAN = [{"id": "A", "town": "Köln"}, {"id": "B", "town": "Hull, East"}]


@pytest.mark.parametrize(
    ("content", "source"),
    [
        ('id,town\nA,Köln\nB,"Hull, East"', ""),
        ("id;town\r\nA;Köln\r\nB;Hull, East\r\n".encode("utf-8-sig"), ""),
        ("id\ttown\rA\tKöln\rB\tHull, East\r".encode("utf-16"), ""),
        ("id|town\nA|Köln\nB|Hull, East\n".encode("cp1252"), "encoding: latin-1"),
        ('id, town\n A , Ko\u0308ln\nB, "Hull, East" \n', ""),
        ('sep=;\n"Towns\n\nid;town\n\nA;Köln\n;\n;;;\n  \nB;Hull, East\n\n', ""),
        ("id;\nid;town\nA;Köln\nB;Hull, East\n", ""),
        ("id;town;\nA;Köln;\nB;Hull, East;\n", ""),
        ("A;Köln\nB;Hull, East\n", "header: [id, town]"),
        ("id;x\nid;town\nA;Köln\nB;Hull, East\n", "header: 2"),
        ("# it's id,x\nid,town\nA,Köln\n# \"no,row\nB,'Hull, East'\n", "comment: '#', quote: \"'\""),
        ("id:town\nA:Köln\nB:Hull, East\n", "delimiter: ':'"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(bench, content, source):
    assert list(read(bench, content, source=source).values()) == CLEAN


@pytest.mark.parametrize("key", ["NA", "NULL", "#1", "0042", "blue;green", '3" tin', "a\\", "70000000000000000001"])
def test_a_key_arrives_as_written(bench, key):
    assert read(bench, f"id\n{key}\nx\n") == {2: {"id": key}, 3: {"id": "x"}}


def test_nulls_columns_and_reserved_names(bench):
    rows = read(
        bench, "Order  No,_id,x\n1,\\N,2\n", "key: id, columns: {id: orderno, _id: [old, _ID]}", r"nulls: ['\N']"
    )
    assert rows == {2: {"id": "1", "_id_": None}}


def test_a_column_without_a_header_keeps_its_values(bench):
    assert read(bench, ",id\n0,A\n") == {2: {"column1": "0", "id": "A"}}
    assert read(bench, ",v\nK,A\n", "key: column1") == {2: {"column1": "K", "v": "A"}}


@pytest.mark.parametrize(
    ("content", "entity", "words"),
    [
        ('id,n\nA,"x\r\ny"\n\nB,1,2\n', "key: id", ["line 5", "3 fields"]),
        ("id,n\nA\n", "key: id", ["line 2", "1 fields"]),
        ('id,n\nA,"never closed\nB,2\n', "key: id", ["line 2", "quote"]),
        ('id,n\nA,1\nB,"Big" Joe\n', "key: id", ["line 3", "quote"]),
        ("id,n\nA,1\n,2\n", "key: id", ["line 3", "id", "empty"]),
        ("id,n\nA,1\nB,2\nA,3\n", "key: id", ["line 4", "line 2", "'A'", "duplicates"]),
        ("id,n\nA,1\nA,1\n", "key: id", ["line 3", "distinct"]),
        ("id\n1\n01\n", "key: id, types: {id: integer}", ["line 3", "line 2"]),
        ("ident,n\nA,1\n", "key: identt", ["line 1", "Did you mean 'ident'"]),
        ("id,N,n\nA,1,2\n", "key: id", ["line 1", "columns 2 and 3"]),
        ("id,n\nA,1\nB,Málaga\n".encode("cp1252"), "key: id", ["line 3", "encoding"]),
        ("id,n\nA,1\n".encode("utf-16-le"), "key: id", ["NUL", "encoding"]),
        ("\n\n", "key: id", ["no header"]),
        ("id" + ",c" * 2000 + "\n", "key: id", ["2,000"]),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(bench, content, entity, words):
    with pytest.raises(BadInputError) as raised:
        read(bench, content, entity)
    assert [word for word in ["t.csv", *words] if word not in str(raised.value)] == []


def test_under_a_header_of_letters_those_letters_are_data(bench):
    assert list(read(bench, "a,b\na,b\nB,A\n", "key: a")) == [2, 3]


def test_duplicates_are_picked_as_asked(bench):
    content = "id,n\nA,1\nA,2\nB,3\nB,3\n"
    assert list(read(bench, content, "key: id, duplicates: first")) == [2, 4]
    assert list(read(bench, content, "key: id, duplicates: last")) == [3, 5]
    assert list(read(bench, "id,n\nB,3\nB,3\n", "key: id, distinct: true")) == [2]


@settings(max_examples=80)
@given(
    st.lists(st.one_of(st.sampled_from([[], ["", ""], ["", "", ""]]), st.text('ab,;" \n\r', max_size=8)), max_size=30),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_values_and_lines_agree_with_pythons_writer_across_blocks(bench, rows, line_end):
    text, expected = f"id,v{line_end}", {}
    for number, row in enumerate(rows):
        if isinstance(row, str):
            expected[len(text.splitlines()) + 1] = {"id": f"k{number}", "v": row.strip() or None}
        out = io.StringIO()
        csv.writer(out, lineterminator="\r\n").writerow([f"k{number}", row] if isinstance(row, str) else row)
        text += out.getvalue().removesuffix("\r\n") + line_end
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_cells, "MAX_ROW_BYTES", 40)
        assert read(bench, text) == expected
