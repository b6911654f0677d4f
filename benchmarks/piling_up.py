"""How a night's build grows with the files, nights and entities behind it. All in processor time, with services up."""

import datetime
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from benchmarks.measure import Bench, Run, admin_token, knotary, processor_timed, report, services
from knotary.cli.follow import run_build
from knotary.cli.session import Session
from knotary.v1.build_pb2 import BuildOrder, Card
from knotary.v1.record_pb2 import RecordKind

SALES = "Sale: {from: sales, key: id, types: {day: date, amount: float}}"
PARTS = "Part: {from: parts, key: id, types: {stock: integer}}"
ROWS = 100
# The nights that only make a history are spared their loads.
IMPORT_ONLY = BuildOrder(every=Card(no_process=True))


def run(bench: Bench) -> None:
    def compare(work: str, measured: Callable[[Path, int, int], list[Run]], many: int, target: str) -> None:
        many, few = bench.scaled(many), bench.scaled(many // 10)
        runs = [measured(bench.folder / f"{measured.__name__}-{n}", n, bench.rounds) for n in (many, few)]
        report(f"{work.format(many)}, processor time", runs[0], f"the same with {few}", runs[1], target)

    compare("One more dated file after {}", one_more_file, 300, "1.1")
    compare("Retracting last night's files after {} nights", retracting, 200, "1.5")
    compare("Nothing changed, {} entities", nothing_changed, 300, "4")


def one_more_file(folder: Path, files: int, rounds: int) -> list[Run]:
    runs = []
    with project(folder, f"sources: {{sales: sales-*.csv}}\nentities: {{{SALES}}}") as session:
        for night in range(files + rounds):
            export_sales(folder, night)
            if night < files - 2:
                run_build(session, IMPORT_ONLY)
            else:
                runs.append(build(folder))
    assert runs[-1].result["nodes"]["Sale"] == (files + rounds) * ROWS
    return runs[2:]


def retracting(folder: Path, nights: int, rounds: int) -> list[Run]:
    """Each night brings one more dated file, and another version of a second file. Both are retracted."""
    runs, model = [], f"sources: {{sales: sales-*.csv, parts: parts.csv}}\nentities: {{{SALES}, {PARTS}}}"
    with project(folder, model) as session:
        for night in range(nights + rounds):
            export_sales(folder, night)
            (folder / "parts.csv").write_text("id,stock\n" + "".join(f"P{n},{night + n}\n" for n in range(ROWS)))
            run_build(session, IMPORT_ONLY if night < nights - 1 else BuildOrder())
            if night >= nights:
                for file in list(session.ledger().of_kind(RecordKind.RECORD_KIND_FILE))[-2:]:
                    knotary(folder, "retract", file.index)
                runs.append(build(folder))
    assert runs[-1].result["nodes"]["Sale"] == nights * ROWS
    return runs


def nothing_changed(folder: Path, entities: int, rounds: int) -> list[Run]:
    """Each entity has a file of its own, and points at the one before."""
    model = ["sources:", *(f"  e{n}: e{n}.csv" for n in range(entities)), "entities:"]
    model += [f"  E{n}: {{from: e{n}, key: id, name: name}}" for n in range(entities)]
    model += ["relationships:", *(f"  R{n}: {{from: E{n}.above, to: E{n - 1}}}" for n in range(1, entities))]
    with project(folder, "\n".join(model)):
        for n in range(entities):
            rows = (f"K{row},Name {n} {row},K{row // 2}\n" for row in range(ROWS))
            (folder / f"e{n}.csv").write_text("id,name,above\n" + "".join(rows))
        first, *runs = (build(folder) for _ in range(1 + rounds))
    assert runs[-1].result["digest"] == first.result["digest"]
    return runs


@contextmanager
def project(folder: Path, model: str) -> Iterator[Session]:
    folder.mkdir()
    (folder / "knotary.yaml").write_text(model)
    with services(folder, KNOTARY_STILL_MS="0") as addresses, redirect_stderr(io.StringIO()):
        yield Session(addresses, admin_token(folder), lasting=True)


def export_sales(folder: Path, night: int) -> None:
    day = datetime.date(2025, 1, 1) + datetime.timedelta(night)
    rows = (f"S{night:04}-{n:03},{day},{(night * 31 + n * 7) % 9973 / 100:.2f}\n" for n in range(ROWS))
    (folder / f"sales-{day}.csv").write_text("id,day,amount\n" + "".join(rows))


def build(folder: Path) -> Run:
    return processor_timed(lambda: knotary(folder, "build"))
