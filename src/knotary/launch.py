"""`python -m knotary.launch MODULE` runs a service as `python -m MODULE` would, and starts it sooner."""

import gc
import runpy
import sys

# structlog and nats-py import these if they are installed, for features that no service uses. It takes them 0.15 s.
sys.modules.update(dict.fromkeys(("rich", "aiohttp")))  # type: ignore[arg-type]
gc.disable()  # Imports make many objects and no garbage. `run_service` turns it on again.
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
