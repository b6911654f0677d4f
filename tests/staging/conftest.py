import pytest
import yaml

from knotary.settings import Settings
from knotary_staging.init.draft import draft_model


@pytest.fixture
def draft(bench, p, monkeypatch):
    """Writes the files, and gives their model: as values, and as one line of text."""
    monkeypatch.chdir(p.folder)

    def make(files):
        for name, content in files.items():
            p.write(name, content)
        text = draft_model(bench, Settings(p.folder, "default", {}), ["."])["model"]
        p.model(text)
        return yaml.safe_load(text), " ".join(text.replace("#  ", "").split())

    return make
