import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from console_firm import Firm
from console_harness import PATIENCE_MS, Up, Visit


@pytest.fixture(scope="package")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="package")
def browser(playwright):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH to drive the console with")
    return playwright.chromium.launch(executable_path=chromium)


@contextmanager
def running(project):
    try:
        project.write_sources()
        project.up()
        yield project
    finally:
        project.stop()
    log = (project.data / "logs" / "console.log").read_text()
    assert "Traceback" not in log
    assert project.link_token not in log


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with running(Up(tmp_path_factory.mktemp("console"))) as project:
        yield project


@pytest.fixture(scope="package")
def shared_firm(tmp_path_factory):
    with running(Firm(tmp_path_factory.mktemp("firm"))) as project:
        project.build()
        yield project


@pytest.fixture
def firm(shared_firm):
    """The firm, built. A test may change its files and build again, if it puts the graph back."""
    yield shared_firm
    shared_firm.write_sources()


@pytest.fixture
def open_link(browser):
    visits = []

    def begin(link, **options):
        visits.append(Visit(browser, "/".join(link.split("/")[:3]), **options))
        visits[-1].page.goto(link)
        return visits[-1]

    yield begin
    for one in visits:
        one.end()


@pytest.fixture
def visit(open_link, served):
    return lambda link=None: open_link(link or served.link)
