"""`python -m knotary.runtime.launch MODULE` runs a service as `python -m MODULE` would, and starts it sooner."""

import gc
import runpy
import sys

from knotary.errors import KnotaryError
from knotary.runtime.priority import give_way_to_readers

# structlog and nats-py import these if they are installed, for features that no service uses. It takes them 0.15 s.
sys.modules.update(dict.fromkeys(("rich", "aiohttp")))  # type: ignore[arg-type]
if sys.argv[1].startswith(("knotary_staging", "knotary_extraction")):
    give_way_to_readers()
gc.disable()  # Imports make many objects and no garbage. `run_service` turns it on again.
try:
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
except KnotaryError as error:  # Of a setting that is read on import, before there is a log.
    sys.exit(str(error))
