import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from console_harness import PATIENCE_MS, Up, Visit


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH to drive the console with")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Up(tmp_path_factory.mktemp("console"))
    try:
        project.up()
        yield project
    finally:
        project.stop()
    log = (project.data / "logs" / "console.log").read_text()
    assert "Traceback" not in log
    assert project.link_token not in log


@pytest.fixture
def visit(browser, served):
    visits = []

    def begin(link=None):
        visits.append(Visit(browser, served.url))
        visits[-1].page.goto(link or served.link)
        return visits[-1]

    yield begin
    for one in visits:
        one.end()
