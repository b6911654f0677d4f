"""A marker that is planted in every format is forgotten from a ledger in a bucket."""

import itertools

import pytest

from forgetting_harness import traces
from knotary.settings import Settings
from knotary.storage.opening import open_store
from planted_marker import MARKER, plant_and_forget


@pytest.mark.long
def test_the_subject_is_in_no_object(s3, p, other, tmp_path, monkeypatch):
    other.depots()
    assert other.session  # It starts now, so that its store is its own folder.
    s3.make_bucket("planted")
    for name, value in (s3.credentials("owner") | {"KNOTARY_STORE": "s3://planted"}).items():
        monkeypatch.setenv(name, value)
    numbers = itertools.count()

    def fetched():
        store, copy = open_store(Settings(p.folder, "default", {})), tmp_path / f"bucket-{next(numbers)}"
        copy.mkdir()
        for name in (name for folder in ("archive", "state", "cache") for name in store.versions(folder)):
            (copy / name.replace("/", "-")).write_bytes(store.get(name))
        return [copy]

    plant_and_forget(p, other, 0, fetched=fetched)
    assert traces(tmp_path / "bucket-0", [MARKER])
