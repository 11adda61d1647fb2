"""Lets a test look at a table's files in one way, be they on disk or in MinIO."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

# The boto3 client of each bucket that this process has made. No other bucket can be reached.
BUCKET_CLIENTS: dict[str, Any] = {}


def split_location(location: str) -> tuple[str, str]:
    """The bucket and key of `s3://bucket/key`."""
    bucket, _, key = location.partition("://")[2].partition("/")
    return bucket, key


class ObjectStatus(NamedTuple):
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True)
class ObjectPath:
    """An S3 location with the methods of `Path`. A folder is a prefix, and only files are listed.

    It is no `PathLike`, lest a library take it for a location in Amazon's own S3.
    """

    location: str
    was_listed: bool = field(default=False, compare=False)
    """Spares `is_file` a request."""

    def __str__(self) -> str:
        return self.location

    def __truediv__(self, name: str) -> "ObjectPath":
        return ObjectPath(f"{self.location}/{name}")

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def parent(self) -> "ObjectPath":
        return ObjectPath(self.location.rpartition("/")[0])

    def with_name(self, name: str) -> "ObjectPath":
        return self.parent / name

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        """S3 needs no folders."""

    def is_file(self) -> bool:
        return self.was_listed or self._status() is not None

    def exists(self) -> bool:
        return self._status() is not None or any(self.rglob("*"))

    def stat(self) -> ObjectStatus:
        if status := self._status():
            return status
        raise FileNotFoundError(self.location)

    def glob(self, pattern: str) -> Iterator["ObjectPath"]:
        bucket, key = split_location(self.location)
        prefix = f"{key}/" if key else ""
        for entry in self._entries(prefix):
            if PurePosixPath(entry["Key"].removeprefix(prefix)).full_match(pattern):
                yield ObjectPath(f"s3://{bucket}/{entry['Key']}", was_listed=True)

    def rglob(self, pattern: str) -> Iterator["ObjectPath"]:
        return self.glob(f"**/{pattern}")

    def iterdir(self) -> Iterator["ObjectPath"]:
        return self.glob("*")

    def read_bytes(self) -> bytes:
        try:
            return bytes(self._client.get_object(**self._address)["Body"].read())
        except self._client.exceptions.NoSuchKey:
            raise FileNotFoundError(self.location) from None

    def write_bytes(self, content: bytes) -> None:
        self._client.put_object(**self._address, Body=content)

    def read_text(self) -> str:
        return self.read_bytes().decode()

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def open(self, mode: str) -> io.BytesIO:
        """In "rb", "wb" or "r+b". What was written is stored on closing."""
        content = b"" if mode == "wb" else self.read_bytes()
        return io.BytesIO(content) if mode == "rb" else _Upload(self, content)

    def unlink(self) -> None:
        self.stat()
        self._client.delete_object(**self._address)

    @property
    def _client(self) -> Any:
        return BUCKET_CLIENTS[split_location(self.location)[0]]

    @property
    def _address(self) -> dict[str, str]:
        return dict(zip(("Bucket", "Key"), split_location(self.location), strict=True))

    def _entries(self, prefix: str) -> Iterator[dict[str, Any]]:
        paginator = self._client.get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=self._address["Bucket"], Prefix=prefix):
            yield from page.get("Contents", [])

    def _status(self) -> ObjectStatus | None:
        # Only a listing has times finer than a second.
        key = self._address["Key"]
        entry = next(self._entries(key), None)
        if entry is None or entry["Key"] != key:
            return None
        return ObjectStatus(entry["Size"], int(entry["LastModified"].timestamp() * 1e9))


class _Upload(io.BytesIO):
    def __init__(self, path: ObjectPath, content: bytes) -> None:
        super().__init__(content)
        self._path = path

    def close(self) -> None:
        if not self.closed:
            self._path.write_bytes(self.getvalue())
        super().close()


type StoredPath = Path | ObjectPath


def stored_path(location: str) -> StoredPath:
    if location.startswith("s3://"):
        return ObjectPath(location)
    return Path(location.removeprefix("file://"))


def location_of(path: StoredPath) -> str:
    return path.location if isinstance(path, ObjectPath) else f"file://{path}"
