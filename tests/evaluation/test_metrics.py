import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from clearway.evaluation.metrics import luma, psnr, ssim


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(19, 160), st.integers(19, 48), st.integers(0, 255), st.integers(1, 128), st.booleans())
def test_scores_agree_with_scikit_image(height, width, level, spread, on_luma):
    noise = np.random.default_rng(spread).normal(level, spread, (2, height, width, 3))
    ours = theirs = [image.clip(0, 255).astype(np.uint8) for image in (noise[0], noise.mean(0))]
    if on_luma:
        ours, theirs = [luma(each) for each in ours], [rgb2ycbcr(each)[4:-4, 4:-4, :1] for each in ours]
    assert psnr(*ours) == pytest.approx(min(peak_signal_noise_ratio(*theirs, data_range=255), 60))
    expected = structural_similarity(
        *theirs, data_range=255, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    assert ssim(*ours) == pytest.approx(expected, abs=2e-4)


def test_equal_images_have_a_finite_score():
    image = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    assert (psnr(image, image), ssim(image, image)) == pytest.approx((60, 1))
