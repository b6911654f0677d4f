"""What the kernel holds a query worker to, should a query ever get past the allowlist."""

import resource
import sys
import sysconfig
from pathlib import Path

_USAGE = Path("/proc/self/statm")
# The C++ library of conda's Python draws the engine's random numbers from here.
_RANDOM = Path("/dev/urandom")
_LIBRARIES = ("stdlib", "platstdlib", "purelib", "platlib")


def shut_out_files(database: Path) -> bool:
    """From here on this thread, and those that it starts, can only read the database, libraries and random bytes.

    Returns False where the kernel has no Landlock.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":
        return False
    from landlock import FSAccess, Ruleset, SyscallError

    try:
        rules = Ruleset()
    except SyscallError:
        return False
    rules.allow(database, _USAGE, _RANDOM, rules=FSAccess.READ_FILE)
    libraries = filter(Path.is_dir, (Path(sysconfig.get_path(name)) for name in _LIBRARIES))
    rules.allow(*libraries, rules=FSAccess.READ_FILE | FSAccess.READ_DIR)
    rules.apply()
    return True


def cap_memory(more_bytes: int) -> None:
    """The engine reserves its address space as it opens. After that, a huge allocation fails before it is touched."""
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        most = int(_USAGE.read_text().split()[0]) * resource.getpagesize() + more_bytes
        resource.setrlimit(resource.RLIMIT_AS, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))
