"""The store in an S3 bucket, with copies on this machine of the files that engines open."""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from obstore.exceptions import AlreadyExistsError, BaseError, PermissionDeniedError
from obstore.store import S3Store

from knotary.errors import BadSetupError, DamagedError, UnavailableError
from knotary.storage import durable
from knotary.storage.bucket_access import RETRIES, cause_of, client_options, has_credentials
from knotary.storage.store import ERASURE_NOTE, Store

if TYPE_CHECKING:
    from obstore import GetResult

    from knotary.storage.bucket_versions import BucketVersions

_URL = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,62})((?:/[A-Za-z0-9_-][A-Za-z0-9._-]*)*)/?")
_PIECE_BYTES = 8 * 2**20
_PIECES_AT_ONCE = 4
# A copy may be open, or about to be, for this long after it was asked for.
COPY_SECONDS = 3600


class BucketStore(Store):
    def __init__(self, url: str, workspace: str, copies: Path) -> None:
        if not (parts := _URL.fullmatch(url)):  # It is not shown, since it may hold a password.
            raise BadSetupError("KNOTARY_STORE must be s3://BUCKET or s3://BUCKET/PREFIX.")
        if not has_credentials():
            raise BadSetupError(
                "KNOTARY_STORE needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_WEB_IDENTITY_TOKEN_FILE and"
                " AWS_ROLE_ARN."
            )
        super().__init__(copies)
        prefix = f"{parts[2]}/{workspace}".lstrip("/")
        self._url, self._place, self._heeded = f"s3://{parts[1]}/{prefix}", (parts[1], prefix), b""
        self._refuses_overwrites, self._next_collection = False, 0.0
        self._collecting = threading.Lock()
        with self._calling():
            self._bucket = S3Store(
                parts[1],
                prefix=prefix,
                conditional_put="etag",
                checksum_algorithm="SHA256",  # A bucket with Object Lock refuses a write that has no checksum.
                disable_bulk_delete=True,  # Ceph denies that call to one who may delete only under a prefix.
                client_options=client_options(),
                retry_config=RETRIES,
            )

    def create(self, name: str, content: bytes) -> bool:
        if not self._refuses_overwrites:
            if all(self._create("probe", b"This tests conditional writes.\n") for _ in range(2)):
                raise BadSetupError(
                    f"The server of {self._url} ignores If-None-Match, so it cannot keep a ledger. "
                    "Some servers do so only in a bucket with versioning or Object Lock."
                )
            self._refuses_overwrites = True
        return self._create(name, content)

    def put(self, name: str, content: bytes) -> None:
        self._upload(name, content)
        self.drop_copy(name)

    def put_file(self, name: str, finished: Path) -> None:
        self._upload(name, finished)
        self._keep_copy(name, finished)

    def delete(self, name: str, version: object = None) -> None:
        if version is None or self._version_of(name) == version:
            with self._calling():
                self._bucket.delete(name)
            self.drop_copy(name)

    def delete_folder(self, folder: str) -> None:
        for name in self.versions(folder):
            self.delete(name)

    def has(self, name: str) -> bool:
        return self._version_of(name) is not None

    def get(self, name: str) -> bytes:
        with self._calling():
            return bytes(self._open(name).bytes())

    def local(self, name: str) -> Path:
        path = self._root / name
        with suppress(FileNotFoundError):
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
            return path
        durable.make_folder(self._root / "tmp")
        with tempfile.TemporaryDirectory(dir=self._root / "tmp") as aside:
            draft = Path(aside, "copy")
            with draft.open("wb") as file:
                file.writelines(self._pieces(name))
            self._keep_copy(name, draft)
        return path

    def drop_copy(self, name: str) -> bool:
        (self._root / name).unlink(missing_ok=True)
        return True

    def mend_from_copy(self, name: str, sha256: str) -> None:
        stored = hashlib.sha256()
        with suppress(DamagedError):
            for piece in self._pieces(name):
                stored.update(piece)
        if stored.hexdigest() != sha256:
            with self.local(name).open("rb") as copy:
                if hashlib.file_digest(copy, "sha256").hexdigest() == sha256:
                    copy.seek(0)
                    self._upload(name, copy)

    def versions(self, folder: str) -> dict[str, object]:
        with self._calling():
            # A listing has milliseconds, which the answer to a HEAD lacks.
            listed = (one for page in self._bucket.list(folder) for one in page)
            return {one["path"]: one["last_modified"].replace(microsecond=0) for one in listed}

    def all_names(self, folder: str) -> list[str]:
        return sorted(name.removeprefix(f"{folder}/") for name in self.versions(folder))

    def names(self, folder: str, after: str = "") -> list[str]:
        with self._calling():
            found = [one["path"] for page in self._bucket.list(folder, offset=after or None) for one in page]
        return sorted(name for name in found if re.fullmatch(r"/[^./][^/]*", name.removeprefix(folder)))

    def heed_erasure(self) -> None:
        with suppress(DamagedError):
            if (erasure := self.get(ERASURE_NOTE)) != self._heeded:
                self.collect_copies(unused_seconds=0)
                self._heeded = erasure

    def require_deletable(self) -> None:
        self._versions().require_unlocked()

    def delete_old_versions(self) -> None:
        self._versions().delete_old()

    def _versions(self) -> "BucketVersions":
        from knotary.storage.bucket_versions import BucketVersions  # botocore is slow to import.

        return BucketVersions(*self._place)

    def collect_copies(self, unused_seconds: float | None = None) -> None:
        """Deletes the copies that are not in use, and whose files the bucket no longer has."""
        unused = time.time() - (COPY_SECONDS if unused_seconds is None else unused_seconds)
        for folder in (path for path in self._root.glob("*") if path.is_dir()):
            stored = {} if folder.name == "tmp" else self.versions(folder.name)
            for name in set(super().all_names(folder.name)):
                with suppress(FileNotFoundError):
                    if f"{folder.name}/{name}" not in stored and (folder / name).stat().st_atime < unused:
                        (folder / name).unlink()

    def _keep_copy(self, name: str, finished: Path) -> None:
        super().put_file(name, finished)
        with self._collecting, suppress(UnavailableError):
            if time.monotonic() > self._next_collection:
                self._next_collection = time.monotonic() + COPY_SECONDS / 6
                self.collect_copies()

    def _upload(self, name: str, content: bytes | Path | IO[bytes]) -> None:
        with self._calling():
            self._bucket.put(name, content, chunk_size=_PIECE_BYTES, max_concurrency=_PIECES_AT_ONCE)

    def _create(self, name: str, content: bytes) -> bool:
        with self._calling(), suppress(AlreadyExistsError):
            self._bucket.put(name, content, mode="create", use_multipart=False)
            return True
        if not self.has(name):  # S3 gives the same refusal while a rival's write is under way, and that may yet fail.
            raise UnavailableError(f"Another writer is at {name} in {self._url}.")
        return False

    def _version_of(self, name: str) -> object:
        with self._calling(), suppress(DamagedError):
            try:
                found = self._bucket.head(name)
            except (FileNotFoundError, PermissionDeniedError):  # Only the answer to a GET says why.
                found = self._open(name).meta
            return found["last_modified"].replace(microsecond=0)
        return None

    def _pieces(self, name: str) -> Iterator[bytes]:
        with self._calling():
            yield from map(bytes, self._open(name).stream(_PIECE_BYTES))

    def _open(self, name: str) -> "GetResult":
        try:
            return self._bucket.get(name)
        except FileNotFoundError as error:
            if "NoSuchKey" not in str(error):  # The bucket is missing, or something else than S3 answered.
                raise
        except PermissionDeniedError:
            # So S3 answers for a missing file, too, if the caller may list only a part of the bucket.
            listed = self._bucket.list(name.rpartition("/")[0], offset=name[:-1], chunk_size=1)
            if next((one["path"] for page in listed for one in page if one["path"] >= name), None) == name:
                return self._bucket.get(name)  # It has been written meanwhile, or else the refusal is real.
        raise DamagedError(f"{name} is missing from {self._url}.")

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise UnavailableError(f"The store {self._url} failed: {cause_of(error)}") from None
