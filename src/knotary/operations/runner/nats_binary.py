"""Finds `nats-server`, or unpacks one into the user's cache."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from knotary.errors import BadSetupError
from knotary.storage import durable

# Earlier servers have no `sync_interval`, and acknowledge writes that are not on disk.
MINIMUM_VERSION = (2, 10)
VARIABLE = "KNOTARY_NATS_SERVER"


def find_nats_server(say: Callable[[str], None]) -> Path:
    if not (found := installed_nats_server()):
        _fetch(found := _cached(), say)
    return found


def installed_nats_server() -> Path | None:
    if chosen := os.environ.get(VARIABLE):
        path = Path(shutil.which(chosen) or chosen).absolute()
        if not _is_recent(path):
            raise BadSetupError(f"{VARIABLE} is {chosen}, which does not run as nats-server 2.10 or later.")
        return path
    for found in (shutil.which("nats-server"), _cached()):
        if found and _is_recent(Path(found)):
            return Path(found).absolute()
    return None


def _cached() -> Path:
    return platformdirs.user_cache_path("knotary") / "nats-server"


def _is_recent(path: Path) -> bool:
    try:
        printed = subprocess.run([path, "--version"], capture_output=True, text=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    version = re.match(r"nats-server: v?(\d+)\.(\d+)", printed)
    return version is not None and tuple(map(int, version.groups())) >= MINIMUM_VERSION


def _fetch(cached: Path, say: Callable[[str], None]) -> None:
    from knotary.operations.runner import nats_package, nats_release  # Needed once on a machine.

    say(f"Unpacking nats-server into {cached.parent}. This happens once.")
    cached.parent.mkdir(parents=True, exist_ok=True)
    routes = [nats_package.unpack] if shutil.which("apt-get") else []
    failures = []
    for unpack in [*routes, nats_release.unpack]:
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            try:
                binary = unpack(Path(folder))
                if not _is_recent(binary):
                    raise BadSetupError("What was unpacked does not run as nats-server 2.10 or later.")
                durable.publish(binary, cached, replace=True)
                return
            except BadSetupError as failure:
                failures.append(str(failure))
    advice = f"Install it, then put it on PATH or name it in {VARIABLE}:\n    {_install_command()}"
    raise BadSetupError(
        "\n".join(["Knotary needs nats-server 2.10 or later, and could not fetch it.", *failures, advice])
    )


def _install_command() -> str:
    commands = {
        "brew": "brew install nats-server",
        "dnf": "sudo dnf install nats-server",
        "apk": "sudo apk add nats-server",
        "conda": "conda install -c conda-forge nats-server",
    }
    fallback = commands["brew"] if sys.platform == "darwin" else "go install github.com/nats-io/nats-server/v2@latest"
    return next((command for tool, command in commands.items() if shutil.which(tool)), fallback)
