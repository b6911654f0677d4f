import os
from collections import Counter

import pytest

pytest.register_assert_rewrite("faults.rig", "faults.moments")

from faults.rig import Rig  # noqa: E402


@pytest.fixture
def rig(p, request):
    """Not yet started. FAULTS_SEED gives other random moments."""
    tally = Counter()
    made = Rig(p, f"{os.environ.get('FAULTS_SEED', 0)} {request.node.name}", tally)
    yield made
    made.close()
    request.node.user_properties.append(("tally", dict(tally)))
