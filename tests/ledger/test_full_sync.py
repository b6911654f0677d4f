"""F_FULLFSYNC, which only macOS has, so its call is simulated."""

import errno
import fcntl
import os

import pytest

from knotary.storage import durable


@pytest.mark.parametrize(
    ("failure", "expected"), [(0, ["full"]), (errno.ENOTSUP, ["full", "plain"]), (errno.EIO, None)]
)
def test_a_full_sync_is_used_where_it_works_and_its_failure_is_not_hidden(tmp_path, monkeypatch, failure, expected):
    calls = []

    def control(_, command):
        calls.append(command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    if expected:
        durable.sync(tmp_path)
        assert calls == expected
    else:
        with pytest.raises(OSError, match="Input/output"):
            durable.sync(tmp_path)
