"""Files and folders, on a local disk or in an S3 bucket."""

import functools
import os
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import fs

from clearway.errors import ClearwayError

S3 = "s3://"


@functools.cache
def bucket_filesystem(bucket: str, endpoint: str | None) -> fs.FileSystem:
    if endpoint:  # S3FileSystem does not read AWS_ENDPOINT_URL by itself
        return fs.S3FileSystem(endpoint_override=endpoint)
    return fs.S3FileSystem(region=fs.resolve_s3_region(bucket))


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path or an `s3://` URI. It pickles as text, so it can go to other machines."""

    uri: str

    @classmethod
    def of(cls, text: str | os.PathLike[str]) -> "Location":
        text = os.fspath(text)
        if text.startswith(S3):
            return cls(text.rstrip("/"))
        if "://" in text:
            raise ClearwayError(f"{text} is neither a local path nor an s3:// URI")
        return cls(Path(text).expanduser().absolute().as_posix())

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, relative: str) -> "Location":
        return Location(posixpath.join(self.uri, relative))

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith(S3)

    @property
    def path(self) -> str:
        """The path within `filesystem`."""
        return self.uri.removeprefix(S3)

    @property
    def filesystem(self) -> fs.FileSystem:
        if self.is_local:
            return fs.LocalFileSystem()
        return bucket_filesystem(self.path.partition("/")[0], os.environ.get("AWS_ENDPOINT_URL"))

    @property
    def name(self) -> str:
        return posixpath.basename(self.uri)

    @property
    def suffix(self) -> str:
        """In lower case, with its dot."""
        return posixpath.splitext(self.uri)[1].lower()

    @property
    def parent(self) -> "Location":
        return Location(posixpath.dirname(self.uri))

    def relative_to(self, folder: "Location") -> str:
        return self.uri.removeprefix(folder.uri).lstrip("/")

    def info(self) -> fs.FileInfo:
        with self.errors("reach"):
            return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_dir(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def files(self) -> list["Location"]:
        """Every file at or below here that is not hidden, sorted."""
        if not self.exists():
            raise ClearwayError(f"{self} does not exist")
        if not self.is_dir():
            return [self]
        with self.errors("list"):
            entries = self.filesystem.get_file_info(fs.FileSelector(self.path, recursive=True))
        names = (entry.path.removeprefix(self.path).lstrip("/") for entry in entries if entry.is_file)
        return sorted(self / name for name in names if "/." not in f"/{name}")

    def read_bytes(self) -> bytes:
        with self.errors("read"), self.filesystem.open_input_file(self.path) as file:
            return bytes(file.read())

    def write_bytes(self, data: bytes) -> None:
        """The file appears whole or not at all."""
        with self.errors("write"):
            if not self.is_local:
                with self.filesystem.open_output_stream(self.path, compression=None) as file:
                    file.write(data)
                return
            partial = Path(self.path).with_name(f".{uuid.uuid4().hex}.partial")
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(data)
                partial.replace(self.path)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self) -> None:
        with self.errors("delete"):
            self.filesystem.delete_file(self.path)

    @contextmanager
    def errors(self, verb: str) -> Iterator[None]:
        """Turns a storage fault into one line that names this location."""
        try:
            yield
        except FileNotFoundError as error:
            raise ClearwayError(f"{self} does not exist") from error
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error).splitlines()[0]
            raise ClearwayError(f"Cannot {verb} {self}: {cause}") from error
