"""What counts as an e-mail address."""

import re

from knotary_extraction.document import clean

_ADDRESS = re.compile(r"[^\s@<>\"]+@[\w-]+(\.[\w-]+)*")


def as_address(written: str) -> str | None:
    address = clean(written).strip("'").lower()
    # Mailing lists add .invalid to a whole domain, to get round DMARC.
    return (
        re.sub(r"(@[^.]+\..+)\.invalid$", r"\1", address)
        if len(address) < 999 and _ADDRESS.fullmatch(address)
        else None
    )
