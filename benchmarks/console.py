"""Times the console in Chromium, on 100 entities and a million nodes: `python benchmarks/console.py FOLDER`.

It writes and builds the project if FOLDER is new. Each time runs from the action until its result is on the page.
"""

import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright

ENTITIES, ROWS, ROUNDS = 100, 10_000, 3
KNOTARY = Path(sys.executable).with_name("knotary")


def write_project(folder):
    """Each entity points at another, and a hundred of its rows at each of a hundred nodes."""
    folder.mkdir()
    sources, entities, relationships = ["sources:"], ["entities:"], ["relationships:"]
    for n in range(ENTITIES):
        rows = (f"{row},Part {n} no {row},{row % 100},{40 + row % 97 / 9},{row % 101 / 7}\n" for row in range(ROWS))
        (folder / f"{n}.csv").write_text("id,name,parent,lat,lon\n" + "".join(rows))
        located = ", types: {lat: float, lon: float}, location: {lat: lat, lon: lon}" if n < 10 else ""
        sources.append(f"  s{n}: {n}.csv")
        entities.append(f"  Kind{n}: {{from: s{n}, key: id, name: name{located}}}")
        if n:
            relationships.append(f"  IN_{n}: {{from: Kind{n}.parent, to: Kind{(n - 1) // 4}}}")
    (folder / "knotary.yaml").write_text("\n".join([*sources, *entities, *relationships, ""]))
    subprocess.run([KNOTARY, "build"], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def actions(page, url):
    """What is timed, how it is done, and the selector of its result."""
    click = lambda selector: lambda: page.locator(selector).first.click()  # noqa: E731
    return [
        ("Open the model", lambda: page.goto(url), ".node >> nth=99"),
        ("Select an entity", lambda: page.press("[aria-label^='Kind7,']", "Enter"), "text=Browse all"),
        ("Open Build", click("text=Build Selected"), "text=1 entity queued"),
        ("Select all", click("text=Select all"), ".build-card >> nth=19"),
        ("Open the queue", click("nav >> text=Queue"), "text=Totals"),
        ("Open Exploration", click("nav >> text=Exploration"), ".choice"),
        ("Search", lambda: page.get_by_label("Search by").fill("part 3 no 42"), ".choice:has-text('Part 3 no 42')"),
        ("Show a node, its edges and origins", click(".choice"), "body:has(.origin) .node >> nth=25"),
        ("Expand it further", click(".node"), ".node >> nth=50"),
        ("Open the map", click("role=tab[name='Map']"), "text=places nearest"),
    ]


def main(folder):
    if not folder.exists():
        write_project(folder)
    seconds = defaultdict(list)
    with subprocess.Popen([KNOTARY, "up"], cwd=folder, stderr=subprocess.PIPE, text=True) as up:
        try:
            link = next(found[0] for line in up.stderr if (found := re.search(r"http\S+#token=\S+", line)))
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.goto(link)
                page.wait_for_selector(".node")
                for name, act, result in actions(page, link.partition("#")[0]) * ROUNDS:
                    started = time.perf_counter()
                    act()
                    page.wait_for_selector(result)
                    seconds[name].append(time.perf_counter() - started)
        finally:
            up.terminate()
    for name, times in seconds.items():
        print(f"{name:<36}median {statistics.median(times):.2f} s, at most {max(times):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
