"""What a database's URL may hold. The model is a ledger record, so a password in it could never be taken back."""

import re

VARIABLE = re.compile(r"\$\{(KNOTARY_SOURCE_\w+)\}")
SCHEMES = {"sqlite": "sqlite", "postgresql": "postgresql", "postgres": "postgresql"}
PASSWORD_ADVICE = (
    "a password must not be written in the model, which the ledger keeps for ever. Put it in an environment"
    " variable, and write postgresql://user:${KNOTARY_SOURCE_PASSWORD}@host/database."
)
_PASSWORDS = (re.compile(r"\w://[^/:\s]*:(\S+)@"), re.compile(r"\w://\S*[?&;](?:password|pwd)=([^&;\s\"',]+)", re.I))


def holds_password(text: str) -> bool:
    found = (match[1] for pattern in _PASSWORDS for match in pattern.finditer(text))
    return any(not VARIABLE.match(one) or VARIABLE.sub("", one).strip("}") for one in found)


def checked_url(url: str) -> str:
    """The URL, if a model may hold it. No message repeats it, since it may hold a password."""
    if "${" in VARIABLE.sub("", url):
        raise ValueError("a URL may name only variables that begin KNOTARY_SOURCE_, as ${KNOTARY_SOURCE_PASSWORD}.")
    if holds_password("".join(url.split())):
        raise ValueError(PASSWORD_ADVICE)
    if not (VARIABLE.match(url) or ("://" in url and url.partition("://")[0].lower() in SCHEMES)):
        raise ValueError("a URL is sqlite:///file.db, or postgresql://user@host/database.")
    return url
