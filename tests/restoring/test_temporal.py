"""A fixed camera: what moves is restored in every frame, and nothing else is touched."""

import cv2
import numpy as np
import pytest

import clearway
from clearway.evaluation.metrics import psnr
from clearway.motion import GAMMA, Blur, arc, path_kernel
from clearway.restoring.boxes import boxes_around
from clearway.restoring.footage import ANCHOR_EVERY
from clearway.restoring.restorer import Restored
from clearway.restoring.temporal import restored_in_sequence
from clearway.restoring.temporal.anchors import Anchor, carried, with_roles
from clearway.restoring.temporal.shots import Shot, windows
from clearway.restoring.temporal.tracking import NEAR, Link

SIZE, SPEED_PX = (512, 224), 20


@pytest.fixture(scope="module")
def pictures(photos):
    return [cv2.imread(str(file)) for file in sorted(photos.iterdir())]


@pytest.fixture(scope="module")
def street(pictures):
    road = np.vstack([np.hstack(pictures[start : start + 3]) for start in (0, 3)])[: SIZE[1], : SIZE[0]]

    def frame(index, blur_px=12, growth=0.0, vehicle=7):
        """The picture, and the middle of the vehicle in it."""
        zoom, x = (1 + growth) ** index, 130 + SPEED_PX * index
        placing = np.array([[zoom, 0, x - 96 * zoom], [0, zoom, 130 - 80 * zoom]], float)
        layer = np.dstack([(pictures[vehicle] / 255) ** GAMMA, np.ones((160, 192))])
        layer = cv2.filter2D(cv2.warpAffine(layer, placing, SIZE), -1, path_kernel(arc(blur_px, 0))).clip(
            0, 1
        )
        light = layer[..., :3] + (1 - layer[..., 3:]) * (road / 255) ** GAMMA
        image = (255 * light ** (1 / GAMMA)).round().astype(np.uint8)
        cv2.putText(
            image, f"12:00:{index // 5:02}", (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2
        )
        return image, np.s_[80:180, x - 60 : x + 60]

    return frame


def restored(frames, wanted=lambda index: True):
    """The wanted frames, and the numbers of those that the model was run on."""
    restorer, asked = clearway.load(), []

    def restore(shot, pixels, movement):
        asked.append(shot.frame)
        return restorer.restore(pixels, movement=movement)

    shots = (
        Shot(index, frame.copy, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), is_wanted=wanted(index))
        for index, frame in enumerate(frames)
    )
    return [result.image for _, _, result in restored_in_sequence(shots, restore, 4)], sorted(asked)


@pytest.mark.parametrize(("growth", "repeats"), [(0, 1), (0.01, 1), (0, 2)])
def test_every_frame_gains_though_few_are_restored(street, growth, repeats):
    places = [index // repeats for index in range(9)]
    frames = [street(place, growth=growth)[0] for place in places]
    results, asked = restored(frames)
    assert set(asked) - {1} == {0, 6}
    for place, frame, result in zip(places, frames, results, strict=True):
        sharp, vehicle = street(place, 0, growth)
        assert psnr(result[vehicle], sharp[vehicle]) > psnr(frame[vehicle], sharp[vehicle]) + 3
        np.testing.assert_array_equal(result[:30], frame[:30])  # the clock
        np.testing.assert_array_equal(result[:, 440:], frame[:, 440:])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_model_is_given_a_vehicle_with_less_noise_than_one_frame_has(street, dtype):
    rng, given, steps = np.random.default_rng(0), {}, np.iinfo(dtype).max // 255
    noisy = [(street(index)[0][..., 1] + rng.normal(0, 3, SIZE[::-1])).clip(0, 255) for index in range(13)]
    frames = [frame.round().astype(np.uint8) for frame in noisy]

    def restore(shot, pixels, movement):
        given[shot.frame] = pixels / steps
        return Restored(pixels, None)

    shots = (Shot(index, (frame.astype(dtype) * steps).copy, frame) for index, frame in enumerate(frames))
    results = [result.image // steps for _, _, result in restored_in_sequence(shots, restore, 4)]
    clean, vehicle = street(6)
    assert (given[6] - clean[..., 1])[vehicle].std() < 2
    np.testing.assert_array_equal(results, frames)  # what the model leaves alone is not merged either


@pytest.mark.parametrize("seed", range(20))
def test_every_frame_is_within_tracking_reach_of_an_anchor(seed):
    rng = np.random.default_rng(seed)
    worths = rng.choice([2.5, 1, 0.4], rng.integers(1, 90), p=rng.dirichlet([0.3, 1, 1]))
    shots = (Shot(None, None, None, worth=worth) for worth in worths)
    anchors = np.flatnonzero([shot.is_anchor for shot in with_roles(shots, ANCHOR_EVERY["fast"])])
    assert np.abs(np.arange(len(worths))[:, None] - anchors).min(1).max() <= NEAR
    assert len(anchors) <= len(worths) / ANCHOR_EVERY["fast"] + 2
    # One anchor does not see all of a vehicle that is coming into view, unless it is very near.
    assert np.diff(anchors).max(initial=0) - NEAR <= 3


def test_what_is_restored_in_its_own_frame_lies_beneath_what_an_anchor_matches():
    grey = np.random.default_rng(0).integers(50, 200, (128, 256), np.uint8)
    other = grey.copy()
    other[:, 64:] = 0
    shot, seen = (
        Shot(None, luma.copy, luma, moving=np.full((64, 128), 255, np.uint8)) for luma in (grey, other)
    )
    link = Link(np.eye(2, 3), np.array([[0.0, 0], [127, 63]]))
    blur = Blur(9, 0, 1, 1)
    anchor = Anchor(seen, {shot: [link]}, Restored(np.full_like(grey, 255), blur), shot.moving)
    image = carried(shot, grey, [anchor], lambda mask: Restored(np.full_like(grey, 100), blur)).image
    assert image[:, :48].min() > 250 and (image[:, 80:] == 100).all()


def test_an_anchor_that_finds_no_blur_passes_on_what_the_others_found(street):
    restorer, frames = clearway.load(), [street(index)[0] for index in range(14)]

    def restore(shot, pixels, movement):
        return restorer.restore(pixels, movement=movement) if shot.frame == 0 else Restored(pixels, None)

    shots = (Shot(index, frame.copy, frame[..., 1].copy()) for index, frame in enumerate(frames))
    *_, (_, before, last) = restored_in_sequence(shots, restore, 10)
    sharp, vehicle = street(13, 0)
    assert last.blur and psnr(last.image[vehicle], sharp[vehicle]) > psnr(before[vehicle], sharp[vehicle]) + 1


def test_a_sharp_vehicle_is_left_alone(street):
    frames = [street(index, blur_px=0)[0] for index in range(6)]
    np.testing.assert_array_equal(restored(frames)[0], frames)


def test_one_vehicle_is_never_painted_over_another(street):
    vehicles = [7, 7, 8, 8, 7, 7]
    results, asked = restored([street(index, vehicle=vehicle)[0] for index, vehicle in enumerate(vehicles)])
    assert {2, 3} <= set(asked)
    for index, vehicle in enumerate(vehicles):
        (sharp, middle), blurred = street(index, 0, vehicle=vehicle), street(index, vehicle=vehicle)[0]
        assert psnr(results[index][middle], sharp[middle]) > psnr(blurred[middle], sharp[middle]) + 2


def test_a_part_of_a_video_has_the_pixels_of_the_whole(street):
    frames = [street(index)[0] for index in range(6)]
    np.testing.assert_array_equal(restored(frames, lambda index: index == 2)[0], restored(frames)[0][2:3])


def test_a_held_picture_is_restored_once(street):
    (frame, vehicle), sharp = street(3), street(3, 0)[0]
    results, asked = restored([frame] * 5)
    assert asked == [0]
    assert psnr(results[4][vehicle], sharp[vehicle]) > psnr(frame[vehicle], sharp[vehicle]) + 3
    np.testing.assert_array_equal(results[0], results[4])


@pytest.mark.parametrize("count", range(6))
def test_each_window_has_its_nearest_first(count):
    expected = [([*range(i)][::-1][:2], i, [*range(i + 1, count)][:2]) for i in range(count)]
    assert list(windows(range(count), 2)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_boxes_cover_each_mark_exactly_once(seed):
    rng = np.random.default_rng(seed)
    marked = (rng.random(rng.integers(1, 150, 2)) < 0.004).astype(np.uint8)
    covered = np.zeros_like(marked)
    for box in boxes_around(marked, 8):
        covered[box] += 1
    assert covered.max() <= 1 and (covered >= marked).all()
