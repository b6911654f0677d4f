"""Fills in the operator's variables, by which a model names secrets without holding them."""

import os
import re
from urllib.parse import quote

from knotary.errors import BadInputError
from knotary.model.urls import VARIABLE


def filled(written: str) -> str:
    return VARIABLE.sub(_value, written)


def filled_url(written: str) -> str:
    """As `filled`, but escapes a variable that stands for a user, a password or the value of an option."""

    def fill(variable: re.Match[str]) -> str:
        before, after = written[: variable.start()], written[variable.end() :]
        is_value = "@" in after or ("?" in before and not before.endswith(("?", "&")))
        return quote(_value(variable), safe="") if "://" in before and is_value else _value(variable)

    return VARIABLE.sub(fill, written).strip()


def _value(variable: re.Match[str]) -> str:
    if (text := os.environ.get(variable[1])) is None:
        raise BadInputError(f"{variable[1]} is not set. Set it where Knotary's services are started.")
    return text
