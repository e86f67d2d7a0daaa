import numpy as np
import pytest

from clearway.evaluation.scores import Difference, Row, Score, difference
from clearway.evaluation.task import Verdict


def row(values):
    return Row("row", [Score(value, 1, None, []) for value in values])


def test_the_interval_follows_the_paired_differences_and_not_the_spread_of_images():
    rng = np.random.default_rng(0)
    before, gains = rng.normal(30, 8, 200), rng.normal(0.2, 0.5, 200)
    found = difference(row(before + gains), row(before), "psnr")
    margin = 1.96 * gains.std() / np.sqrt(200)
    assert [found.low, found.mean, found.high] == pytest.approx(
        gains.mean() + np.r_[-margin, 0, margin], abs=0.01
    )


def test_one_image_gives_no_interval():
    assert difference(row([31]), row([30]), "psnr") == Difference(1, None, None)


def test_the_boxes_of_an_image_are_drawn_together():
    def plates(*images):
        return Row("row", [Score(0, 0, None, [Verdict("A", "", {"read": read})] * n) for read, n in images])

    after, before = plates((True, 30), (False, 10), (False, 0)), plates((False, 30), (False, 10), (False, 0))
    assert difference(after, before, "read") == Difference(0.75, 0, 1)
