"""Downloads the objects of a source that the ledger does not have yet."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path

from knotary.errors import BadInputError, LimitError
from knotary.ledger.records import MAX_CONTENT_BYTES
from knotary.model.urls import without_credentials
from knotary.pipeline.steps import Step
from knotary.settings import Settings
from knotary.storage import durable
from knotary_staging.sources.objects.finding import Object, find_objects
from knotary_staging.sources.objects.web import FetchError, pieces_of, version_of


def fetch_objects(
    step: Step, settings: Settings, source: str, path: str, held: Mapping[str, bytes]
) -> dict[str, Path | None]:
    """A file for each object that a path names, or None if the object still has the SHA-256 in `held`.

    The cache keeps which version had which hash, and no content. Without it, objects are only fetched once more.
    """
    with naming(path):
        objects = find_objects(settings, path, step.bench.check_cancelled)
        if not objects:
            raise FetchError("no object matches it.")
    memory = settings.cache / "fetched" / hashlib.sha256(source.encode()).hexdigest()
    earlier, now, files = {}, {}, dict[str, Path | None]()
    with suppress(OSError, ValueError):
        earlier = json.loads(memory.read_bytes())
    folder = Path(tempfile.mkdtemp(dir=step.bench.folder))
    for done, one in enumerate(objects):
        step.report(one.name, done, len(objects))
        version, sha256 = earlier.get(one.place, ("", ""))
        with naming(one.name):
            if version and held.get(one.name, b"").hex() == sha256 and version == _version_now(one):
                files[one.name] = None
            else:
                files[one.name] = file = folder / str(done)
                with one.web.request("GET", one.url_for("GET")) as answer:
                    version, sha256 = _version(one, answer), save(one, answer, file, step.bench.check_cancelled)
        now[one.place] = [version, sha256]
    if now != earlier:
        durable.write(memory, json.dumps(now).encode(), replace=True)
    return files


def save(one: Object, answer: HTTPResponse, file: Path, check_cancelled: Callable[[], None]) -> str:
    """Writes an object's content to a file, and gives its SHA-256."""
    whole = hashlib.sha256()
    with file.open("wb") as out:
        for piece in pieces_of(answer, keep_gzip=one.name.lower().endswith(".gz")):
            check_cancelled()
            whole.update(piece)
            if out.write(piece) and out.tell() + (answer.length or 0) > MAX_CONTENT_BYTES:
                raise LimitError(f"{one.name} is larger than {MAX_CONTENT_BYTES // 2**30} GiB. Split it.")
    return whole.hexdigest()


@contextmanager
def naming(address: str) -> Iterator[None]:
    """Says which address a failure is about."""
    try:
        yield
    except FetchError as error:
        raise BadInputError(f"{without_credentials(address)} cannot be read: {error}") from None


def _version_now(one: Object) -> str:
    if one.version:
        return one.version
    with suppress(FetchError), one.web.request("HEAD", one.url_for("HEAD")) as answer:
        return _version(one, answer)
    # A signed address is good for one method only. The content of this answer is left unread.
    with one.web.request("GET", one.url_for("GET")) as answer:
        return _version(one, answer)


def _version(one: Object, answer: HTTPResponse) -> str:
    """The version in an answer. A web server's holds only for one file, and a redirect may lead to another."""
    version = version_of(answer)
    if not version or one.name.startswith("s3://"):
        return version
    return hashlib.sha256(f"{without_credentials(answer.url)} {version}".encode()).hexdigest()
