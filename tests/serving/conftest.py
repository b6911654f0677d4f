import pytest

from firm import write_firm
from harness import Served
from warm_start import COLD_VARIABLE


@pytest.fixture(scope="session")
def firm(tmp_path_factory):
    """Built once, and only read. Its routes for Doorman are open."""
    project = Served(tmp_path_factory.mktemp("firm"))
    write_firm(project)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOTARY_OPEN_READS", "firm")
        patch.setenv(COLD_VARIABLE, "1")  # A test looks for the graph service's children.
        project.build()
    yield project
    project.stop()


@pytest.fixture
def graph(firm):
    return firm.session.client
