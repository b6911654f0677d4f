"""What the address of a source may hold. The model is a ledger record, so a secret in it could never be taken back."""

import re
from urllib.parse import unquote

VARIABLE = re.compile(r"\$\{(KNOTARY_SOURCE_\w+)\}")
PASSWORD_ADVICE = (
    "a password, token or signature must not be written in the model, which the ledger keeps for ever. Put it in an"
    " environment variable, and write its name, as in postgresql://user:${KNOTARY_SOURCE_PASSWORD}@host/database."
)
_REMOTE = ("s3://", "https://", "http://")
_SCHEME = re.compile(r"[a-z][\w+]*://", re.I)
# The names of options that hold secrets.
_SECRET = r"[\w-]*(?:password|passwd|pwd|secret|token|signature|credential|(?:api|access|secret)[-_]?key)|key|sig|auth"
_PASSWORDS = (
    re.compile(r"\w://[^/:\s]*:(\S+)@"),
    re.compile(rf"(?<=[?&;])(?:{_SECRET})=([^&;\s\"',]+)", re.I),
    re.compile(r"\bhttps?://([^/:?\s]+)@"),  # Some servers take a token in the user's place.
)


def is_remote(path: str) -> bool:
    """Whether a source's path names objects in a bucket or on a web server."""
    return path.startswith(_REMOTE)


def without_credentials(address: str) -> str:
    """An object's address without its user, password and query. In a bucket, a ? is part of a glob."""
    if address.startswith("s3://"):
        return address
    return re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", address)[0], count=1)


def passwords_in(text: str) -> list[str]:
    """What stands where a secret would, in the URLs of some text."""
    # ODBC's options come escaped, inside one option of the URL.
    urls = (unquote(word) if "odbc_connect=" in word else word for word in text.split() if "://" in word)
    return [match[1] for url in urls for pattern in _PASSWORDS for match in pattern.finditer(url)]


def holds_password(text: str) -> bool:
    return any(not VARIABLE.match(one) or VARIABLE.sub("", one).strip("}") for one in passwords_in(text))


def checked_url(url: str) -> str:
    """A database's URL, if a model may hold it. No message repeats it, since it may hold a password."""
    _check_secrets(url)
    if is_remote(url):
        raise ValueError("a `url` names a database. Give the address of a file as `path`.")
    if not (VARIABLE.match(url) or _SCHEME.match(url)):
        raise ValueError("a URL is such as sqlite:///file.db, or postgresql://user@host/database.")
    return url


def checked_path(path: str) -> str:
    """A source's path, if a model may hold it."""
    if "://" in path:
        _check_secrets(path)
        if not is_remote(path):
            raise ValueError(
                "a path names files, s3://... or https://.... For a database, write {url: ..., table: ...}."
            )
        if path.startswith("s3://") and "${" in path:
            raise ValueError("the path of a bucket takes no variable.")
    return path


def check_plugin_option(name: str, text: str) -> None:
    _check_secrets(text)
    if re.fullmatch(_SECRET, name, re.I) and name.lower() != "key" and VARIABLE.sub("", text):
        raise ValueError(PASSWORD_ADVICE)


def _check_secrets(text: str) -> None:
    if "${" in VARIABLE.sub("", text):
        raise ValueError("a source may name only variables that begin KNOTARY_SOURCE_, as ${KNOTARY_SOURCE_PASSWORD}.")
    if holds_password("".join(text.split())):
        raise ValueError(PASSWORD_ADVICE)
