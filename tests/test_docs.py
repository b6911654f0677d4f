import re
import shutil
import tomllib
from pathlib import Path

import pytest

import command_reference
from doc_examples import examples_of, run
from harness import Project, public_data
from knotary.cli.demo import build_example
from knotary.cli.main import TASKS, knotary

ROOT = Path(__file__).parent.parent
EXAMPLES = [example for page in sorted(ROOT.glob("docs/*.md")) for example in examples_of(page)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"))
    ignored = shutil.ignore_patterns("knotary-data")
    shutil.copytree(ROOT / "examples/saltmarsh", project.folder, ignore=ignored, dirs_exist_ok=True)
    build_example(project.session, tomllib.loads((project.folder / "tour.toml").read_text()))
    yield project
    project.stop()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_prints_what_the_manual_shows(example, request):
    run(example, request.getfixturevalue("p" if example.has_own_files else "demo"))


@pytest.mark.parametrize(
    ("transcript", "complaint"),
    [("$ cat a.txt\ntwo\n", "printed"), ("$ cat a.txt\n", "printed"), ("$ cat a.txt b.txt\none\n...\n", "status 1")],
)
def test_an_example_that_is_wrong_fails(p, transcript, complaint):
    p.write("page.md", f"```text file=a.txt\none\n```\n\n```console\n{transcript}```\n")
    [example] = examples_of(p.folder / "page.md")
    with pytest.raises(AssertionError, match=complaint):
        run(example, p)


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.generated(), "run `make docs`"


def test_every_command_stands_under_one_task():
    assert sorted(" ".join(TASKS.values()).split()) == sorted(knotary.commands), "see TASKS in cli/main.py"


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(("required", "outcome"), [("", pytest.skip.Exception), ("1", pytest.fail.Exception)])
def test_missing_public_data_skips_a_test_unless_it_is_required(monkeypatch, required, outcome):
    monkeypatch.setenv("PUBLIC_DATA_REQUIRED", required)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        public_data("no such set")
    assert raised.type is outcome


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
