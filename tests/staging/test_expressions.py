from datetime import date, datetime
from decimal import Decimal

import pytest

from knotary.errors import BadModelError
from knotary.model.load import parse_model
from reading_harness import read, read_rows, refusal, unsaid, values

ROW = "id,First Name,n,price,at\na,Jo,3,2.50,2026-04-03 23:30-05:00\n"
TYPES = "n: integer, price: 'decimal(6,2)', at: timestamp"


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("upper(ID) || '!' -- loud", "A!"),
        ("""concat_ws(' ', "first name", ' ')""", "Jo"),
        ("n * price", Decimal("7.5")),
        ("n / 2", 1.5),
        ("n between 1 and 3 and id in ('a', 'b')", True),
        ('"at"::date + 1', date(2026, 4, 5)),
        ('"at" + interval 1 hour', datetime.fromisoformat("2026-04-04 05:30")),
        ("list_transform(string_split('x|y', '|'), lambda part: part || id)", ["xa", "ya"]),
        ("case when n > 5 then 'big' end", None),
        ("'it''s'", "it's"),
    ],
)
def test_a_computed_property_has_the_type_of_its_expression(bench, expression, result):
    quoted = expression.replace("'", "''")
    [row] = values(bench, ROW, f"key: id, types: {{{TYPES}}}, compute: {{v: '{quoted}'}}", "timezone: Asia/Tokyo")
    assert (row["v"], type(row["v"])) == (result, type(result))


def test_computed_properties_follow_each_other_and_may_be_the_key(bench):
    entity = "key: code, types: {n: integer}, compute: {site: lower(site), code: site || '-' || no, n: \"left(no, 1)\"}"
    assert read(bench, "Title\nsite,no\nHULL,7a\n", entity) == {
        3: {"site": "hull", "no": "7a", "code": "hull-7a", "n": 7}
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("compute: {v: 'id::integer'}", ["line 2", "`compute` of v", "'a'"]),
        ("compute: {v: 'id * 2'}", ["knotary.yaml", "`types`"]),
        ("compute: {v: '1 / 3'}, types: {v: 'decimal(4,2)'}", ["line 2", "rounding"]),
        ("compute: {v: '[[1]]'}", ["Cast it"]),
        ("where: id", ["true or false"]),
    ],
)
def test_an_expression_that_fails_names_the_cause(bench, options, words):
    assert unsaid(refusal(bench, "id\na\n", f"key: id, {options}"), *words) == []


@pytest.mark.parametrize(
    "expression",
    [
        "random()", "now()", "current_date", "age(day)", "uuid()", "current_setting('threads')", "getenv('HOME')",
        "(select 1)", "exists (from 'x.csv')", "1 from read_text('x')", "1; select 2", "1, 2", "id x",
        "1 union select 2", "sum(n)", "row_number() over ()", "*", "columns('.*')", "$1", "#1",
        "list_transform([1], lambda x: random())", "list_aggregate([1], 'sum')", "upper(",
        "(" * 3000 + "1" + ")" * 3000,
    ],
    ids=lambda expression: expression[:20],
)  # fmt: skip
@pytest.mark.parametrize("option", ['compute: {{v: "{}"}}', 'where: "{}"'])
def test_an_expression_sees_only_its_row(option, expression):
    with pytest.raises(BadModelError, match=r"knotary\.yaml, line 2"):
        parse_model(
            f"sources: {{t: t.csv}}\nentities: {{T: {{from: t, key: id, {option.format(expression)}}}}}".encode()
        )


def test_where_skips_rows_even_bad_ones(bench):
    content = "id,n\nA,1\nB,0\nC,\n,9\nend of file\nsubtotal,x\nD,2\n"
    rows = read_rows(bench, content, 'key: id, types: {n: integer}, where: "length(id) = 1 and n > 0"')
    assert (rows.read, bench.rows(f"select p_id from {rows.table}")) == (7, [("A",), ("D",)])


@pytest.mark.parametrize("options", ["where: n > 0", "compute: {m: n * 2}, where: m > 0"])
def test_where_does_not_hide_the_bad_value_that_it_needs(bench, options):
    assert (
        unsaid(refusal(bench, "id,n\nA,1\nB,two\n", f"key: id, types: {{n: integer}}, {options}"), "line 3", "'two'")
        == []
    )


def test_where_is_not_asked_about_cells_that_may_have_shifted_or_were_never_read(bench):
    content = "id,street,land\nA,1, High St,UK\n"
    assert "4 fields" in refusal(bench, content, "key: id, where: land = 'UK'")
    assert values(bench, content, "key: id, where: id <> 'A'") == []
    assert "line 2" in refusal(bench, '{"id": 1}\n{"id": 2', "key: id, where: id is not null", path="t.jsonl")


def test_a_misspelt_property_is_a_mistake_in_the_model(p):
    for option in ("compute: {v: upper(twon)}", "where: twon is not null"):
        p.table("id,town\nA,Hull\n", f"key: id, {option}")
        assert unsaid(p.failure(), "knotary.yaml, line 4", "Did you mean 'town'") == []
