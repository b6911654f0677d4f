"""Fingerprints of work, which change with the rules version."""

import hashlib
import json

from knotary.versions import RULES_VERSION


def fingerprint(*inputs: object) -> str:
    """Names a piece of work by its inputs, so that it need not be done twice."""
    return hashlib.sha256(json.dumps([RULES_VERSION, *inputs], sort_keys=True).encode()).hexdigest()
