"""A process that reads documents from its standard input until that closes."""

import os
import pickle
import resource
import signal
import sys
import warnings
from contextlib import suppress

from knotary_extraction.document import Outcome
from knotary_extraction.formats.files import Raw
from knotary_extraction.formats.unread import set_aside
from knotary_extraction.parsing.read import read
from knotary_extraction.workers.pool import MAX_CPU_SECONDS

_MAX_MEMORY_BYTES = 8 * 2**30


def _outcome(raw: Raw) -> Outcome:
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        return read(raw)
    except MemoryError:
        return set_aside(raw, f"reading it takes more than {_MAX_MEMORY_BYTES // 2**30} GiB of memory")
    except (ImportError, OSError):  # The installation is at fault, so the build must stop.
        raise
    except Exception as error:
        return set_aside(raw, f"its reader failed with {type(error).__name__}")


def main() -> None:
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The operator has set a lower limit.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    with suppress(EOFError, BrokenPipeError):
        while True:
            for raw in pickle.load(sys.stdin.buffer):
                pickle.dump(_outcome(raw), replies)
                replies.flush()  # So that a crash is blamed on the right document.


if __name__ == "__main__":
    main()
