import gzip
import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
import zstandard

from format_samples import edited, parquet_file, workbook, zipped
from knotary.formats import json_columns, unpacking
from reading_harness import read, read_rows, refusal, unsaid, values

CSV = b"id,v\nA,1\n"
TYPES = "{n: integer, x: float, price: 'decimal(8,2)', day: date, at: timestamp, ok: boolean}"
NAMES = ["id", "town", "n", "x", "price", "day", "at", "ok"]
AT = datetime.fromisoformat("2026-04-03 14:05:06")
ROWS = [
    ["007", "Köln", 2**53 - 1, 1.234, Decimal("-0.05"), date(2026, 4, 3), AT, True],
    ["NA", 'a "b",\n%09 c', -7, 1e-7, Decimal("1234.50"), date(1999, 12, 31), None, False],
    ["12", None, None, 1e22, None, None, datetime.fromisoformat("2026-01-01"), None],
]  # fmt: skip


def test_one_table_has_one_digest_in_every_format(p):
    records = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
    quoted = [['"' + str("" if cell is None else cell).replace('"', '""') + '"' for cell in row] for row in ROWS]
    files = {
        "t.csv": "\n".join(map(",".join, [NAMES, *quoted])),
        "t.xlsx": workbook(NAMES, *ROWS),
        "t.json": json.dumps(records, default=str, indent=1),
        "t.jsonl.gz": gzip.compress("\n".join(json.dumps(row, default=str) for row in records).encode()),
        "t.parquet": parquet_file(**{name: [row[name] for row in records] for name in NAMES}),
    }
    for name, content in files.items():
        p.write(name, content)
    with closing(sqlite3.connect(p.folder / "t.db")) as db, db:
        db.execute(
            "create table t(id text, town, n bigint, x real, price decimal(8,2), day date, at datetime, ok bool)"
        )
        plain = [[str(cell) if isinstance(cell, date | Decimal) else cell for cell in row] for row in ROWS]
        db.executemany("insert into t values (?, ?, ?, ?, ?, ?, ?, ?)", plain)
    digests = set()
    for source, types in [
        *((name, TYPES) for name in files),
        ("t.parquet", "{}"),
        ("{url: 'sqlite:///t.db', table: t}", "{}"),
    ]:
        p.model(f"sources: {{t: {source}}}\nentities: {{T: {{from: t, key: id, types: {types}}}}}")
        digests.add(p.build(clear_staging=True, clear_graph=True)["digest"])
    assert len(digests) == 1
    assert p.rows("MATCH (t:T) RETURN t.id, t.town, t.n, t.x") == sorted((tuple(row[:4]) for row in ROWS), key=repr)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("t.csv.GZ", gzip.compress(CSV[:6]) + gzip.compress(CSV[6:])),
        ("t.csv.zst", zstandard.compress(CSV[:6]) + zstandard.compress(CSV[6:])),
        ("t.zip", zipped({"in/": "", "in/t.json": '[{"id": "A", "v": 1}]', "__MACOSX/._t.json": "x"})),
        ("t.xlsx.gz", gzip.compress(workbook(["id", "v"], ["A", 1]))),
        ("t.json", '{"id": "A", "v": 1.0}'.encode("utf-16")),
        ("t.json", b'[{"id": " A ", "v": 1e0}, null, {},]'),
        ("t.ndjson", b'\r\n{"id": "A", "v": 1}\r\n'),
        ("t.xlsx", workbook([], [None, "id"], [None, "id", "v"], [], [None, "A", 1.0])),
        ("t.xlsx", workbook(Notes=[["Read me"]], Data=[["id", "v"], ["A", 1]])),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_file_reads_as_the_clean_one(bench, path, content):
    assert values(bench, content, path=path) == [{"id": "A", "v": "1"}]


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        ("t.csv.gz", gzip.compress(CSV)[:-6], ["cut short"]),
        ("t.csv.zst", zstandard.compress(CSV * 9)[:-2], ["cut short"]),
        ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), ["a.csv, b.csv"]),
        ("t.zip", CSV, ["zip"]),
        ("t.ods", CSV, ["xlsx"]),
        ("t.xlsx", CSV, ["format: csv"]),
        ("t.xlsx", zipped({"a.csv": CSV}), ["workbook"]),
        ("t.xlsx", workbook(), ["no header"]),
        ("t.xlsx", workbook(N=[["x"]], A=[["id"]], B=[["id"]]), ["A, B", "`sheet`"]),
        ("t.xlsx", workbook(["id", "v"], ["A", "=1+1"]), ["line 2", "column 2", "formula"]),
        ("t.xlsx", workbook(["id", "v"], ["A", "#DIV/0!"]), ["line 2", "#DIV/0!"]),
        ("t.xlsx", edited(workbook(["id", "v"], ["A", 1]), b'"B2"', b'"ALL1000000"'), ["stray cell"]),
        ("t.parquet", CSV, ["Parquet"]),
        ("t.parquet", parquet_file(id=["A"], v=[2.5]), ["line 1", "2.5", "whole"]),
        ("t.parquet", parquet_file(id=["A"], v=pa.array([2**63], pa.uint64())), ["64 bits"]),
        ("t.parquet", parquet_file(id=[["A"]], v=[1]), ["list", "key"]),
        ("t.json", b" ", ["empty"]),
        ("t.json", b'[{"id": "A"},\n{"id": "B"}', ["line 2", "its end"]),
        ("t.json", b'[{"id": "A"},\n{"id": "B", "v": 2.5}]', ["line 2", "'2.5'"]),
        ("t.json", b'[{"id": "A", "v": 1, "v": 2}]', ["'v' twice"]),
        ("t.json", b'[{"id": "A"}, {"id": "A", "v": 1}]', ["line 1", "'A'", "duplicates"]),
        ("t.json", b'[\n["A", 1]]', ["line 2", "object"]),
        ("t.json", b'{"page": 1, "data": {"rows": [{"id": "A"}]}}', ["`at`", "data.rows"]),
        ("t.json", rb'[{"id": "\ud800"}]', ["surrogate"]),
        ("t.json", rb'[{"id": "\u00e9\u0000x"}]', ["NUL"]),
        ("t.json", b'[{"id": "A", "a.b": 1, "a": {"b": 2}}]', ["'a.b'"]),
        ("t.json", b"[" * 100_000, ["32 levels"]),
        ("t.jsonl", b'{"id": "A"}\n\n{"id": "B",\n', ["line 3", "not JSON"]),
        ("t.jsonl", b'{"a":' * 40 + b"1" + b"}" * 40, ["32 levels"]),
        ("t.jsonl", b'{"a":' + b"[" * 40 + b"]" * 40 + b"}", ["32 levels"]),
        ("t.jsonl", json.dumps(dict.fromkeys(map(str, range(2001)))).encode(), ["2,000"]),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(bench, path, content, words):
    assert unsaid(refusal(bench, content, "key: id, types: {v: integer}", path=path), path, *words) == []


@pytest.mark.parametrize("path", ["t.csv.gz", "t.csv.zst", "t.zip", "t.xlsx"])
def test_a_file_may_not_unpack_without_end(bench, monkeypatch, path):
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED_BYTES", 1000)
    huge = b"id\n" + b"\n" * 5_000_000
    pack = {"t.csv.gz": gzip.compress, "t.csv.zst": zstandard.compress}.get(path, lambda _: zipped({"t.csv": huge}))
    assert "250 times" in refusal(bench, pack(huge), path=path)


def test_a_workbooks_numbers_keep_their_value_whatever_the_text_around_them(bench):
    content = workbook(["Stock"], ["id", "x", "price"], [1, 1.234, 0.25], [2, "1.234", "7,25"], [3, "7,5", 0.5])
    content = edited(edited(content, b"<v>3</v>", b"<v>9007199254740993</v>"), b">0.5<", b">0.30000000000000004<")
    assert read(bench, content, "key: id, types: {x: float, price: 'decimal(4,2)'}", path="t.xlsx") == {
        3: {"id": "1", "x": 1.234, "price": Decimal("0.25")},
        4: {"id": "2", "x": 1234, "price": Decimal("7.25")},
        5: {"id": "9007199254740993", "x": 7.5, "price": Decimal("0.3")},
    }


def test_a_workbooks_other_cells_as_text(bench):
    cells = [True, 1e20, date(2026, 4, 3), time(9, 30), timedelta(hours=26, seconds=5), "#N/A", -999]
    content = workbook(**{"Other": [["id", "v"]], "My Data": [["id", "v"], *enumerate(cells)]})
    found = values(bench, content, source="sheet: mydata, nulls: [-999]", path="t.xlsx")
    assert [row["v"] for row in found] == ["true", "1" + "0" * 20, "2026-04-03", "09:30:00", "26:00:05", "#N/A", None]


def test_a_workbooks_date_is_not_read_by_the_pattern_for_text(bench):
    content = workbook(["id", "v"], ["A", date(2026, 4, 3)], ["B", "2026-03-04"])
    found = values(bench, content, "key: id, types: {v: date}", "dates: '%Y-%d-%m'", "t.xlsx")
    assert [row["v"] for row in found] == [date(2026, 4, 3)] * 2


def test_json_keeps_digits_paths_lists_and_lines(bench, monkeypatch):
    monkeypatch.setattr(json_columns, "_ROWS_PER_BLOCK", 1)
    content = """{"skip": [{"id": 0}], "data": {"rows": [
        {"id": 70000000000000000001, "home": null, "tags": ["a", 1.10, true], "x": 0.1234567890123456789},
        {"id": "B", "home": {"town": "Hull"},
         "tags": [], "parts": [{"b": 1, "a": null}]}], "more": false}}"""
    assert read(bench, content, source="at: data.rows", path="t.json") == {
        2: {"id": "70000000000000000001", "home.town": None, "tags": ["a", "1.1", "true"],
            "x": "0.1234567890123456789", "parts": None},
        3: {"id": "B", "home.town": "Hull", "tags": [], "x": None, "parts": '[{"a":null,"b":1}]'},
    }  # fmt: skip


def test_rows_on_one_line_of_json_keep_their_order(bench):
    content = json.dumps([{"id": "A", "v": n} for n in (2, 3, 1)])
    assert values(bench, content, "key: id, duplicates: last", path="t.json") == [{"id": "A", "v": "1"}]


def test_json_whose_rows_or_objects_are_absent_loses_no_column(p):
    p.model("sources: {t: t.json}\nentities: {T: {from: t, key: id}}")
    for rows, towns in (
        ([], []),
        ([{"id": 1, "home": {"town": "Hull"}}], [("Hull",)]),
        ([{"id": 1, "home": None}], [(None,)]),
    ):
        p.write("t.json", json.dumps(rows))
        assert p.build()["nodes"] == {"T": len(rows)}
        assert not rows or p.rows("MATCH (t:T) RETURN t.`home.town`") == towns


def test_parquet_keeps_its_types(bench):
    moment = datetime(2026, 4, 3, 4, 30, tzinfo=UTC)
    content = parquet_file(
        id=pa.array(["A", "B"]).dictionary_encode(),
        n=[9007199254740993, None],
        x=pa.array([0.1, None], pa.float32()),
        tiny=pa.array([Decimal("0.00000001"), Decimal(0)], pa.decimal128(12, 8)),
        at=pa.array([moment, None], pa.timestamp("ns", "America/New_York")),
        local=pa.array([moment.replace(tzinfo=None), None], pa.timestamp("ms")),
        home=[{"town": " Hull", "geo": {"lat": 1.5}}, None],
        tags=[[1, 2], None],
        blob=[b"\0\xff", None],
        guid=pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
    )
    first, second = values(bench, content, source="timezone: Europe/Berlin", path="t.parquet")
    assert first == {
        "id": "A", "n": 9007199254740993, "x": 0.1, "tiny": Decimal("0.00000001"), "at": moment.replace(tzinfo=None),
        "local": moment.replace(hour=2, tzinfo=None), "home.town": "Hull", "home.geo.lat": 1.5, "tags": ["1", "2"],
        "blob": "00ff", "guid": str(uuid.UUID(int=1)),
    }  # fmt: skip
    assert {name: one for name, one in second.items() if one is not None} == {"id": "B", "tiny": 0}


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(
    ("extra", "source"),
    [(["Total", 3], ""), ([None, None], ""), (["ID", "N"], ""), (["Grand total:", 4], "totals: true")],
)
def test_totals_and_repeated_headers_are_counted_and_passed_over(bench, as_workbook, extra, source):
    rows = [["id", "n"], ["A", 1], ["B", 2], extra]
    text = "".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows)
    content, path = (workbook(*rows), "t.xlsx") if as_workbook else (text, "t.csv")
    found = read_rows(bench, content, "key: id, types: {n: integer}", source, path)
    assert (found.read, bench.count(found.table)) == (2 + any(extra), 2)


def test_a_row_that_may_be_totals_is_not_guessed_at(bench):
    content = "id,n\nShell,1\nEsso,2\nTotal,7\n"
    assert unsaid(refusal(bench, content), "line 4", "totals: true") == []
    assert len(read(bench, content, source="totals: false")) == 3
    assert len(read(bench, "id,town\nShell,Hull\nTotal,Paris\n")) == 2


def test_a_label_above_the_header_is_not_the_header(bench):
    content = workbook(["id", 4711], ["id", "a", "b"], ["A", "x", "y"])
    assert values(bench, content, path="t.xlsx") == [{"id": "A", "a": "x", "b": "y"}]


def test_a_header_that_returns_in_another_order_is_refused(bench):
    assert unsaid(refusal(bench, "id,a,b\nA,1,2\n\ufeffid,b,a\nB,2,1\n"), "line 3", "another order") == []
