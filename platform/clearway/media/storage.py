"""Files and folders, on a local disk or in an S3 bucket."""

import errno
import hashlib
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from clearway.errors import ClearwayError
from clearway.media import listing

S3 = "s3://"
BLOCK_BYTES = 8 << 20
OUTAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EHOSTUNREACH)
OUTAGE_S3_CODES = ("NETWORK_CONNECTION", "SERVICE_UNAVAILABLE", "SLOW_DOWN", "NO_SUCH_BUCKET")


class StorageError(ClearwayError):
    """A file could not be reached. This says nothing about what is in it."""


class Outage(StorageError):
    """A full disk or a silent server, which other files will meet too."""


def buckets() -> ModuleType:
    """Imported on first use, since PyArrow takes longer to load than many a local command takes to run."""
    from clearway.media import buckets

    return buckets


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path or an `s3://` URI. It pickles as text, so it can go to other machines."""

    uri: str

    @classmethod
    def of(cls, text: str | os.PathLike[str]) -> "Location":
        text = os.fspath(text)
        if text.startswith(S3):
            if not all(text.removeprefix(S3).rstrip("/").split("/")):
                raise ClearwayError(f"{text} is not s3://BUCKET/KEY: a name in it is empty")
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
    def filesystem(self) -> Any:
        """PyArrow's. For a local path it is None, which Ray takes for the local disk."""
        return None if self.is_local else buckets().filesystem(self.path)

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

    def resolved(self) -> "Location":
        """Without links or `..`, so that two names for one place are equal."""
        return Location(os.path.realpath(self.path)) if self.is_local else self

    def is_within(self, folder: "Location") -> bool:
        return f"{self.uri}/".startswith(f"{folder.uri.rstrip('/')}/")

    def exists(self) -> bool:
        with self.errors("reach"):
            return os.path.lexists(self.path) if self.is_local else buckets().exists(self.path)

    def is_dir(self) -> bool:
        with self.errors("reach"):
            return Path(self.path).is_dir() if self.is_local else buckets().is_dir(self.path)

    def stamps(self) -> dict[str, str]:
        """Every file below here by its relative name, with text that changes when the file does.

        Where this is itself a file, its relative name is empty.
        """
        with self.errors("list"):
            return listing.on_disk(self.path) if self.is_local else buckets().stamps(self.path)

    def files(self) -> list["Location"]:
        """Every file at or below here that is not hidden, sorted."""
        names = self.stamps()
        if not names and not self.exists():
            raise StorageError(f"{self} does not exist")
        return sorted(self / name if name else self for name in names if not listing.is_hidden(name))

    def reader(self) -> BinaryIO:
        """Use it under `errors`."""
        return Path(self.path).open("rb") if self.is_local else self.filesystem.open_input_file(self.path)

    def read_bytes(self, limit: int | None = None) -> bytes:
        with self.errors("read"), self.reader() as file:
            return file.read(limit)  # type: ignore[arg-type]

    def sha256(self) -> str:
        digest = hashlib.sha256()
        with self.errors("read"), self.reader() as file:
            while block := file.read(BLOCK_BYTES):
                digest.update(block)
        return digest.hexdigest()

    @contextmanager
    def on_disk(self) -> Iterator["Location"]:
        """This file, or a temporary copy of it where it is in a bucket."""
        if self.is_local:
            yield self
            return
        with self.scratch() as folder:
            copy = folder / f"copy{self.suffix}"
            with self.errors("fetch"), self.reader() as source, copy.open("wb") as sink:
                shutil.copyfileobj(source, sink, BLOCK_BYTES)
            yield Location.of(copy)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A hidden temporary folder: within this one if it is local, so that `put` need only rename."""
        with self.errors("write"):
            if self.is_local:
                Path(self.path).mkdir(parents=True, exist_ok=True)
            folder = tempfile.TemporaryDirectory(".partial", ".", self.path if self.is_local else None, True)
        with folder:
            yield Path(folder.name)

    def put(self, file: Path) -> None:
        """Takes over a file from `scratch`. It appears here whole or not at all, even if the power fails."""
        with self.errors("write"):
            if self.is_local:
                with file.open("rb") as written:
                    os.fsync(written)
                Path(self.path).parent.mkdir(parents=True, exist_ok=True)
                file.replace(self.path)
            else:
                buckets().upload(file, self.path)

    def write_bytes(self, data: bytes) -> None:
        """The file appears whole or not at all."""
        with self.errors("write"), self.parent.scratch() as folder:
            (folder / "file").write_bytes(data)
            self.put(folder / "file")

    def rename(self, name: str) -> None:
        with self.errors("rename"):
            (os.replace if self.is_local else self.filesystem.move)(self.path, (self.parent / name).path)

    def delete(self) -> None:
        with self.errors("delete"):
            (os.unlink if self.is_local else self.filesystem.delete_file)(self.path)

    def delete_folder(self) -> None:
        with self.errors("delete"):
            (shutil.rmtree if self.is_local else self.filesystem.delete_dir)(self.path)

    @contextmanager
    def errors(self, verb: str) -> Iterator[None]:
        """Turns a storage fault into one line that names this location."""
        try:
            yield
        except FileNotFoundError as error:
            raise StorageError(f"{self} does not exist") from error
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error).splitlines()[0]
            lasting = error.errno in OUTAGE_ERRNOS or any(code in cause for code in OUTAGE_S3_CODES)
            raise (Outage if lasting else StorageError)(f"Cannot {verb} {self}: {cause}") from error
