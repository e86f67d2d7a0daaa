"""What storage does differently on S3. A path here is `bucket/key`, and every fault is an OSError."""

import errno
import functools
import os
from pathlib import Path

from pyarrow import fs

LARGE_BYTES = 64 << 20


def endpoint() -> str | None:
    """S3FileSystem reads neither variable by itself."""
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def filesystem(path: str) -> fs.S3FileSystem:
    return connected(path.partition("/")[0], endpoint())


@functools.cache
def connected(bucket: str, url: str | None) -> fs.S3FileSystem:
    place = {"endpoint_override": url} if url else {"region": fs.resolve_s3_region(bucket)}
    # A delayed open writes a small object in one request, not three.
    store = fs.S3FileSystem(**place, allow_delayed_open=True, request_timeout=60)
    # Or a mistyped bucket would pass for an empty one until the first write, and some servers then make it.
    if url and is_missing(store, bucket):
        raise OSError(f"there is no bucket '{bucket}' (NO_SUCH_BUCKET)")
    return store


def is_missing(store: fs.S3FileSystem, bucket: str) -> bool:
    try:
        return store.get_file_info(bucket).type == fs.FileType.NotFound
    except OSError as error:
        if "ACCESS_DENIED" in str(error):  # a key may have the right to one prefix only
            return False
        raise


def exists(path: str) -> bool:
    return filesystem(path).get_file_info(path).type != fs.FileType.NotFound


def is_dir(path: str) -> bool:
    return filesystem(path).get_file_info(path).type == fs.FileType.Directory


def stamps(root: str) -> dict[str, str]:
    store = filesystem(root)
    entries = [store.get_file_info(root)]
    if entries[0].type == fs.FileType.Directory:
        entries = store.get_file_info(fs.FileSelector(root, recursive=True, allow_not_found=True))
    # A listing may give milliseconds, but the head of one object gives only seconds.
    return {
        entry.path.removeprefix(root).lstrip("/"): f"{entry.size} {entry.mtime_ns // 10**9}"
        for entry in entries
        if entry.is_file
    }


def upload(file: Path, path: str) -> None:
    """In one call: a stream that Python closes after an interrupt would commit half an object."""
    store = filesystem(path)
    if file.stat().st_size < LARGE_BYTES:
        fs.copy_files(str(file), path, destination_filesystem=store, use_threads=False)
        return
    # PyArrow would queue the whole file in memory, and fail past 10,000 parts of 10 MiB.
    import boto3
    from botocore.exceptions import BotoCoreError, EndpointConnectionError

    try:
        client = boto3.Session().client("s3", store.region, endpoint_url=endpoint())
        client.upload_file(str(file), *path.split("/", 1))
    except EndpointConnectionError as error:
        raise OSError(errno.EHOSTUNREACH, str(error)) from error
    except (BotoCoreError, boto3.exceptions.Boto3Error) as error:
        raise OSError(str(error)) from error
