"""A bucket's old versions and its Object Lock, which only an erasure has to do with. obstore has no calls for them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from knotary.errors import BadSetupError, UnavailableError

_NO_LOCK = ("ObjectLockConfigurationNotFoundError", "NotImplemented")


class BucketVersions:
    """It takes the credentials that the store has found in the environment."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, f"{prefix}/"
        self._client = Session().create_client(
            "s3",
            region_name=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1",
            endpoint_url=os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT") or None,
            config=Config(s3={"addressing_style": "path"}, retries={"mode": "standard"}),
        )

    def require_unlocked(self) -> None:
        """Raises if Object Lock keeps any version of the workspace's files, or would keep the next."""
        with self._calling("read the Object Lock of"):
            lock = self._lock()
            if lock.get("Rule") or (lock.get("ObjectLockEnabled") and any(map(self._is_locked, self._versions()))):
                raise BadSetupError(
                    f"Object Lock keeps the files of the bucket {self._bucket}, so nothing in it can be forgotten."
                    " Nothing was changed."
                )

    def delete_old(self) -> None:
        """Deletes every version but the current one of each file. Of a file that was deleted, that is all."""
        with self._calling("delete the old versions in"):
            for one in [one for one in self._versions() if not one["IsLatest"]]:
                self._client.delete_object(Bucket=self._bucket, Key=one["Key"], VersionId=one["VersionId"])

    def _lock(self) -> Any:
        try:
            return self._client.get_object_lock_configuration(Bucket=self._bucket)["ObjectLockConfiguration"]
        except ClientError as error:
            if error.response["Error"]["Code"] not in _NO_LOCK:
                raise
        return {}

    def _is_locked(self, version: Any) -> bool:
        found = self._client.head_object(Bucket=self._bucket, Key=version["Key"], VersionId=version["VersionId"])
        now = datetime.now(UTC)
        return bool(found.get("ObjectLockLegalHoldStatus") == "ON" or found.get("ObjectLockRetainUntilDate", now) > now)

    def _versions(self) -> Iterator[Any]:
        pages = self._client.get_paginator("list_object_versions").paginate(Bucket=self._bucket, Prefix=self._prefix)
        return (one for page in pages for one in page.get("Versions", ()))

    @contextmanager
    def _calling(self, action: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            # The server's own words can repeat the request's credentials.
            cause = error.response["Error"]["Code"] if isinstance(error, ClientError) else type(error).__name__
            raise UnavailableError(f"Could not {action} the bucket {self._bucket}: {cause}.") from None
