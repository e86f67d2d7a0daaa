import math
import shutil
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from clearway.media.storage import Location
from clearway.media.video import write_clip
from clearway.weights import RUN_MODEL, SHIPPED


def texture(seed, height=32, width=40):
    return np.random.default_rng(seed).integers(50, 200, (height, width, 3), dtype=np.uint8)


def off_by(levels):
    return pytest.approx(20 * math.log10(255 / levels))


@pytest.fixture
def folders(save):
    for seed, name in enumerate(["a", "day 2/a", "été.1"]):
        save(f"in/{name}.bmp", texture(seed) + 10)
        save(f"sharp/{name}.png", texture(seed))
        save(f"tool/{name}.TIF", texture(seed) + 1)
    Path("in/notes.txt").write_text("not an image")


def test_another_tool_stands_beside_the_input(folders, evaluate):
    rows = evaluate("in", "sharp", "--model", "tool", "--model", "sharp")
    scores = {name: row["psnr"] for name, row in rows.items()}
    assert scores == {"input": off_by(10), "tool": off_by(1), "sharp": 60}
    assert rows["tool"]["gain"]["psnr"] == pytest.approx({"mean": 20, "low": 20, "high": 20})
    assert (rows["tool"]["n"], rows["tool"]["seconds"]) == (3, None)


def test_a_run_folder_is_a_model_even_with_images_in_it(folders, evaluate):
    shutil.copy(SHIPPED["deblur"], f"tool/{RUN_MODEL}")
    run, shipped = evaluate("in", "sharp", "--model", "tool")["tool"], evaluate("in", "sharp")["deblur"]
    assert run["psnr"] == shipped["psnr"]
    assert run["seconds"] > 0


def test_the_table_prints_names_as_they_are(folders, cli):
    name = Path("tool").rename("[bold]:car:" + "x" * 90)
    outcome = cli("evaluate", "in", "sharp", "--model", name)
    assert [str(name), "48.13"] in [line.split()[:2] for line in outcome.out.splitlines()]


def test_single_files_pair_with_files_or_folders(folders, evaluate):
    for targets in ("sharp/a.png", "sharp"):
        row = evaluate("in/a.bmp", targets, "--model", "tool/a.TIF")["tool/a.TIF"]
        assert (row["n"], row["psnr"], row["gain"]["psnr"]["low"]) == (1, off_by(1), None)


def test_a_reduced_input_is_scored_with_its_pixels_repeated(save, evaluate, cli):
    enlarged = texture(0).repeat(4, 0).repeat(4, 1)
    save("small.png", texture(0) + 5)
    save("large.png", np.pad(enlarged, [(0, 3), (0, 1), (0, 0)]))
    assert evaluate("small.png", "large.png", "--model", "bicubic")["input"]["psnr"] == off_by(5)
    assert (
        "Model l0 is ×1, but small.png needs ×4"
        in cli("evaluate", "small.png", "large.png", "--model", "l0").err
    )


@pytest.mark.parametrize(
    ("file", "pixels", "cause"),
    [
        ("tool/a.TIF", texture(0, 32, 41), "tool/a.TIF is 41×32, but its target is 40×32"),
        ("sharp/a.png", texture(0, 40, 32), "sharp/a.png is 32×40, not a multiple"),
        ("in/a.bmp", None, "in/a.bmp"),
    ],
)
def test_a_bad_file_is_named_and_left_out_of_every_row(folders, save, cli, evaluate, file, pixels, cause):
    if pixels is None:
        Path(file).write_bytes(b"damaged")
    else:
        save(file, pixels)
    assert cause in cli("evaluate", "in", "sharp", "--model", "tool").err
    assert [row["n"] for row in evaluate("in", "sharp", "--model", "tool", status=1).values()] == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in tool/day --model tool", "does not exist"),
        ("in sharp --model twice", "may pair with"),
        ("in sharp --model empty", "no images in"),
        ("in few --model tool", "few has no image for day 2/a.bmp, été.1.bmp"),
        ("in sharp --model few", "few has no image for"),
        ("in sharp --model lo", "bicubic, l0"),
        ("in sharp --model wiener", "--motion LENGTH,ANGLE"),
        ("in sharp --model wiener --motion 9,nan", "LENGTH,ANGLE"),
        ("in sharp --model l0 --motion 9,0", "no use without"),
        ("in sharp --boxes b.csv", "--train-images"),
        ("in sharp --report sharp/a.png", ".html"),
        ("few few --model few", "SSIM needs 11 px"),
    ],
)
def test_a_wrong_call_names_its_cause(folders, save, cli, arguments, cause):
    save("few/a.png", texture(0, 8, 8))
    save(f"{shutil.copytree('sharp', 'twice')}/a.jpg", texture(0))
    Path("empty").mkdir()
    outcome = cli("evaluate", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_videos_pair_by_frame(save, plate, evaluate, cli):
    frames = [plate(f"AB{number}57") for number in range(7)]
    for name, count in {"in.mp4": 7, "sharp.mp4": 7, "short.mp4": 6}.items():
        write_clip(Location.of(name), frames[:count], fps=10, crf=30 if name == "in.mp4" else 10)
    Path("plates.csv").write_text("id,x,y,w,h,text\n3,0,0,192,48,AB357\n")
    rows = evaluate("in.mp4", "sharp.mp4", "--model", "sharp.mp4", "--plates", "plates.csv")
    assert (rows["input"]["n"], rows["sharp.mp4"]["psnr"], rows["sharp.mp4"]["read"]) == (3, 60, 1)
    assert evaluate("in.mp4", "sharp.mp4", "--model", "bicubic", "--every", 1)["bicubic"]["n"] == 7

    Path("plates.csv").write_text("id,x,y,w,h,text\n30,0,0,192,48,AB357\n")
    outcome = cli("evaluate", "in.mp4", "sharp.mp4", "--model", "short.mp4", "--plates", "plates.csv")
    assert outcome.status == 1
    assert "short.mp4 ends after 6 frames" in outcome.err
    assert "line 2: the video has no frame 30" in outcome.err


def test_video_scores_are_those_of_frames_read_with_opencv(save, evaluate, cli):
    for name, crf in {"in": 35, "sharp": 5}.items():
        write_clip(Location.of(f"{name}.mp4"), [texture(0, 64, 64)], fps=10, crf=crf)
    expected = cv2.PSNR(*(cv2.VideoCapture(name).read()[1] for name in ("in.mp4", "sharp.mp4")))
    found = evaluate("in.mp4", "sharp.mp4", "--model", "bicubic")["input"]["psnr"]
    assert found == pytest.approx(expected, abs=0.02)
    Path("in.mp4").write_bytes(b"damaged")
    assert "in.mp4: not a readable video" in cli("evaluate", "in.mp4", "sharp.mp4", "--model", "l0").err


def test_everything_may_be_in_a_bucket(folders, bucket, evaluate):
    here, there = Location.of("."), Location.of(bucket)
    for file in here.files():
        (there / file.relative_to(here)).write_bytes(file.read_bytes())
    rows = evaluate(there / "in", there / "sharp", "--model", there / "tool", "--report", there / "page.html")
    assert rows[f"{bucket}/tool"]["psnr"] == off_by(1)
    assert "été.1.bmp" in (there / "page.html").read_bytes().decode()


def test_memory_does_not_follow_the_number_of_images(save, evaluate):
    def peak(count):
        for index in range(count):
            save(f"in/{index}.bmp", texture(index, 160, 160))
        tracemalloc.start()
        evaluate("in", "in", "--model", "bicubic", "--report", "page.html", "--cases", 2)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    few = min(peak(4), peak(4))  # the first run pays for imports
    assert peak(40) - few < 10 * 160 * 160 * 3
