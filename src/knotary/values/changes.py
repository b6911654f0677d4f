"""Brings the difference between two long values to their start, where cutting them short cannot hide it."""

import os

from knotary.v1.value_pb2 import Value

_MAX_COMMON_CHARACTERS, _LEAD_CHARACTERS, _MAX_COMMON_ITEMS = 40, 15, 1
ELLIPSIS = "..."


def skip_common_start(before: Value, after: Value) -> None:
    """Replaces a long start that two texts or two lists share with an ellipsis, in both."""
    common = len(os.path.commonprefix([before.text, after.text]))  # noqa: RUF071 These are no paths.
    if common > _MAX_COMMON_CHARACTERS:
        for side in (before, after):
            side.text = ELLIPSIS + side.text[common - _LEAD_CHARACTERS :]
    pairs = list(zip(before.list.values, after.list.values, strict=False))
    common = next((at for at, (old, new) in enumerate(pairs) if old != new), len(pairs))
    if common < len(pairs):
        skip_common_start(*pairs[common])
    if common > _MAX_COMMON_ITEMS:
        for side in (before, after):
            del side.list.values[1:common]
            side.list.values[0].text = ELLIPSIS
