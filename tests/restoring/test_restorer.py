import cv2
import numpy as np
import pytest
import torch

import clearway
from clearway import ClearwayError
from clearway.data.camera import compressed
from clearway.evaluation.metrics import psnr
from clearway.motion import GAMMA, Motion, arc, path_kernel
from clearway.recipes import SHIPPED, read_recipe
from clearway.restoring.restorer import Restorer


@pytest.fixture(scope="module")
def deblur():
    return clearway.load("deblur")


@pytest.fixture(scope="module")
def scene(photos):
    tiles = [cv2.imread(str(file)) for file in sorted(photos.iterdir())[:12]]
    return np.vstack([np.hstack(tiles[start : start + 4]) for start in (0, 4, 8)])


def blurred(image, motion, bend_rad=0):
    light = cv2.filter2D((image / 255) ** GAMMA, -1, path_kernel(arc(*motion.vector, bend_rad)))
    return (255 * light.clip(0) ** (1 / GAMMA)).round().astype(np.uint8)


def untrained(recipe):
    torch.manual_seed(0)
    generator = read_recipe(recipe, small=True).generator.build()
    for weight in generator.parameters():  # many start at zero, which would hide any seam
        weight.data += 0.01 * torch.randn_like(weight)
    return Restorer(generator, recipe)


@pytest.mark.parametrize("motion", [Motion(9, 0), Motion(14, 35), Motion(19, 120)])
def test_the_shipped_model_finds_and_undoes_a_motion(deblur, scene, motion):
    sharp = scene[:256, :320]
    result = deblur.restore(blurred(sharp, motion))
    assert result.blur.length_px == pytest.approx(motion.length_px, abs=1)
    assert (result.blur.angle_deg - motion.angle_deg + 90) % 180 == pytest.approx(90, abs=5)
    assert psnr(result.image, sharp) > psnr(blurred(sharp, motion), sharp) + 3


@pytest.mark.parametrize("motion", [Motion(32, 15), Motion(56, 100)])
@pytest.mark.parametrize("is_given", [False, True])
def test_long_motion_is_undone_at_a_smaller_size(deblur, scene, motion, is_given):
    image = blurred(scene, motion)
    result = deblur.restore(image, motion if is_given else None)
    assert result.blur.length_px == pytest.approx(motion.length_px, abs=3)
    assert psnr(result.image, scene) > psnr(image, scene) + 3


@pytest.mark.parametrize(("angle_deg", "bend_rad"), [(0, 1.6), (0, -1.6), (70, 1.6), (178, -1.6)])
def test_the_best_quality_follows_a_curved_path(deblur, scene, angle_deg, bend_rad):
    sharp = scene[:192, :256]
    fast, best = (
        deblur.restore(blurred(sharp, Motion(17, angle_deg), bend_rad), quality=q) for q in ("fast", "best")
    )
    assert psnr(best.image, sharp) > psnr(fast.image, sharp) + 2


@pytest.mark.parametrize("size", [(77, 131), (192, 256), (480, 768)])
def test_the_pixels_do_not_depend_on_the_number_of_cores(deblur, scene, size):
    image, cores, results = (
        blurred(scene, Motion(15, 40), 1.2)[: size[0], : size[1]],
        torch.get_num_threads(),
        [],
    )
    for count in (1, 2, 3, cores):
        torch.set_num_threads(count)
        results.append(deblur(image).astype(int))
    assert np.ptp(results, axis=0).max() <= 1 and (results[0] != image).any()


def test_a_sharp_picture_is_left_alone(deblur, scene):
    np.testing.assert_array_equal(deblur(scene), scene)


def test_the_shipped_upscaler_beats_bicubic_on_a_jpeg_too(scene):
    small = cv2.resize(scene, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    for image, gain_db in ((small, 1), (compressed(small, "JPEG", quality=90), 0.2)):
        bicubic = cv2.resize(image, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
        assert psnr(clearway.load("upscale")(image), scene) > psnr(bicubic, scene) + gain_db


def test_still_surroundings_come_back_untouched(deblur, scene):
    image = scene.copy()
    image[:, :256] = blurred(scene, Motion(12, 20))[:, :256]
    restored = deblur(image)
    assert psnr(restored[:, :256], scene[:, :256]) > psnr(image[:, :256], scene[:, :256]) + 2
    np.testing.assert_array_equal(restored[:, 400:], image[:, 400:])


def test_a_given_motion_overrules_the_estimate(deblur, scene):
    sharp = scene[:128, :128]
    image = blurred(sharp, Motion(12, 30))
    right, wrong = (deblur.restore(image, Motion(12, angle)) for angle in (30, 150))
    assert psnr(right.image, sharp) > psnr(wrong.image, sharp) + 3
    assert wrong.blur.angle_deg == pytest.approx(150, abs=3)


@pytest.mark.parametrize("recipe", SHIPPED)
def test_any_size_and_type_comes_back_alike(recipe):
    restorer, rng = untrained(recipe), np.random.default_rng(0)
    for size in [(1, 1), (1, 2), (37, 1), *rng.integers(2, 90, (3, 2))]:
        for channels, dtype, white in (((3,), np.uint8, 255), ((), np.uint16, 65535), ((3,), np.float32, 1)):
            image = (rng.random((*size, *channels)) * white).astype(dtype)[::-1]
            original, restored = image.copy(), restorer(image)
            assert (restored.shape, restored.dtype) == (
                (*np.multiply(size, restorer.scale), *channels),
                dtype,
            )
            np.testing.assert_array_equal(image, original)


@pytest.mark.parametrize("recipe", SHIPPED)
def test_tiles_meet_without_seams(recipe, scene):
    restorer = clearway.load("deblur") if recipe == "deblur" else untrained(recipe)
    image = blurred(scene, Motion(11, 20))[:64]
    whole = restorer(image)
    restorer.generator.tile_px = 2 * restorer.generator.context_px + 192
    assert len(list(restorer.spans(slice(0, image.shape[1]), image.shape[1]))) == 4
    assert np.abs(restorer(image) - whole.astype(int)).max() <= 2


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 30, 90)])
def test_a_flat_image_is_unchanged(colour):
    image = np.full((70, 50, 3), colour, np.uint8)
    np.testing.assert_array_equal(untrained("srn-deblur")(image), image)


def test_a_result_that_is_not_finite_is_an_error(scene):
    restorer = untrained("cnn15")
    next(restorer.generator.parameters()).data[0] = float("nan")
    with pytest.raises(ClearwayError, match="not finite"):
        restorer(scene[:32, :32])


@pytest.mark.parametrize("image", [np.zeros((3, 8, 8), "u1"), np.zeros((8, 8), "i8"), np.zeros((0, 8), "u1")])
def test_a_wrong_array_is_refused(deblur, image):
    with pytest.raises(ClearwayError, match="An image must be"):
        deblur(image)
