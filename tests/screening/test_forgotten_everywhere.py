"""A planted marker is forgotten, with real services. test_screened_formats.py has each format in this process."""

import pytest

from planted_marker import plant_and_forget


def test_the_subject_is_in_no_byte_and_the_graph_never_had_them(p, other):
    plant_and_forget(p, other, 0, ["gzip", "json", "xlsx", "parquet"])


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_same_in_every_format(p, other, seed):
    """With the seed of the test in a bucket, each format has each mode once."""
    plant_and_forget(p, other, seed)
