import os
import re
import subprocess
from pathlib import Path

from harness import KNOTARY

ROOT = Path(__file__).parents[2]


def test_buf_curl_appends_builds_and_queries_as_the_manual_says(p):
    blocks = dict(re.findall(r"```(yaml|sh)\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL))
    p.model(blocks["yaml"])
    env = os.environ | {name.upper(): p.session.addresses[name] for name in ("graph", "ledger")}
    env |= {"PROTO": str(ROOT / "proto"), "PATH": f"{KNOTARY.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", blocks["sh"]], cwd=p.folder, env=env, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r'"text": +"Bo Tern"', done.stdout)
    assert 'INVITED <- Member \\"Ada Quill\\"' in done.stdout.replace("\\u003c", "<")
