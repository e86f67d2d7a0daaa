import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from clearway.evaluation.baselines.bicubic import Bicubic
from clearway.evaluation.baselines.l0 import L0, centroid, fit_kernel
from clearway.evaluation.baselines.signals import gradients, noise_level
from clearway.evaluation.baselines.wiener import Wiener
from clearway.motion import GAMMA, Motion, fspecial_motion
from clearway.restoring.restorer import Restorer


@pytest.mark.parametrize(("suffix", "gamma"), [("", 1), ("-linear", GAMMA)])
def test_deconvolution_beats_its_input_on_uniform_blur(save, evaluate, suffix, gamma):
    sharp, inner = data.astronaut(), np.s_[30:254, 130:354]
    blurred = 255 * cv2.filter2D((sharp / 255) ** gamma, -1, fspecial_motion(11, 30)).clip(0) ** (1 / gamma)
    save("blurred.png", blurred[inner].round().astype(np.uint8))
    save("sharp.png", sharp[inner])
    models = ["--model", f"l0{suffix}", "--model", f"wiener{suffix}", "--motion", "11,30"]
    _, l0, wiener = evaluate("blurred.png", "sharp.png", *models).values()
    assert l0["gain"]["psnr"]["mean"] > 2
    assert wiener["gain"]["psnr"]["mean"] > 2


def test_a_lopsided_kernel_is_recovered_the_right_way_round():
    sharp = torch.rand(40, 50, generator=torch.Generator().manual_seed(0))
    blurred = 0.75 * sharp + 0.25 * sharp.roll((1, -2), (0, 1))
    kernel = fit_kernel(gradients(sharp), gradients(blurred), 5)
    assert [kernel[2, 2], kernel[3, 0]] == pytest.approx([0.75, 0.25], abs=0.01)
    assert centroid(kernel) == pytest.approx([0.25, -0.5], abs=0.02)


def test_noise_is_told_from_the_picture():
    kernel = fspecial_motion(13, 70)
    blurred = cv2.filter2D(data.astronaut() / 255, -1, kernel)
    noisy = torch.tensor(blurred + np.random.default_rng(0).normal(0, 0.02, blurred.shape))
    assert noise_level(noisy.permute(2, 0, 1).float(), torch.tensor(kernel).float()) == pytest.approx(
        0.02, 0.15
    )


@pytest.mark.parametrize("generator", [L0(), Wiener(Motion(9, 0)), Wiener(Motion(1, 45))])
@pytest.mark.parametrize("shape", [(1, 2), (3, 40, 3), (33, 47, 3)])
def test_an_almost_flat_image_of_any_size_stays_so(generator, shape):
    image = np.full(shape, 100, np.uint8)
    image[0, 0] = 101
    assert Restorer(generator, "baseline")(image) == pytest.approx(image, abs=4)


def test_bicubic_agrees_with_pillow_across_tiles():
    small = np.random.default_rng(0).integers(80, 170, (9, 600, 3), dtype=np.uint8)
    expected = np.asarray(Image.fromarray(small).resize((2400, 36), Image.Resampling.BICUBIC), int)
    assert np.abs(Restorer(Bicubic(4), "bicubic")(small) - expected).max() <= 1


def test_bicubic_gives_the_published_figure_on_set5(evaluate, public_data):
    rows = evaluate(
        public_data / "bench/set5/x4", public_data / "bench/set5/sharp", "--model", "bicubic", "--luma"
    )
    assert rows["bicubic"]["psnr"] == pytest.approx(28.43, abs=0.01)
