import functools
import hashlib
import http.server
import shutil
import tarfile
import threading

import pytest

from knotary.errors import BadSetupError
from knotary.operations.runner import nats_binary, nats_package, nats_release


def fake_server(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho nats-server: v{version}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A machine with no apt and an old server on its PATH, and a release on a local web server."""
    folder, name = tmp_path / "releases" / nats_release.VERSION, nats_release.release_name()
    folder.mkdir(parents=True)
    packed = folder / f"{name}.tar.gz"
    with tarfile.open(packed, "w:gz") as archive:
        archive.add(fake_server(tmp_path / "built", "2.10.27"), f"{name}/nats-server")
    (folder / "SHA256SUMS").write_text(f"{hashlib.sha256(packed.read_bytes()).hexdigest()}  {packed.name}\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("KNOTARY_NATS_RELEASES", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PATH", str(fake_server(tmp_path / "bin/nats-server", "2.9.10").parent))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.delenv(nats_binary.VARIABLE, raising=False)
        yield packed
        server.shutdown()


def test_the_release_is_unpacked_once(release, tmp_path):
    said = []
    assert nats_binary.find_nats_server(said.append) == tmp_path / "cache/knotary/nats-server"
    release.unlink()
    assert nats_binary.find_nats_server(said.append) == tmp_path / "cache/knotary/nats-server"
    assert len(said) == 1


def test_a_release_with_another_hash_is_refused_with_the_command_that_installs(release, tmp_path):
    release.write_bytes(release.read_bytes() + b"\0")
    with pytest.raises(BadSetupError, match=r"(?s)published SHA-256.*install .*nats-server"):
        nats_binary.find_nats_server(print)
    assert list((tmp_path / "cache/knotary").iterdir()) == []


def test_the_variable_comes_first_and_then_the_path(release, tmp_path, monkeypatch):
    on_path = fake_server(tmp_path / "bin/nats-server", "2.11.0")
    assert nats_binary.find_nats_server(print) == on_path
    monkeypatch.setenv(nats_binary.VARIABLE, str(fake_server(tmp_path / "chosen", "2.12.1")))
    assert nats_binary.find_nats_server(print) == tmp_path / "chosen"
    fake_server(tmp_path / "chosen", "2.9.0")
    with pytest.raises(BadSetupError, match=nats_binary.VARIABLE):
        nats_binary.find_nats_server(print)


@pytest.mark.skipif(not shutil.which("apt-get"), reason="this machine has no apt")
def test_the_distributions_package_runs(tmp_path):
    assert nats_binary._is_recent(nats_package.unpack(tmp_path))
