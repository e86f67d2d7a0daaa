"""`prepare`, `evaluate` and `verify` beside reading and decoding their input.

    CLEARWAY_DATA=... python benchmarks/tools.py [SECTION]...

Both sides are whole processes, start-up included. The target is twice the baseline's time.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
from harness import Cost, command, data, process, run_sections

DECODE = """
import pathlib, sys, cv2
for root in map(pathlib.Path, sys.argv[1:]):
    for file in root.rglob("*") if root.is_dir() else [root]:
        if file.suffix == ".mp4":
            video = cv2.VideoCapture(str(file))
            while video.read()[0]:
                pass
        elif file.suffix in (".jpg", ".png"):
            assert cv2.imread(str(file)) is not None
"""


def beside_decoding(title: str, cost: Cost, *inputs: Path) -> str:
    bare = process(sys.executable, "-c", DECODE, *inputs)
    ratios = f"{cost.wall_s / bare.wall_s:.1f} times the time, {cost.cpu_s / bare.cpu_s:.1f} times the CPU"
    return f"{title}: {cost}; decoding, {bare}: {ratios}"


def copies(source: Path, folder: Path, count: int) -> Path:
    """The first `count` files, going round again if there are too few."""
    folder.mkdir(parents=True)
    files = sorted(source.iterdir())
    for index in range(count):
        file = files[index % len(files)]
        shutil.copyfile(file, folder / f"{index}{file.suffix}")
    return folder


def prepare(scratch: Path) -> Iterator[str]:
    inputs = {f"{n:,} photos": copies(data("train/vehicles"), scratch / str(n), n) for n in (100, 1000)}
    inputs["12 photos of 12 megapixels"] = large = scratch / "large"
    large.mkdir()
    photos = [cv2.imread(str(file)) for file in sorted(data("train/general").iterdir())]
    for index in range(12):
        rows = [cv2.hconcat(photos[13 * index + 8 * row :][:8]) for row in range(6)]  # type: ignore[arg-type]
        cv2.imwrite(str(large / f"{index}.jpg"), cv2.vconcat(rows))
    inputs |= {name: data(f"footage/{name}") for name in ("jamcam-2.mp4", "overhead.mp4")}
    for index, (title, source) in enumerate(inputs.items()):
        yield beside_decoding(title, command("prepare", source, scratch / f"data-{index}"), source)


def evaluate(scratch: Path) -> Iterator[str]:
    """Of finished outputs, so that no model's time is counted."""
    for count in (60, 600):
        inputs, targets, outputs = (
            copies(data(f"bench/vehicles/{track}"), scratch / f"{count}/{track}", count)
            for track in ("mixed", "sharp", "moving")
        )
        cost = command("evaluate", inputs, targets, "--model", outputs)
        yield beside_decoding(f"{count} small images", cost, inputs, targets, outputs)
    for title, name in (("four 720p images", "gopro/{}"), ("a 720p clip", "clip/{}.mp4")):
        inputs, targets = (data("bench/" + name.format(half)) for half in ("blurred", "sharp"))
        outputs = scratch / inputs.name
        (shutil.copytree if inputs.is_dir() else shutil.copyfile)(inputs, outputs)
        cost = command("evaluate", inputs, targets, "--model", outputs)
        yield beside_decoding(title, cost, inputs, targets, outputs)


def verify(scratch: Path) -> Iterator[str]:
    """A few photos are restored, and then copied with their records. Their sources are checked too."""
    photos, restored = copies(data("train/vehicles"), scratch / "photos", 20), scratch / "restored"
    command("restore", photos, restored, "--quality", "fast")
    for count in (5, 50):
        archive = scratch / str(count)
        for index in range(count):
            shutil.copytree(restored, archive / str(index))
        yield beside_decoding(
            f"{20 * count:,} photos", command("verify", archive), archive, *[photos] * count
        )
    source, clip = data("footage/jamcam-2.mp4"), scratch / "clip.mp4"
    command("restore", source, clip)
    yield beside_decoding(source.name, command("verify", clip), clip, source)


if __name__ == "__main__":
    run_sections(__doc__, prepare, evaluate, verify)
