import gc
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings
from xdist.scheduler import LoadFileScheduling

import warm_start
from harness import Project
from knotary.operations.runner.nats_binary import find_nats_server
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench

QUICK = ("tests/model", "tests/staging", "tests/test_p", "tests/test_types")
SLOW_AMONG_THEM = ("tests/staging/test_imports", "tests/staging/test_init", "tests/staging/test_places")
# The files of each share a firm, which every process would have to build again.
KEPT_TOGETHER = ("tests/console", "tests/serving")
COLD = ("tests/cluster", "tests/faults")

os.environ.setdefault("KNOTARY_STILL_MS", "0")  # A test has finished writing its files when it builds.
warm_start.install()
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_configure(config):
    find_nats_server(print)  # Once, before the workers start.


def pytest_collection_modifyitems(items):
    """Runs the slow files first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.nodeid.startswith(QUICK) and not item.nodeid.startswith(SLOW_AMONG_THEM))


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # The modules and the tests stay, so later collections need not look at them.


class _ByFileOrFirm(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return next(filter(nodeid.startswith, KEPT_TOGETHER), super()._split_scope(nodeid))


def pytest_xdist_make_scheduler(config, log):
    return _ByFileOrFirm(config, log) if config.getoption("dist") == "loadfile" else None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Before any fixture starts a process."""
    cold = item.get_closest_marker("cold") or item.nodeid.startswith(COLD)
    os.environ[warm_start.COLD_VARIABLE] = "1" if cold else ""


@pytest.fixture
def projects(tmp_path):
    made = []

    def make(name):
        made.append(Project(tmp_path / name))
        return made[-1]

    yield make
    for project in made:
        project.stop()


@pytest.fixture
def p(projects):
    return projects("one")


@pytest.fixture
def other(projects):
    return projects("two")


@pytest.fixture(scope="module")
def depots(tmp_path_factory):
    """A built project that a module's tests only read."""
    project = Project(tmp_path_factory.mktemp("depots"))
    project.depots()
    project.build()
    yield project
    project.stop()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    with Workbench.opened(Store(folder), folder) as opened:
        yield opened


def pytest_terminal_summary(terminalreporter):
    """What the tests of faults did, in all."""
    reports = (one for one in terminalreporter.stats.get("", ()) if one.when == "teardown")
    total = sum(
        (Counter(value) for one in reports for name, value in one.user_properties if name == "tally"), Counter()
    )
    for what, count in sorted(total.items()):
        terminalreporter.write_line(f"{count:8,} {what}")
