import pytest

from knotary.values.changes import skip_common_start
from knotary.values.messages import from_value, to_value

LONG = "x" * 100


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("Leeds", "Leek", ["Leeds", "Leek"]),
        (None, LONG, [None, LONG]),
        (LONG, LONG + "y", ["..." + "x" * 15, "..." + "x" * 15 + "y"]),
        (list("abcdefgh"), list("abcdefgH"), [["...", "h"], ["...", "H"]]),
        ([1, 2, 3], [1, 2, 3, 4], [["..."], ["...", 4]]),
        (["a", LONG + "1"], ["a", LONG + "2"], [["a", f"...{'x' * 15}{end}"] for end in "12"]),
    ],
)
def test_two_values_are_shown_from_where_they_differ(before, after, shown):
    sides = [to_value(before), to_value(after)]
    skip_common_start(*sides)
    assert list(map(from_value, sides)) == shown
