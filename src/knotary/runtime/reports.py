"""What a service tells the command that started it. It goes through a pipe, which a full disk does not stop."""

import os
from contextlib import suppress

REPORT_VARIABLE = "KNOTARY_REPORT_DESCRIPTOR"
# Anything else is the error that the service ends with.
SERVING = b"\0"


def report(what: bytes) -> None:
    if descriptor := os.environ.get(REPORT_VARIABLE):
        with suppress(OSError):
            os.write(int(descriptor), what[: 2**12])
