import shutil

import cv2
import numpy as np
import pytest

from clearway import ClearwayError
from clearway.data.crops import Crops, Scene
from clearway.data.degradations import StraightMotion
from clearway.data.prepare import Preparation
from clearway.media.storage import Location
from clearway.media.video import write_clip

RNG = np.random.default_rng(0)


def put(file, size=(40, 48)):
    file.parent.mkdir(parents=True, exist_ok=True)
    image = RNG.integers(0, 256, (*size, 3), np.uint8)
    cv2.imwrite(str(file), image)
    return image[..., ::-1]


def prepare(tmp_path, *roots, **options):
    options = {name: Location.of(tmp_path / value) for name, value in options.items()}
    roots = [Location.of(tmp_path / root) for root in roots]
    dataset = Preparation.plan(roots, Location.of(tmp_path / "out"), **options).write()
    splits = (dataset.manifest.train, dataset.manifest.validation)
    return [[row for shard in split for row in dataset.read(shard)] for split in splits]


def test_gopro_sequences_pair_up_and_stay_on_one_side(tmp_path):
    truth = {
        (sequence, half, frame): put(tmp_path / f"gopro/train/{sequence}/{half}/{frame}.png")
        for sequence in "abc"
        for half in ("blur", "blur_gamma", "sharp")
        for frame in "123"
    }
    train, validation = prepare(tmp_path, "gopro")
    assert (len(train), len(validation)) == (6, 3)
    assert not {row.name.split("/")[1] for row in train} & {row.name.split("/")[1] for row in validation}
    for row in train + validation:
        _, sequence, _, file = row.name.split("/")
        np.testing.assert_array_equal(Scene.of(row).sharp, truth[sequence, "sharp", file[0]])
        np.testing.assert_array_equal(Scene.of(row).degraded, truth[sequence, "blur", file[0]])


def test_pairs_match_by_relative_path_whatever_their_format(tmp_path):
    for name in ("a/1", "b/1"):
        put(tmp_path / f"good/{name}.png", (41, 48))
        put(tmp_path / f"bad/{name}.JPG", (10, 12))
    train, validation = prepare(tmp_path, "good", degraded="bad")
    assert [Scene.of(row).degraded.shape for row in train + validation] == [(10, 12, 3)] * 2


def test_a_video_is_never_on_both_sides(tmp_path):
    for name in "abc":
        frames = RNG.integers(0, 256, (25, 32, 32, 3), np.uint8)
        write_clip(Location.of(tmp_path / f"clips/{name}.mp4"), frames, 25, 20)
    train, validation = prepare(tmp_path, "clips")
    assert (len(train), len(validation)) == (6, 3)
    assert not {row.name for row in train} & {row.name for row in validation}


@pytest.mark.parametrize("roots", ["abc", "a"])
def test_a_folder_of_consecutive_frames_stays_whole(tmp_path, photos, roots):
    for index, root in enumerate(roots):
        (tmp_path / root).mkdir()
        scene = cv2.imread(str(photos / f"0{index}.png"))
        for frame in range(8):
            cv2.imwrite(str(tmp_path / f"{root}/{frame}.png"), scene[:, frame : frame + 160])
    train, validation = prepare(tmp_path, *roots)
    assert (len(train), len(validation)) == ((16, 8) if len(roots) > 1 else (8, 0))
    assert not {row.group for row in train} & {row.group for row in validation}


def test_a_copy_of_a_validation_photo_is_not_trained_on(tmp_path):
    put(tmp_path / "held/x.png"), put(tmp_path / "photos/other.png")
    shutil.copy(tmp_path / "held/x.png", tmp_path / "photos/renamed.png")
    train, validation = prepare(tmp_path, "photos", validation="held")
    assert ([row.name for row in train], [row.name for row in validation]) == (["other.png"], ["x.png"])


def test_boxes_follow_a_large_photo_into_its_pieces_and_draw_crops(tmp_path):
    photo = np.zeros((200, 3000, 3), np.uint8)
    photo[90:110, 2400:2440] = 255
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/wide.png"), photo)
    (tmp_path / "boxes.csv").write_text("file,x,y,w,h\nwide.png,2400,90,40,20\nelsewhere.png,1,1,5,5\n")
    scenes = [Scene.of(row) for row in prepare(tmp_path, "photos", boxes="boxes.csv")[0]]
    assert [scene.boxes for scene in scenes] == [[], [], [[400, 90, 40, 20]]]

    def share_with_plate(box_share):
        crops, blur = Crops(size_px=64, box_share=box_share), StraightMotion(kind="straight-motion")
        return np.mean([crops.draw(scenes, blur, RNG).sharp.any() for _ in range(200)])

    assert share_with_plate(0) < 0.15 and 0.4 < share_with_plate(0.5) < 0.65


def test_preparing_again_replaces_the_dataset(tmp_path):
    put(tmp_path / "first/a.png"), put(tmp_path / "second/b.png")
    prepare(tmp_path, "first")
    assert [row.name for row in prepare(tmp_path, "second")[0]] == ["b.png"]
    assert len(list((tmp_path / "out").rglob("*.parquet"))) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["good/1.png", "good/2.png", "bad/1.png"], r"No degraded image for .*good/2.png"),
        (["good/1.png", "bad/1.png", "bad/2.png"], r"No sharp image for .*bad/2.png"),
        (["good/1.png", "bad/1.png", "bad/1.jpg"], r"bad/1.jpg and .*bad/1.png"),
        (["good/1.png", "bad/1.png", "out/holiday.png"], r"out holds other files"),
        (["good/1.png"], r"bad does not exist"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, files, message):
    for file in files:
        put(tmp_path / file)
    with pytest.raises(ClearwayError, match=message):
        prepare(tmp_path, "good", degraded="bad")


def test_a_pair_of_unlike_shapes_is_named(tmp_path):
    put(tmp_path / "good/1.png"), put(tmp_path / "bad/1.png", (40, 30))
    with pytest.raises(ClearwayError, match=r"bad/1.png is 30×40"):
        prepare(tmp_path, "good", degraded="bad")
