"""On PYTHONPATH, this makes every process a release whose rules version is the next one."""

from knotary import versions

versions.RULES_VERSION += 1
