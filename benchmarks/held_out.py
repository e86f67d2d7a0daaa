"""Clips on which to choose the settings of video, so that `bench/clip` is never tuned to.

    python benchmarks/held_out.py make runs/held-out
    python benchmarks/held_out.py score runs/held-out [MODEL]

Training photographs whose plates a recogniser reads surely cross a still scene, with the shutter open for
half of each frame. Their texts are model-labelled. `make` also copies the others to `rest`, to train on.
"""

import csv
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from harness import command, data

from clearway.evaluation.plates import marks
from clearway.evaluation.reader import PlateReader
from clearway.media.images import decode_rgb, encode_png
from clearway.motion import GAMMA, arc, path_kernel

WIDTH, HEIGHT = 1280, 720
SPRITE_PX, PLATE_PX, NARROWEST_PX = 320, 110, 100
BESIDE_PX = (SPRITE_PX - PLATE_PX) // 2
PER_CLIP, FRAMES_APART, SCORED_EVERY = 14, 22, 5
NOISE_LEVELS = 1.5


@dataclass
class Vehicle:
    file: str
    sprite: np.ndarray
    plate: tuple[slice, slice]
    text: str


def photo(file: Path) -> np.ndarray:
    return decode_rgb(file.read_bytes(), file.name)


def vehicles(boxes: list[dict[str, str]]) -> Iterator[Vehicle]:
    """Each with its plate in the middle."""
    reader = PlateReader()
    for row in {row["file"]: row for row in boxes}.values():
        x, y, w, h = (int(row[key]) for key in "xywh")
        if w < max(NARROWEST_PX, 2.2 * h):
            continue
        zoom, whole = PLATE_PX / w, photo(data("train/vehicles") / row["file"])
        above_px = (SPRITE_PX - round(h * zoom)) // 2
        whole = cv2.resize(whole, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        placing = np.column_stack([np.eye(2), (BESIDE_PX - round(x * zoom), above_px - round(y * zoom))])
        sprite = cv2.warpAffine(whole, placing, (SPRITE_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
        plate = np.s_[above_px : SPRITE_PX - above_px, BESIDE_PX : BESIDE_PX + PLATE_PX]
        text, confidence = reader(sprite[plate])
        if confidence > 0.9 and len(text) >= 5:
            yield Vehicle(row["file"], sprite, plate, text)


def exposed(vehicle: Vehicle, velocity: np.ndarray) -> np.ndarray:
    """Premultiplied RGBA, in light."""
    outline = np.zeros((SPRITE_PX, SPRITE_PX, 1), np.float32)
    cv2.ellipse(outline, (SPRITE_PX // 2,) * 2, (138, 112), 0, 0, 360, (1,), -1)
    light = np.dstack([outline * (vehicle.sprite / np.float32(255)) ** GAMMA, outline])
    return cv2.filter2D(light, -1, path_kernel(arc(*velocity / 2)))


def frames(passing: list[Vehicle], rng: np.random.Generator) -> Iterator[tuple[np.ndarray, list[dict]]]:
    """Each frame, and the plates that are wholly in it. There are two lanes, one each way."""
    scenes = rng.choice(np.sort(np.array([*data("train/general").iterdir()])), (2, 3), replace=False)
    road = np.vstack([np.hstack([photo(file) for file in row]) for row in scenes])[:HEIGHT, :WIDTH]
    speeds, journeys = (-rng.uniform(28, 35), rng.uniform(22, 29)), []
    for number, vehicle in enumerate(passing):
        place, lane = divmod(number, 2)
        velocity = np.array([speeds[lane] + rng.uniform(-1, 1), rng.uniform(-0.8, 0.8)])
        entry = np.array([(WIDTH, 48), (-SPRITE_PX, 352)][lane])
        start = entry - velocity * (place * FRAMES_APART - 12)
        journeys.append((vehicle, exposed(vehicle, velocity), start, velocity))
    noise = np.empty(road.shape, np.float32)
    for index in range((len(passing) // 2 + 1) * FRAMES_APART):
        stored, plates = road.astype(np.float32), []
        for vehicle, light, start, velocity in journeys:
            left, top = (start + index * velocity).round().astype(int).tolist()
            if not -SPRITE_PX < left < WIDTH:
                continue
            under = stored[top : top + SPRITE_PX, max(left, 0) : left + SPRITE_PX]
            seen = light[: len(under), max(-left, 0) :][:, : under.shape[1]]
            both = seen[..., :3] + (1 - seen[..., 3:]) * cv2.pow(under / 255, GAMMA)
            under[:] = 255 * cv2.pow(both.clip(1e-8), 1 / GAMMA)
            x, y = left + BESIDE_PX, top + vehicle.plate[0].start
            if 0 <= x <= WIDTH - PLATE_PX:
                plates.append({"frame": index, "x": x, "y": y, "file": vehicle.file, "text": vehicle.text})
        cv2.randn(noise, np.zeros(3), np.full(3, NOISE_LEVELS))
        yield cv2.add(stored, noise, dtype=cv2.CV_8U), plates


def listing(clip: Path) -> Path:
    """Of its plates."""
    return clip.parents[1] / "plates" / f"{clip.stem}.json"


def film(file: Path, passing: list[Vehicle], rng: np.random.Generator) -> None:
    listed = []
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast", "crf": "21", "g": "50"})
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for pixels, plates in frames(passing, rng):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            listed += [plate for plate in plates if plate["frame"] % SCORED_EVERY == 0]
        container.mux(stream.encode())
    listing(file).write_text(json.dumps(listed))


def make(folder: Path) -> None:
    with data("train/vehicles-plate-boxes.csv").open() as table:
        boxes = list(csv.DictReader(table))
    chosen, rng = list(vehicles(boxes)), np.random.default_rng(0)
    files = {vehicle.file for vehicle in chosen}
    shutil.copytree(
        data("train/vehicles"), folder / "rest", ignore=lambda *_: files, copy_function=shutil.copyfile
    )
    with (folder / "rest.csv").open("w", newline="") as table:
        writer = csv.DictWriter(table, list(boxes[0]))
        writer.writeheader()
        writer.writerows(row for row in boxes if row["file"] not in files)
    for name in ("clips", "plates"):
        (folder / name).mkdir()
    for vehicle in chosen:
        (folder / "plates" / f"{vehicle.file}.png").write_bytes(encode_png(vehicle.sprite[vehicle.plate]))
    for start in range(0, len(chosen), PER_CLIP):
        film(folder / "clips" / f"{start // PER_CLIP}.mp4", chosen[start : start + PER_CLIP], rng)


def verdicts(folder: Path, clip: Path, restored: Path, reader: PlateReader) -> Iterator[dict[str, float]]:
    plates = json.loads(listing(clip).read_text())
    with av.open(restored) as container:
        for index, frame in enumerate(container.decode(video=0)):
            for plate in (plate for plate in plates if plate["frame"] == index):
                sharp = photo(folder / "plates" / f"{plate['file']}.png")
                crop = frame.to_ndarray(format="rgb24")[plate["y"] :, plate["x"] :][: len(sharp), :PLATE_PX]
                yield {"psnr": cv2.PSNR(crop, sharp), **marks(plate["text"], *reader(crop))}


def score(folder: Path, model: str = "deblur") -> None:
    reader, clips = PlateReader(), sorted(folder.glob("clips/*.mp4"))
    with tempfile.TemporaryDirectory() as restored:
        command("restore", folder / "clips", restored, "--model", model)
        rows = [row for clip in clips for row in verdicts(folder, clip, Path(restored, clip.name), reader)]
    means = {key: round(float(np.mean([row[key] for row in rows])), 4) for key in rows[0]}
    print(json.dumps({"plates": len(rows)} | means))


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in {"make", "score"}:
        sys.exit(__doc__)
    {"make": make, "score": score}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
