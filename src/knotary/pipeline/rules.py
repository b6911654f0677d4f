"""What makes the same ledger give the same graph."""

import hashlib
import json

# Raise this whenever the same input could give another result: a reader, a rule, or the data of a library.
RULES_VERSION = 1


def fingerprint(*inputs: object) -> str:
    """Names a piece of work by its inputs, so that it need not be done twice."""
    return hashlib.sha256(json.dumps([RULES_VERSION, *inputs], sort_keys=True).encode()).hexdigest()
