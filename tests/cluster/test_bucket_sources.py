"""A source in a real S3 server, which checks signatures."""

import hashlib
from types import SimpleNamespace

import pytest
from obstore.store import S3Store

from knotary.errors import BadInputError
from knotary.settings import Settings
from knotary.storage.bucket_access import client_options
from knotary_staging.sources.objects.fetching import fetch_objects


def test_objects_of_any_name_are_fetched_once(s3, bench, tmp_path, monkeypatch):
    s3.make_bucket("sources")
    for name, text in (s3.credentials("owner") | {"KNOTARY_ROOTS": "s3://sources"}).items():
        monkeypatch.setenv(name, text)
    keys = ["in/day=1/a b+c.csv", "in/é#1 (100%).csv", "in/plain.csv"]
    for key in keys:
        S3Store("sources", client_options=client_options()).put(key, key.encode())

    def fetch(path, held):
        step = SimpleNamespace(bench=bench, report=lambda *_: None)
        return fetch_objects(step, Settings(tmp_path, "default", {}), "s", f"s3://sources/{path}", held)

    files = fetch("in/**/*.csv", {})
    assert {name: file.read_text() for name, file in files.items()} == {f"s3://sources/{key}": key for key in keys}
    held = {name: hashlib.sha256(file.read_bytes()).digest() for name, file in files.items()}
    assert fetch("in/**/*.csv", held) == dict.fromkeys(files)
    assert fetch(keys[1], held) == {f"s3://sources/{keys[1]}": None}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for path in ("in/*.csv", "in/plain.csv"):
        with pytest.raises(BadInputError, match="SignatureDoesNotMatch"):
            fetch(path, held)
