"""The commits of a git repository, as rows."""

import subprocess
from collections.abc import Iterator
from datetime import datetime


def commits(repository: str) -> Iterator[dict[str, object]]:
    command = ["git", "-C", repository, "log", "-z", "--format=%H%n%P%n%ae%n%aI%n%s"]
    for entry in subprocess.check_output(command, encoding="utf-8").split("\0")[:-1]:
        commit, parents, author, time, title = entry.split("\n")
        yield {
            "id": commit,
            "parents": parents.split(),
            "author": author,
            "time": datetime.fromisoformat(time),
            "title": title,
        }
