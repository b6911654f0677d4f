"""Unpacks the NATS project's own release, checked against its published SHA-256."""

import hashlib
import http.client
import io
import os
import platform
import tarfile
import urllib.request
from pathlib import Path

from knotary.errors import BadSetupError

VERSION = "v2.10.27"
RELEASES = "https://github.com/nats-io/nats-server/releases/download"
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
_MAX_BYTES = 128 * 2**20
_TIMEOUT_SECONDS = 30


def release_name() -> str:
    machine = platform.machine().lower()
    return f"nats-server-{VERSION}-{platform.system().lower()}-{_MACHINES.get(machine, machine)}"


def unpack(folder: Path) -> Path:
    name = release_name()
    try:
        sums = _download("SHA256SUMS").decode(errors="replace")
        packed = _download(f"{name}.tar.gz")
        if [hashlib.sha256(packed).hexdigest(), f"{name}.tar.gz"] not in map(str.split, sums.splitlines()):
            raise BadSetupError(f"The NATS release: {name}.tar.gz does not have its published SHA-256.")
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            member = archive.extractfile(f"{name}/nats-server")
            (folder / "nats-server").write_bytes(member.read() if member else b"")
    except (OSError, KeyError, ValueError, tarfile.TarError, http.client.HTTPException) as error:
        raise BadSetupError(f"The NATS release: {error}") from None
    (folder / "nats-server").chmod(0o755)
    return folder / "nats-server"


def _download(file: str) -> bytes:
    url = f"{os.environ.get('KNOTARY_NATS_RELEASES', RELEASES)}/{VERSION}/{file}"
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        return bytes(response.read(_MAX_BYTES))
