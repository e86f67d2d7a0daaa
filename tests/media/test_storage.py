from concurrent.futures import ThreadPoolExecutor

import pytest

from clearway.errors import ClearwayError
from clearway.media.storage import Location


@pytest.fixture(params=["local", "s3"])
def root(request, tmp_path):
    return Location.of(tmp_path if request.param == "local" else request.getfixturevalue("bucket")) / "root"


def test_a_listing_goes_past_a_thousand_files(root):
    files = [root / f"{index % 2}/{index:04}.gz" for index in range(1100)] + [
        root / f"0/{index}" for index in range(500)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: file.write_bytes(b"x"), [*files, root / ".hidden"]))
    assert root.files() == sorted(files)
    assert files[0].read_bytes() == b"x" and files[0].stamps()[""] == root.stamps()["0/0000.gz"]


def test_a_missing_file_is_named(root):
    with pytest.raises(ClearwayError, match="root/none does not exist"):
        (root / "none").read_bytes()
