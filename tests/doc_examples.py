"""Finds the examples in the manual, runs them, and compares what they print with what the manual shows.

docs/extending.md says how to write one.
"""

import fnmatch
import glob
import os
import re
import subprocess
from typing import NamedTuple

from harness import KNOTARY

_BLOCK = re.compile(r"^```(?:console|\w+ (?P<verb>file|append)=(?P<path>\S+))\n(?P<text>.*?)^```$", re.M | re.S)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
_END_OF_COMMAND = re.compile(r"\x1e(\d+)\n")
# A terminal shows progress bars in place of these lines, and clears them when the build ends.
_STEP_TIME = re.compile(r"^[a-z]+ +\d+\.\d\d s\n", re.M)


class Example(NamedTuple):
    name: str
    blocks: list[re.Match]

    @property
    def has_own_files(self):
        return any(block["path"] for block in self.blocks)


def examples_of(page):
    """A page is one example, but each section of the recipes is its own."""
    text = page.read_text()
    parts = {page.stem: text}
    if page.name == "recipes.md":
        parts = {re.sub(r"\W+", "-", part.partition("\n")[0].lower()): part for part in text.split("\n## ")}
    return [Example(name, blocks) for name, part in parts.items() if (blocks := list(_BLOCK.finditer(part)))]


def run(example, project):
    for block in example.blocks:
        if block["path"]:
            before = (project.folder / block["path"]).read_text() if block["verb"] == "append" else ""
            project.write(block["path"], before + block["text"])
            continue
        _, *pieces = _COMMAND.split(block["text"])
        commands, outputs = pieces[::2], pieces[1::2]
        for command, shown, (printed, status) in zip(commands, outputs, _results(commands, project), strict=True):
            _compare(command, shown, printed, status)


def _results(commands, project):
    """Each command's output and exit status. They share one shell."""
    if (project.folder / "knotary.yaml").exists():
        _ = project.session  # Starts the services, so that each command need not.
    script = "".join(f"{command}\nprintf '\\036%d\\n' $?\n" for command in commands)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=project.folder,
        env=os.environ | {"PATH": f"{KNOTARY.parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    *pieces, _ = _END_OF_COMMAND.split(_STEP_TIME.sub("", done.stdout))
    return zip(pieces[::2], map(int, pieces[1::2]), strict=True)


def _compare(command, shown, printed, status):
    should_fail = bool(re.search("^Error:", shown, re.M))
    assert bool(status) == should_fail, f"$ {command}\nended with status {status}:\n{printed}"
    pattern = "*".join(glob.escape(" ".join(part.split())) for part in shown.split("..."))
    same = fnmatch.fnmatchcase(" ".join(printed.split()), pattern)
    assert same, f"$ {command}\nprinted:\n{printed}\nbut the manual shows:\n{shown}"
