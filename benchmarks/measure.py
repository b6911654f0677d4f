"""Times work, samples the memory of the processes that do it, and prints each figure against its baseline."""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from knotary import Client
from knotary.access.keys import ADMIN, Keys
from knotary.operations.runner.folder import Folder

KNOTARY = str(Path(sys.executable).with_name("knotary"))
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int = 0
    result: Any = None


@dataclass(frozen=True)
class Bench:
    """What a part is given: an empty folder of its own, and how often to repeat each measurement."""

    folder: Path
    rounds: int
    # Below 1, it shrinks each workload, to try a part out.
    size: float

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.size))


def timed(work: Callable[[], Any]) -> Run:
    """The peak is of all processes below this one together. Pages that they share count for each."""
    peak, done = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while not done.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))

    sampler = threading.Thread(target=sample)
    os.sync()  # Or this run would wait for the disk on behalf of the last.
    sampler.start()
    started = time.perf_counter()
    try:
        result = work()
        return Run(time.perf_counter() - started, peak, result)
    finally:
        done.set()
        sampler.join()


def processor_timed(work: Callable[[], object]) -> Run:
    """Counts all processes below this one, whether they still run or have ended."""

    def used() -> float:
        own = psutil.Process()
        return sum(own.cpu_times()[2:4]) + sum(sum(child.cpu_times()[:4]) for child in own.children(recursive=True))

    before = used()
    result = work()
    return Run(used() - before, result=result)


def command(folder: Path, *words: object, **settings: str) -> str:
    """Runs a program in a folder, and returns its output."""
    ran = subprocess.run(list(map(str, words)), cwd=folder, env=os.environ | settings, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{ran.stderr[-4000:]}")
    return ran.stdout


def knotary(folder: Path, *words: object, **settings: str) -> Any:
    return json.loads(command(folder, KNOTARY, *words, "--json", **settings))


@contextmanager
def services(folder: Path, **settings: str) -> Iterator[dict[str, str]]:
    """`knotary up` in a folder. Gives the services' addresses."""
    project = Folder(folder)
    project.prepare()
    with subprocess.Popen([KNOTARY, "up"], cwd=folder, env=os.environ | settings, stderr=subprocess.DEVNULL) as up:
        try:
            while not (addresses := project.announced("serving")):
                if up.poll() is not None:
                    sys.exit(f"knotary up failed in {folder}.")
                time.sleep(0.01)
            yield addresses
        finally:
            up.terminate()


def admin_token(folder: Path) -> str:
    return Keys(Folder(folder).data / "keys").token(ADMIN)


def client(folder: Path, addresses: dict[str, str]) -> Client:
    return Client(addresses["graph"], admin_token(folder))


def report(work: str, runs: Sequence[Run], baseline: str = "", baselines: Sequence[Run] = (), target: str = "") -> None:
    """One row of a Markdown table: the medians, their ratio, and the highest peak. Some work has no fair baseline."""
    ours, peak = statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs)
    compared = ["", ""]
    if baselines:
        theirs = statistics.median(run.seconds for run in baselines)
        compared = [f"{baseline}, {_duration(theirs)}", f"{ours / theirs:.3g}"]
    cells = [work, _duration(ours), *compared, target]
    print(f"| {' | '.join([*cells, f'{peak / 1e9:.2f} GB' if peak else ''])} |", flush=True)


def _duration(seconds: float) -> str:
    # The difference of two times may be zero or less.
    unit, scale = ("s", 1) if abs(seconds) >= 0.1 else ("ms", 1e3) if abs(seconds) >= 1e-4 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"
