"""The priority of a build's work."""

import os
import sys


def give_way_to_readers() -> None:
    """Lowers the priority of this thread and those that it starts, where services last.

    Any lower, and busy readers would starve it.
    """
    if sys.platform == "linux" and not os.environ.get("KNOTARY_TRANSIENT"):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.nice(10)
