"""Takes a JSON list of inputs on standard input, where a password does not show, and answers with JSON."""

import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from knotary.errors import KnotaryError, explain
from knotary.settings import Settings
from knotary.storage.store import Store
from knotary.tables.workbench import Workbench
from knotary_staging.init.draft import draft_model

try:
    with (
        tempfile.TemporaryDirectory() as folder,
        Workbench.opened(Store(Path(folder)), Path(folder)) as bench,
        redirect_stdout(sys.stderr),  # A plug-in may print.
    ):
        reply = draft_model(bench, Settings(Path.cwd().resolve(), "default", {}), json.load(sys.stdin))
except (KnotaryError, OSError) as cause:
    reply = {"reason": explain(cause).reason, "error": str(explain(cause))}
except KeyboardInterrupt:
    sys.exit(130)
json.dump(reply, sys.stdout)
