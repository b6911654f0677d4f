"""Requests over HTTPS. obstore follows any redirect and cannot be told not to, so all content comes this way."""

import base64
import gzip
import re
import ssl
import urllib.request
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse, IncompleteRead, InvalidURL
from urllib.error import URLError
from urllib.parse import quote, unquote, urljoin, urlsplit

from knotary.addresses import is_loopback
from knotary.model.urls import without_credentials
from knotary_staging.sources.objects.prefixes import is_under, origin_of

_MAX_REDIRECTS = 10
_SILENCE_SECONDS = 60
_PIECE_BYTES = 2**20
_REDIRECTS = (301, 302, 303, 307, 308)


class FetchError(Exception):
    """Why an object cannot be had. The message holds no credential."""


class Web:
    def __init__(self, prefixes: Sequence[str], authority_file: str | None = None) -> None:
        self._prefixes = prefixes
        context = ssl.create_default_context(cafile=authority_file)
        # Without urllib's usual handlers, these follow no redirect and open no file.
        self._direct, self._proxied = urllib.request.OpenerDirector(), urllib.request.OpenerDirector()
        self._proxied.add_handler(urllib.request.ProxyHandler())
        for opener in (self._direct, self._proxied):
            opener.add_handler(urllib.request.HTTPHandler())
            opener.add_handler(urllib.request.HTTPSHandler(context=context))

    @contextmanager
    def request(self, method: str, url: str) -> Iterator[HTTPResponse]:
        """A successful answer. Each redirect is checked before it is followed, and a password stays with its server."""
        first = url
        with _reporting():
            for _ in range(_MAX_REDIRECTS + 1):
                with self._open(method, url, _authorization(first, url)) as answer:
                    if answer.status == 200:
                        yield answer
                        return
                    if answer.status not in _REDIRECTS or not answer.headers["Location"]:
                        raise FetchError(_refusal(answer))
                    url = urljoin(url, answer.headers["Location"])
                if not (origin_of(url) and is_under(url, self._prefixes)):
                    raise FetchError(f"it redirects to {without_credentials(url)}, which is outside KNOTARY_ROOTS.")
        raise FetchError(f"it redirects more than {_MAX_REDIRECTS} times.")

    def _open(self, method: str, url: str, headers: dict[str, str]) -> HTTPResponse:
        parts = urlsplit(url)
        path, query = (quote(part, safe="%/:=&?~+!$,;'@()*[]") for part in (parts.path, parts.query))
        target = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="").geturl()
        opener = self._direct if is_loopback(parts.hostname or "") else self._proxied
        request = urllib.request.Request(target, headers={"User-Agent": "knotary"} | headers, method=method)
        answer: HTTPResponse = opener.open(request, timeout=_SILENCE_SECONDS)
        return answer


def version_of(answer: HTTPResponse) -> str:
    """What changes whenever the content does, or nothing if the server gives no such thing."""
    headers = answer.headers
    # A file that was written in this very second may be written again under the same time.
    modified = headers["Last-Modified"] if headers["Last-Modified"] != headers["Date"] else None
    version = headers["ETag"] or (modified and f"{modified} {headers['Content-Length']}")
    return version.strip('"') if version else ""


def pieces_of(answer: HTTPResponse, *, keep_gzip: bool) -> Iterator[bytes]:
    """An answer's content. Some servers call a .gz file's own compression an encoding, and `keep_gzip` leaves that."""
    is_packed = answer.headers["Content-Encoding"] == "gzip" and not keep_gzip
    content = gzip.GzipFile(fileobj=answer) if is_packed else answer
    yield from iter(lambda: content.read(_PIECE_BYTES), b"")
    if answer.length:  # Reading in pieces ends quietly when the connection does.
        raise IncompleteRead(b"")


def _authorization(first: str, url: str) -> dict[str, str]:
    parts = urlsplit(first)
    if parts.username is None or origin_of(url) != origin_of(first):
        return {}
    pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _refusal(answer: HTTPResponse) -> str:
    """The status, and S3's name for the error. The rest of the answer can repeat the request's credentials."""
    code = re.search(rb"<Code>([A-Za-z]{1,60})</Code>", answer.read(2**12))
    return f"the server answered {answer.status} {code[1].decode() if code else answer.reason[:60]}."


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (IncompleteRead, EOFError):
        raise FetchError("the server broke off before its end.") from None
    except (HTTPException, ValueError, zlib.error) as error:  # Their messages can repeat the URL.
        what = "its address" if isinstance(error, InvalidURL | ValueError) else "the server's answer"
        raise FetchError(f"{what} is malformed.") from None
    except OSError as error:
        raise FetchError(f"{error.reason if isinstance(error, URLError) else error}.") from None
