"""Tables as other programs lay them out."""

import io
import json
from datetime import date

import pytest
import xlwt

from format_samples import parquet_file, workbook, zipped
from reading_harness import read, refusal, unsaid, values

DEPOTS = [["id", "Budget", None, "Actual", None], [None, "Q1", "Q2", "Q1", "Q2"], ["D1", 10, 11, 9, 12]]
ORDERS = [
    {"id": "O1", "to": {"town": "Hull"}, "lines": [{"sku": "A", "lots": [{"no": "x"}, {"no": "y"}]}, {"sku": "B"}]},
    {"id": "O2", "lines": []},
    {"id": "O3", "lines": None},
    {"id": "O4", "lines": [{"sku": "A", "lots": [{"no": "z"}]}]},
]
HTML = """<html><style>td {mso-number-format: "\\@"}</style><table><tr><td><table><tr><td>Report</table>
    <table><tr><th>id<th>who<th>n<tr><td>A<td rowspan=2><b>Köln</b>&nbsp;<td>1<tr><td>B<td>#N/A</table></table>"""
EXCEL_XML = """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
    xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="S"><Table>
    <Row><Cell><Data ss:Type="String">id</Data></Cell><Cell><Data>who</Data></Cell><Cell><Data>n</Data></Cell></Row>
    <Row><Cell><Data>A</Data></Cell><Cell ss:MergeDown="1"><Data>Köln</Data></Cell>
    <Cell><Data ss:Type="Number">1.0</Data></Cell></Row>
    <Row><Cell><Data>B</Data></Cell><Cell ss:Index="3"><Data ss:Type="Error">#N/A</Data></Cell></Row>
    </Table></Worksheet></Workbook>"""


def ods(*rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<table:table table:name="S">{"".join(rows)}</table:table>'
    return zipped({"content.xml": f"<office:document-content {spaces}>{table}</office:document-content>"})


def ods_row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_cell(text, attributes=""):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def old_excel():
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    for row, column, cell in [(0, 0, "id"), (0, 1, "who"), (0, 2, "n"), (1, 0, "A"), (1, 2, 1), (2, 0, "B")]:
        sheet.write(row, column, cell)
    sheet.write_merge(1, 2, 1, 1, "Köln")
    sheet.row(2).set_cell_error(2, 0x2A)
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("t.xlsx", workbook(["id", "who", "n"], ["A", "Köln", 1], ["B", None, "#N/A"], merged=["B2:B3"])),
        ("t.xls", old_excel()),
        ("t.xls", HTML),
        ("t.xls", HTML.encode("utf-16")),
        ("t.xls", EXCEL_XML),
        ("t.xls", "id\twho\tn\r\nA\tKöln\t1\r\nB\tKöln\t#N/A\r\n".encode("utf-16")),
        ("t.ods", ods(
            ods_row(*map(ods_cell, ["id", "who", "n"])),
            ods_row(ods_cell("A"), ods_cell("Köln", 'table:number-rows-spanned="2"'),
                    ods_cell("1,00", 'office:value-type="float" office:value="1"')),
            ods_row(ods_cell("B"), "<table:covered-table-cell/>", ods_cell("#N/A", 'office:value-type="float"')),
            ods_row('<table:table-cell table:number-columns-repeated="16384"/>', times=1048000))),
    ],
    ids=["xlsx", "xls", "html", "html-utf-16", "xml", "tsv", "ods"],
)  # fmt: skip
def test_every_kind_of_workbook_gives_its_merged_cells_and_errors(bench, path, content):
    assert read(bench, content, path=path) == {
        2: {"id": "A", "who": "Köln", "n": "1"},
        3: {"id": "B", "who": "Köln", "n": "#N/A"},
    }


@pytest.mark.parametrize("rows", [3, 3000])
def test_html_whose_cells_swallow_one_another_is_refused(bench, rows):
    content = "<table><tr><td>id<td>v" + "".join(f"<tr><td><font>{n}<td><b>y" for n in range(rows))
    assert "never closed" in refusal(bench, content, path="t.xls")


def test_an_open_document_has_dates_and_cannot_repeat_without_end(bench):
    header, day = ods_row(ods_cell("id"), ods_cell("v")), 'office:value-type="date" office:date-value="2026-04-03"'
    content = ods(header, ods_row(ods_cell('a<text:s text:c="2"/>b'), ods_cell("4/3/26", day)))
    assert values(bench, content, "key: id, types: {v: date}", path="t.ods") == [{"id": "a  b", "v": date(2026, 4, 3)}]
    assert "spans over" in refusal(bench, ods(header, ods_row(ods_cell("x"), times=10**12)), path="t.ods")


@pytest.mark.parametrize(
    ("path", "content", "source"),
    [
        ("t.xlsx", workbook(*DEPOTS, merged=["A1:A2", "B1:C1", "D1:E1"]), ""),
        ("t.xlsx", workbook(["Plan"], [], *DEPOTS), "header_rows: 2"),
        ("t.csv", "id,Budget,,Actual,\n,Q1,Q2,Q1,Q2\nD1,10,11,9,12\n", "header_rows: 2"),
        (
            "t.csv",
            ",Budget,Budget,Actual,Actual\nid,Q1,Q2,Q1,Q2\n,€,€,€,€\nD1,10,11,9,12\n",
            "header_rows: 2, label_rows: 1",
        ),
    ],
    ids=["merged", "sheet", "csv", "units"],
)
def test_a_header_of_several_rows_names_each_column_by_all_of_them(bench, path, content, source):
    assert values(bench, content, source=source, path=path) == [
        {"id": "D1", "Budget Q1": "10", "Budget Q2": "11", "Actual Q1": "9", "Actual Q2": "12"}
    ]


def test_data_is_not_passed_over_for_a_row_of_labels_that_has_gone(bench):
    assert unsaid(refusal(bench, "id,kg\nA,5\nB,6\n", source="label_rows: 1"), "line 2", "label_rows") == []


def test_repeated_names_are_numbered_and_a_rename_leaves_the_rest(bench):
    assert values(bench, "id,s,s,s_2\nA,1,2,3\n") == [{"id": "A", "s": "1", "s_3": "2", "s_2": "3"}]
    renamed = values(bench, "No,N,n\nA,1,2\n", "key: id, rename: {id: [Nr, No], small: n}")
    assert renamed == [{"id": "A", "N": "1", "small": "2"}]


@pytest.mark.parametrize("content", ["id,v\nA,1,\nB,,\n", "id,v,\nA,1\nB,\n"])
def test_the_rows_may_have_an_empty_last_field_more_or_fewer_than_the_header(bench, content):
    assert values(bench, content) == [{"id": "A", "v": "1"}, {"id": "B", "v": None}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,v\nA,1\nB,2\nC,3,\n", "trailing"),
        ("id,v\nA,1,\nB,2,\nC,3,4\n", "quotes"),
        ("id,v\nA,1,\nB,2,\nC,3\n", "lacks"),
    ],
)
def test_one_row_that_ends_unlike_the_others_is_refused_for_that(bench, content, cause):
    assert unsaid(refusal(bench, content), "line 4", cause) == []


def test_setting_rows_aside_is_not_advised_when_all_are_bad(bench):
    assert "max_rejects" not in refusal(bench, "id,n\nA,1,x\nB,2,y\n")
    assert "max_rejects" not in refusal(bench, "id,n\nA,x\nB,y\n", "key: id, types: {n: integer}")
    assert "max_rejects" in refusal(bench, "id,n\nA,x\nB,2\n", "key: id, types: {n: integer}")


def test_a_null_word_may_hold_in_one_column_alone(bench):
    found = values(bench, "id,land,n\nNULL1,NA,NA\nB,-,-\n", source="nulls: {N: NA, '*': ['-']}")
    assert [(row["land"], row["n"]) for row in found] == [("NA", None), (None, None)]


@pytest.mark.parametrize("path", ["t.json", "t.jsonl", "t.parquet"])
def test_each_gives_a_row_for_each_object_of_an_array(bench, path):
    content = {
        "t.json": json.dumps(ORDERS),
        "t.jsonl": "\n".join(map(json.dumps, ORDERS)),
        "t.parquet": parquet_file(**{name: [row.get(name) for row in ORDERS] for name in ORDERS[0]}),
    }[path]
    lines = values(bench, content, "each: lines, key: [parent.id, sku]", path=path)
    found = [(row["parent.id"], row["sku"], row["parent.to.town"]) for row in lines]
    assert sorted(found) == [("O1", "A", "Hull"), ("O1", "B", "Hull"), ("O4", "A", None)]
    lots = values(bench, content, "each: lines.lots, key: no", path=path)
    assert [row["parent.parent.id"] + row["parent.sku"] + row["no"] for row in lots] == ["O1Ax", "O1Ay", "O4Az"]
    assert "Did you mean 'lines'" in refusal(bench, content, "each: lnes, key: sku", path=path)


def test_the_values_of_an_object_can_be_the_rows(bench):
    content = '{"users": {\n"u1": {"id": "A"},\n"u2": {"id": "B"}}}'
    assert read(bench, content, source="at: users", path="t.json") == {2: {"id": "A"}, 3: {"id": "B"}}
    assert values(bench, content, "key: k", "at: users, keyed_by: k", "t.json")[1] == {"k": "u2", "id": "B"}
    assert unsaid(refusal(bench, content, "key: k", path="t.json"), "keyed_by", "at: users") == []


def test_a_pushed_batch_gives_its_child_rows(p):
    p.model("""
        sources: {t: {push: true}}
        entities: {Sale: {from: t, key: id}, Line: {from: t, each: lines, key: [parent.id, sku]}}""")
    p.write("good.jsonl", "\n".join(map(json.dumps, ORDERS)))
    p.write("bad.jsonl", '{"id": "O5", "lines": [{"code": "A"}]}')
    assert "sku" in p.cli("push", "t", "bad.jsonl", status=1)
    p.cli("push", "t", "good.jsonl")
    assert p.build()["nodes"] == {"Sale": 4, "Line": 3}
