"""First builds that join rows, in processor time: what it adds to a million rows, and how chains of pairs scale."""

import shutil
from pathlib import Path

import duckdb

from benchmarks.measure import Bench, Run, knotary, processor_timed, report, services
from benchmarks.tables import floor, workload
from knotary.settings import DATA_FOLDER

MODEL = """\
sources: {billing: billing.csv, crm: crm.csv, pairs: pairs.csv, sales: sales.csv}
entities:
  Customer: {key: id, name: name, imports: [{from: billing}, {from: crm}], types: {credit: float}, OPTIONS}
  Sale: {from: sales, key: id}
relationships:
  PLACED: {from: Customer, to: Sale.customer}
"""
JOINING = "same: [{by: email, match: caseless}, {from: pairs, keys: [a, b]}], prefer: {city: [billing]}"
CHAINING = "same: [{from: pairs, keys: [a, b]}]"


def run(bench: Bench) -> None:
    tables, rows, pairs = workload(bench.folder / "tables", bench.size), bench.scaled(10**6), bench.scaled(10**5)
    tenth = two_systems(bench.folder / "tenth", rows)
    chains = {length: chain(bench.folder / f"chain-{length}", length) for length in (pairs, 4 * pairs)}
    floors, added, chained = [], [], {length: [] for length in chains}
    for _ in range(bench.rounds):
        floors.append(processor_timed(lambda: floor(tables)))
        added.append(Run(first_build(tenth, JOINING, rows - rows // 20 * 2) - first_build(tenth, "ground: true", rows)))
        for length, folder in chains.items():
            chained[length].append(Run(first_build(folder, CHAINING, nodes=1)))
    report("Added by joining 10% of 1M rows, processor time", added, "floor", floors, "0.3")
    report(
        f"A chain of {4 * pairs:,} pairs, processor time", chained[4 * pairs], f"one of {pairs:,}", chained[pairs], "4"
    )


def two_systems(folder: Path, rows: int) -> Path:
    """A twentieth of the rows join another by their address, and as many by the crosswalk."""
    half, shared = rows // 2, rows // 20
    pairs = f"select printf('B%08d', i) a, printf('C%08d', i) b from range({shared}, {2 * shared}) t(i)"
    return write(folder, customers("B", half, shared), customers("C", rows - half, shared), pairs, half)


def chain(folder: Path, length: int) -> Path:
    """Each row is paired with the next, and the pairs come in no order."""
    pairs = f"select printf('B%08d', i) a, printf('B%08d', i + 1) b from range({length - 1}) t(i)"
    shuffled = f"from ({pairs} union all select 'B00000000', 'C00000000') order by md5(a || b)"
    return write(folder, customers("B", length, 0), customers("C", 1, 0), shuffled, 1)


def customers(system: str, count: int, shared: int) -> str:
    return f"""select printf('{system}%08d', i) id, md5('{system}' || i)[:12] || ' Ltd' as name,
        if(i < {shared}, '', '{system}') || i || '@firm.example' email, md5((i % 2000)::varchar)[:8] city,
        i % 9973 / 100 credit from range({count}) t(i)"""


def write(folder: Path, billing: str, crm: str, pairs: str, sales: int) -> Path:
    folder.mkdir()
    sold = f"select printf('S%09d', i) id, printf('B%08d', i) customer from range({sales}) t(i)"
    for name, query in {"billing": billing, "crm": crm, "pairs": pairs, "sales": sold}.items():
        duckdb.sql(query).write_csv(str(folder / f"{name}.csv"))
    return folder


def first_build(folder: Path, options: str, nodes: int) -> float:
    shutil.rmtree(folder / DATA_FOLDER, ignore_errors=True)
    (folder / "knotary.yaml").write_text(MODEL.replace("OPTIONS", options))
    with services(folder):
        built = processor_timed(lambda: knotary(folder, "build"))
    assert built.result["nodes"]["Customer"] == nodes
    return built.seconds
