import pickle

import pytest

from clearway import ClearwayError
from clearway.weights import SHIPPED, pack, read_model


def test_shipped_models_are_small_and_say_where_they_came_from():
    for name, file in SHIPPED.items():
        card = read_model(name).card
        assert file.stat().st_size < 10_000_000
        assert card.steps == card.recipe.steps and card.validation["psnr"] > card.validation["input_psnr"]
        assert card.data_sources and "real-plates" not in card.data_sources


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps({}), "is not a Clearway model"),
        (b"", "is not a Clearway model"),
        (SHIPPED["deblur"].read_bytes()[:-100], "is not a Clearway model"),
        (pack({}, "checkpoint", 1, {}), "is not a Clearway model"),
        (pack({}, "model", 99, {}), "newer Clearway"),
    ],
    ids=["pickle", "empty", "cut", "checkpoint", "future"],
)
def test_another_file_is_refused(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(ClearwayError, match=message):
        read_model(str(tmp_path / "file"))
