"""Unpacks the signed nats-server package of Debian or Ubuntu, without root, from the machine's own mirror."""

import platform
import subprocess
from pathlib import Path

from knotary.errors import BadSetupError

# The first release of each whose server is 2.10 or later. It runs on earlier releases too.
_SUITES = {
    "ubuntu": ("noble universe", "/usr/share/keyrings/ubuntu-archive-keyring.gpg"),
    "debian": ("trixie main", "/usr/share/keyrings/debian-archive-keyring.gpg"),
}
_TIMEOUT_SECONDS = 300


def unpack(folder: Path) -> Path:
    try:
        release = platform.freedesktop_os_release()
        family = [release["ID"], *release.get("ID_LIKE", "").split()]
        name = next((name for name in _SUITES if name in family), None)
        if name is None:
            raise BadSetupError(f"Knotary knows no package for {release['ID']}.")
        return _unpack(folder, name, *_SUITES[name])
    except subprocess.CalledProcessError as error:
        cause = (error.stderr.strip().splitlines() or [f"status {error.returncode}"])[-1]
        raise BadSetupError(f"The distribution's package: {cause}") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadSetupError(f"The distribution's package: {error}") from None


def _unpack(folder: Path, distribution: str, suite: str, keyring: str) -> Path:
    def run(*command: str) -> str:
        return subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
        ).stdout

    listed = run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)")
    targets = [line.split() for line in listed.splitlines()]
    # A distribution's own mirror is the one with an -updates suite; others are vendors' or for security alone.
    mirrors = [t[2] for t in targets if len(t) == 3 and t[0].endswith("-updates") and t[1] == "main"]
    mirrors += [t[-1] for t in targets if t and t[-1].rstrip("/").endswith((distribution, f"{distribution}-ports"))]
    if not mirrors:
        raise BadSetupError("The distribution's package: apt lists no mirror.")

    for part in ("parts", "lists/partial", "cache/archives/partial"):
        (folder / part).mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb [signed-by={keyring}] {mirrors[0]} {suite}\n")
    # A file, since only a file can clear the hooks that the system runs as root after an update.
    (folder / "hooks.conf").write_text("#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")
    private = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "parts",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": folder / "cache",
        "Acquire::Languages": "none",
        "APT::Default-Release": "",
    }
    apt = ["apt-get", "-c", str(folder / "hooks.conf"), *(f"-o{name}={value}" for name, value in private.items())]
    run(*apt, "update")
    run(*apt, "download", "nats-server")
    run("dpkg", "-x", *(package.name for package in folder.glob("nats-server_*.deb")), "unpacked")
    return next((path for path in folder.glob("unpacked/usr/*bin/nats-server")), folder / "nats-server")
