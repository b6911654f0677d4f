"""How much memory a build may use, and the share of each engine. Past its share, an engine spills to disk."""

import os
from pathlib import Path

from knotary.settings import number_setting

SETTING = "KNOTARY_MEMORY_MIB"
_MIB = 2**20
# What the services hold while they wait.
_SERVICES_BYTES = 640 * _MIB
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_bytes() -> int:
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return installed if limit == "max" else min(installed, int(limit))


def build_bytes() -> int:
    """The memory for all of a build's processes together."""
    machine = machine_bytes() // _MIB
    default = max(machine * 3 // 10, min(4096, machine * 3 // 4), 1024)
    return number_setting(SETTING, default, 1024, 2**24) * _MIB


def table_bytes() -> int:
    """The memory that DuckDB may use.

    It gets less than all, since it does not count the blocks of a file that is being read.
    """
    return (build_bytes() - _SERVICES_BYTES) * 3 // 4


def graph_bytes(*, spills: bool = True) -> int:
    """The memory that the graph engine may use.

    The graph engine does not count its dictionaries of text, and the index is written beside it.

    A limit that someone has set is kept with more to spare. A load that cannot spill is held to no other.
    """
    if SETTING in os.environ:
        return (build_bytes() - _SERVICES_BYTES) * 2 // 5
    return (max(build_bytes(), 0 if spills else machine_bytes()) - _SERVICES_BYTES) * 3 // 5
