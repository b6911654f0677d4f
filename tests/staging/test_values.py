from datetime import date, datetime
from decimal import Decimal

import pytest

from knotary.errors import BadInputError
from reading_harness import read

MONEY = "'decimal(8,2)'"


def utc(text):
    return datetime.fromisoformat(text)


def column(bench, kind, cells, source="", delimiter="|"):
    content = f"id{delimiter}v\n" + "".join(f"k{n}{delimiter}{cell}\n" for n, cell in enumerate(cells))
    return [row["v"] for row in read(bench, content, f"key: id, types: {{v: {kind}}}", source).values()]


@pytest.mark.parametrize(
    ("kind", "cells", "source", "values"),
    [
        ("integer", ["+5", "-9007199254740993", ""], "", [5, -9007199254740993, None]),
        ("integer", ["1,234", "2 000", "(7)", "\N{MINUS SIGN}3"], "", [1234, 2000, -7, -3]),
        ("integer", ["3.0", "1,000.00"], "", [3, 1000]),
        ("integer", ["1.234.567", "1.500"], "", [1234567, 1500]),
        ("integer", ["1.2E+03", "3.50000E+04", "1.23456789E+8", "\uff11\uff12"], "", [1200, 35000, 123456789, 12]),
        (MONEY, ["1.23450E+03", "-5E-2", "7,25e0"], "", [Decimal("1234.5"), Decimal("-0.05"), Decimal("7.25")]),
        ("list", ['[0.1234567890123456789, "\\"1"]'], "", [["0.1234567890123456789", '"1']]),
        ("float", ["1.234", "1e-3", ".5"], "", [1.234, 0.001, 0.5]),
        ("float", ["1.234", "7,25"], "", [1234, 7.25]),
        ("float", ["1.234"], "decimal: ','", [1234]),
        ("float", ["12,34,567.5", "1'000.5"], "", [1234567.5, 1000.5]),
        (MONEY, ["-0.05", "1,234.500"], "", [Decimal("-0.05"), Decimal("1234.5")]),
        (
            MONEY,
            ["$1,234.56", "($45.10)", "-$5", "$ (2)", "$ -", "7"],
            "",
            list(map(Decimal, ["1234.56", "-45.1", -5, -2, 0, 7])),
        ),
        (MONEY, ["1.234,50 €", "-5,00\N{NO-BREAK SPACE}€"], "", [Decimal("1234.5"), -5]),
        ("integer", ["CHF 1'200", "CHF -3"], "", [1200, -3]),
        ("float", ["12.3%", "(5%)", "0", ".5 %"], "", [0.123, -0.05, 0, 0.005]),
        (MONEY, ["7%", "120%"], "", [Decimal("0.07"), Decimal("1.2")]),
        ("text", ['="007"', '=""', '="a""b"', "=1+1"], "", ["007", None, 'a"b', "=1+1"]),
        ("text", ["'00123", "'=1+1", "'@ann", "x"], "", ["00123", "=1+1", "@ann", "x"]),
        ("text", ["'t Hooft", "'00123"], "", ["'t Hooft", "'00123"]),
        ("text", ["'98", "'99"], "", ["'98", "'99"]),
        ("integer", ["'-5", '="12"'], "", [-5, 12]),
        ("boolean", ["TRUE", "no", "1", "FALSCH"], "", [True, False, True, False]),
        ("list", ['["a", 1]', "[]"], "", [["a", "1"], []]),
        ("date", ["2026/4/3", "20260403", "3 Apr 2026", "Friday, April 3rd, 2026"], "", [date(2026, 4, 3)] * 4),
        ("date", ["2026-04-03 00:00:00.000"], "", [date(2026, 4, 3)]),
        ("date", ["03.04.2026", "25.04.2026"], "", [date(2026, 4, 3), date(2026, 4, 25)]),
        ("date", ["4/3/2026", "4/25/2026"], "", [date(2026, 4, 3), date(2026, 4, 25)]),
        ("date", ["03/04/2026"], "dates: month-first", [date(2026, 3, 4)]),
        ("date", ["03/04/26"], "dates: '%d/%m/%y'", [date(2026, 4, 3)]),
        ("timestamp", ["2024-03-01 23:30:00-05:00", "2024-03-02T04:30Z"], "", [utc("2024-03-02 04:30")] * 2),
        ("timestamp", ["4/25/2026 12:05 AM", "4/25/2026 0:05:00.000000000"], "", [utc("2026-04-25 00:05")] * 2),
        (
            "timestamp",
            ["2026-07-01 12:00:00", "2026-07-01 10:00Z"],
            "timezone: Europe/Berlin",
            [utc("2026-07-01 10:00")] * 2,
        ),
        ("timestamp", ["260403 1405 +0200"], "dates: '%y%m%d %H%M %z'", [utc("2026-04-03 12:05")]),
    ],
)
def test_a_column_reads_as_it_was_meant(bench, kind, cells, source, values):
    assert column(bench, kind, cells, source) == values


@pytest.mark.parametrize(
    ("kind", "cell", "source", "word"),
    [
        ("integer", "2.6", "", "whole"),
        ("integer", "2.625", "", "decimal"),
        ("integer", "1.23E+11", "", "whole"),
        ("integer", "9223372036854775808", "", "64 bits"),
        ("integer", "0x10", "", "whole"),
        ("float", "1,234", "", "decimal"),
        ("float", "NaN", "", "nulls"),
        ("float", "1e-999", "", "number"),
        ("float", "9007199254740993", "", "number"),
        ("integer", "1.2345E+03", "", "whole"),
        (MONEY, "1E-3", "", "rounding"),
        ("float", "1e999", "", "number"),
        (MONEY, "1.0005", "", "rounding"),
        (MONEY, "1234567", "", "fit"),
        ("'decimal(30,2)'", "12345678901234.56", "", "15"),
        ("boolean", "maybe", "", "true or false"),
        ("list", "a,b", "", "separator"),
        ("date", "03/04/2026", "", "day-first"),
        ("date", "25/04/26", "", "pattern"),
        ("date", "2026-02-30", "", "date"),
        ("date", "0000-01-01", "", "date"),
        ("date", "2026-04-03 10:00", "", "timestamp"),
        ("timestamp", "2026-04-03 10:00:00.1234567", "", "timestamp"),
        ("timestamp", "2026-04-03 10:00 EST", "", "timestamp"),
        ("timestamp", "2026-03-29 02:30", "timezone: Europe/Berlin", "offset"),
        ("timestamp", "2026-10-25 02:30", "timezone: Europe/Berlin", "offset"),
    ],
)
def test_nothing_is_rounded_or_guessed(bench, kind, cell, source, word):
    with pytest.raises(BadInputError) as raised:
        column(bench, kind, ["", cell], source)
    assert [part for part in ("t.csv, line 3", "column v", cell, word) if part not in str(raised.value)] == []


@pytest.mark.parametrize(("cells", "cause"), [(["$5", "€6"], "mixes $, €"), (["5%", "6"], "with and without %")])
def test_numbers_in_several_units_are_refused_for_that(bench, cells, cause):
    with pytest.raises(BadInputError) as raised:
        column(bench, MONEY, cells)
    assert cause in str(raised.value)
    assert "rounding" not in str(raised.value)


def test_a_dot_before_three_digits_is_doubted_among_semicolons(bench):
    with pytest.raises(BadInputError, match="decimal"):
        column(bench, "float", ["1.234"], delimiter=";")


@pytest.mark.parametrize(
    ("kind", "cells", "option"),
    [
        ("date", ["25/04/2026", "26/04/2026", "04/27/2026", "03/04/2026"], "dates"),
        ("float", ["1,5", "2,5", "1.5", "1.234"], "decimal"),
    ],
)
def test_a_column_with_two_conventions_settles_neither(bench, kind, cells, option):
    with pytest.raises(BadInputError, match=f"line 5.*`{option}"):
        column(bench, kind, cells)


def test_a_files_other_columns_settle_what_one_leaves_open(bench):
    content = "id\tn\tx\tprice\tdue\tday\nA\t1.200\t1.500\t7,25\t03/04/2026\t04/25/2026\n"
    types = "{n: integer, x: float, price: float, due: date, day: date}"
    [row] = read(bench, content, f"key: id, types: {types}").values()
    assert (row["n"], row["x"], row["due"]) == (1200, 1500, date(2026, 3, 4))
