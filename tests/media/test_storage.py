import os
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest

from clearway.errors import ClearwayError
from clearway.media.buckets import LARGE_BYTES
from clearway.media.storage import Location, Outage


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    return Location.of(tmp_path if request.param == "local" else request.getfixturevalue("bucket")) / "root"


def test_a_listing_goes_past_a_thousand_files(root):
    files = [root / f"{index % 2}/{index:04}.gz" for index in range(1010)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: file.write_bytes(b"x"), [*files, root / ".hidden"]))
    assert root.files() == sorted(files)
    assert files[0].read_bytes() == b"x" and files[0].stamps()[""] == root.stamps()["0/0000.gz"]


def test_a_missing_file_is_named(root):
    with pytest.raises(ClearwayError, match="root/none does not exist"):
        (root / "none").read_bytes()


def test_a_large_file_goes_up_in_parts(bucket):
    file, data = Location.of(f"{bucket}/a b/large.mp4"), os.urandom(LARGE_BYTES + 1)
    file.write_bytes(data)
    assert file.read_bytes() == data
    head = boto3.client("s3").head_object(Bucket=bucket.removeprefix("s3://"), Key="a b/large.mp4")
    assert head["ETag"].endswith('-9"')  # PyArrow's fixed parts would be seven


def test_a_mistyped_bucket_is_named_and_never_made(bucket):
    file = Location.of(f"{bucket}x/run/file")
    for action in (file.exists, lambda: file.write_bytes(b"x")):
        with pytest.raises(Outage, match="there is no bucket"):
            action()


def test_the_endpoint_for_s3_comes_before_the_general_one(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", os.environ["AWS_ENDPOINT_URL"])
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:0")
    assert Location.of(bucket).is_dir()


@pytest.mark.parametrize("uri", ["s3://", "s3:///key", "s3://bucket//key"])
def test_an_empty_name_in_a_uri_is_refused(uri):
    with pytest.raises(ClearwayError, match="s3://BUCKET/KEY"):
        Location.of(uri)
