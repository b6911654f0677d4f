"""Lets `init` profile objects in buckets and on web servers, as copies that stand in for them."""

import glob
import itertools
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from knotary.errors import BadRequestError
from knotary.model.formats import COMPRESSIONS, DOCUMENT_EXTENSIONS, TABLE_EXTENSIONS
from knotary.model.urls import checked_path, is_remote, without_credentials
from knotary.settings import Settings
from knotary_staging.init.documents import Documents
from knotary_staging.init.table import Table
from knotary_staging.sources.objects.fetching import naming, save
from knotary_staging.sources.objects.finding import Object, find_objects
from knotary_staging.sources.objects.web import FetchError

# For an address whose name does not say what it holds: by a word of its content type, an extension and the format.
_CONTENT_TYPES = {
    "ndjson|jsonl": (".jsonl", "jsonl"),
    "json": (".json", "json"),
    "spreadsheet|ms-excel": (".xlsx", "xlsx"),
    "parquet": (".parquet", "parquet"),
}


class Copies(ExitStack):
    """Downloads what `init` was given by address, and later puts the addresses back in place of the copies' paths."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        # The address for the start of a path, and the format for a whole one.
        self._addresses: dict[str, str] = {}
        self._formats: dict[str, str] = {}

    def paths_for(self, given: str) -> Sequence[str]:
        """The paths that stand for one input. Any but an address stands for itself."""
        if not is_remote(given):
            return [given]
        try:
            checked_path(given)
        except ValueError as error:
            raise BadRequestError(f"That address cannot be used: {error}") from None
        # Inside the project, since `init` reads nothing else. Names that start with a dot are passed over there.
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=self._settings.project)))
        with naming(given):
            paths = self._from_bucket(given, folder) if given.startswith("s3://") else [self._from_web(given, folder)]
            if not paths:
                raise FetchError("no object matches it.")
        return paths

    def restore(self, tables: Sequence[Table], documents: Sequence[Documents], left_out: list[str]) -> None:
        """Changes the sources, and what is said of them, to speak of addresses."""
        sources: list[Table | Documents] = [*tables, *documents]
        for options in (source.options for source in sources):
            if (url := options.get("url", "")) != self._restored(url):
                address = without_credentials(self._restored(url).partition(":///")[2])
                raise BadRequestError(f"{address} is a database, which is read only from this machine. Download it.")
            if path := options.get("path"):
                options.update({"format": self._formats[path]} if path in self._formats else {})
                options["path"] = self._restored(path)
        for remarks in (left_out, *(one.doubts for one in sources), *(table.source_doubts for table in tables)):
            remarks[:] = map(self._restored, remarks)

    def _restored(self, text: str) -> str:
        for path, address in self._addresses.items():
            text = text.replace(path, address)
        return text

    def _from_web(self, address: str, folder: Path) -> str:
        [one] = self._find(address)
        name = (
            re.sub(r"[^\w .-]", "_", unquote(PurePosixPath(urlsplit(one.name).path).name))[-100:].lstrip(".") or "table"
        )
        with one.web.request("GET", one.url_for("GET")) as answer:
            extension, kind = "", ""
            if PurePosixPath(name.lower()).suffix not in {*TABLE_EXTENSIONS, *DOCUMENT_EXTENSIONS, *COMPRESSIONS}:
                said = answer.headers.get_content_type()
                extension, kind = next(
                    (it for word, it in _CONTENT_TYPES.items() if re.search(word, said)), (".csv", "csv")
                )
            save(one, answer, folder / (name + extension), _never_cancelled)
        path = f"{folder.name}/{name}{extension}"
        _bar_globs(folder / (name + extension))
        self._addresses[path] = address
        self._formats |= {path: kind} if kind else {}
        return path

    def _from_bucket(self, address: str, folder: Path) -> list[str]:
        bucket, _, pattern = address.removeprefix("s3://").partition("/")
        root = self._addresses[f"{folder.name}/"] = f"s3://{bucket}/"
        if pattern.endswith("/") or (pattern == glob.escape(pattern) and not PurePosixPath(pattern).suffix):
            pattern = f"{pattern.rstrip('/')}/**".lstrip("/")
        paths = []
        for one in self._find(root + pattern):
            copy = folder / one.name.removeprefix(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with naming(one.name), one.web.request("GET", one.url_for("GET")) as answer:
                save(one, answer, copy, _never_cancelled)
            paths.append(copy.relative_to(self._settings.project).as_posix())
        if pattern == glob.escape(pattern):
            _bar_globs(folder / pattern)
            return paths
        # `init` writes a glob only if it matches no other file, so the objects that were not asked for must show too.
        fixed = itertools.takewhile(lambda part: part == glob.escape(part), pattern.split("/"))
        for one in self._find(root + "/".join([*fixed, "**"])):
            with suppress(OSError):
                (other := folder / one.name.removeprefix(root)).parent.mkdir(parents=True, exist_ok=True)
                other.touch()
        return paths

    def _find(self, address: str) -> list[Object]:
        return find_objects(self._settings, address, _never_cancelled)


def _bar_globs(copy: Path) -> None:
    """Puts another file beside the copy of one object, so that `init` does not take it for its whole folder."""
    copy.with_name(f"{'b' if copy.stem == 'a' else 'a'}{copy.suffix}").touch()


def _never_cancelled() -> None:
    """Ctrl-C ends the whole of `init`."""
