import os
import re
import subprocess
from pathlib import Path

from harness import KNOTARY

ROOT = Path(__file__).parent.parent


def test_the_tutorial_runs_as_written(p):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    env = os.environ | {"PATH": f"{KNOTARY.parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=p.folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Van: 1 added, 1 changed, 1 removed" in done.stdout
    assert "workflow nightly" in done.stdout


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []
