import cv2
import numpy as np
import pytest
from scipy import ndimage

from clearway.data import typefaces
from clearway.data.camera import Camera
from clearway.data.crops import Crops, Scene
from clearway.data.degradations import RandomPaths, Reduction, StraightMotion
from clearway.data.lettering import CHARACTERS, with_caption
from clearway.data.predicted import predicted
from clearway.errors import ClearwayError
from clearway.recipes import read_recipe
from clearway.training.batches import Chunks
from clearway.training.run import Run

ALL = [
    Camera(),
    Camera(predicted_share=1),
    Camera(predicted_share=1, merges=True, level_share=0.5, plate_share=0.8, stacked_share=0.5),
    RandomPaths(kind="random-paths"),
    StraightMotion(kind="straight-motion"),
    Reduction(kind="reduction"),
]


@pytest.mark.parametrize("degradation", ALL, ids=lambda d: d.kind)
def test_the_halves_of_a_pair_line_up(degradation, photos):
    rng, scene = np.random.default_rng(0), Scene(cv2.imread(str(photos / "00.png")), None, [])
    errors = np.zeros((3, 3))
    for _ in range(30):
        pair = Crops(size_px=64, flips=True, rotations=True).draw([scene], degradation, rng)
        assert pair.sharp.shape == (64, 64, 3) and len(pair.degraded) == 64 // degradation.scale
        degraded = cv2.resize(pair.degraded, (64, 64), interpolation=cv2.INTER_CUBIC).astype(float)
        for y, x in np.ndindex(3, 3):
            errors[y, x] += ((degraded[1:-1, 1:-1] - pair.sharp[y : y + 62, x : x + 62]) ** 2).mean()
    assert errors.argmin() == 4


@pytest.mark.parametrize("size", [(1, 1), (5, 300), (70, 64)])
def test_a_photo_smaller_than_a_crop_still_gives_one(size):
    scene = Scene(np.zeros((*size, 3), np.uint8), None, [[0, 0, 2, 2]])
    assert Crops(size_px=64).draw([scene], Camera(), np.random.default_rng(0)).degraded.shape == (64, 64, 3)


def test_straight_motion_is_a_nine_pixel_mean():
    sharp = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    pair = StraightMotion(kind="straight-motion", noise_levels=0).apply(sharp, np.random.default_rng(0))
    np.testing.assert_allclose(
        pair.degraded, ndimage.uniform_filter1d(sharp / 1, 9, 1)[5:-5, 5:-5], atol=0.51
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_cameras_label_is_the_streak_that_a_point_leaves(seed):
    camera = Camera(
        length_px=(10, 20),
        still_share=0,
        partial_share=0,
        curved_share=0,
        soft_share=0,
        glare_share=0,
        **dict.fromkeys(("marked_share", "smeared_share", "plate_share", "caption_share", "border_share"), 0),
        harsh_share=0,
    )
    point = np.zeros((65, 65), np.uint8)
    point[31:34, 31:34] = 255
    pair = camera.apply(point, np.random.default_rng(seed))
    streak = np.argwhere(pair.degraded > pair.degraded.max() / 2)[:, ::-1]
    along = streak @ pair.motion / np.hypot(*pair.motion)
    assert np.ptp(along) == pytest.approx(np.hypot(*pair.motion), abs=3)


def test_a_caption_stays_sharp_over_a_moving_scene():
    scene = np.random.default_rng(0).integers(0, 100, (80, 80, 3), np.uint8)
    blurred, sharp = with_caption([cv2.blur(scene, (9, 1)), scene], np.random.default_rng(0))
    ink = sharp > 190
    assert ink.any() and np.abs(blurred[ink] - sharp[ink].astype(int)).mean() < 5


@pytest.mark.parametrize("merges", [False, True])
def test_predicted_frames_keep_their_place_and_colour(merges, photos):
    rng, scene = np.random.default_rng(0), cv2.GaussianBlur(cv2.imread(str(photos / "00.png")), (0, 0), 2)
    for _ in range(5):
        result = predicted(scene / np.float32(255), Camera().sensor(rng, False), merges, rng)
        error = (result - scene.astype(int))[8:-8, 8:-8]
        assert np.abs(error.mean((0, 1))).max() < 1 and error.std() < 5


@pytest.mark.parametrize("number", range(0, typefaces.COUNT, 40))
def test_a_typeface_has_a_distinct_glyph_for_each_character(number):
    glyphs = typefaces.typeface(number)
    alike = set("O0I1")
    inks = [glyphs[character] for character in set(CHARACTERS) - alike]
    assert len({ink.tobytes() for ink in inks}) == 36 - len(alike)
    assert all(cv2.boundingRect(ink)[3] > 0.75 * typefaces.LINE_PX for ink in inks) and not glyphs[" "].any()


def test_a_phase_changes_only_the_settings_that_it_names():
    recipe = read_recipe("deblur", changes=["degradation.noise_levels=9"])
    video, refine = (recipe.degradation_in(recipe.phases[name]) for name in ("video", "refine"))
    assert (video.noise_levels, video.merges, refine.noise_levels, refine.merges) == (9, True, 9, False)
    with pytest.raises(ClearwayError, match="merge"):
        read_recipe("deblur", changes=["phases.video.degradation.merge=true"])


def test_batches_are_fresh_but_repeatable(dataset, tmp_path):
    run = Run.plan("srn-deblur", dataset, str(tmp_path), small=True, changes=["phases.warmup.steps=4"])
    first, second = (Chunks(run.dataset, run.recipe, "warmup", 0, 512)[index]["degraded"] for index in (0, 1))
    assert len({row.tobytes() for row in [*first, *second]}) == 2048
    np.testing.assert_array_equal(
        Chunks(run.dataset, run.recipe, "warmup", 3, 512)[0]["degraded"], second[512:]
    )
