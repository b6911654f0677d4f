"""The quick part of `make test-cypher`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("queries", "nights"), [("300", "0"), ("60", "8")])
def test_generated_queries_get_the_naive_interpreters_answers(queries, nights):
    command = [sys.executable, "-m", "differential", "--queries", queries, "--nights", nights, "--small"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "KNOTARY_ENGINE": "ladybug"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " right, 0 wrong" in done.stdout
