"""`make demo`: renders a blurred clip, restores it, and pictures the difference."""

import itertools
import subprocess
import sys

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from clearway.media.images import encode_png
from clearway.media.storage import Location
from clearway.media.video import rgb_frames, write_clip
from clearway.samples.traffic import Traffic

FRAMES, PICTURED, ZOOM = 30, 9, 3


def panel(clip: Location, title: str, traffic: Traffic) -> np.ndarray:
    """One frame, with its plates enlarged below it."""
    frame = next(itertools.islice(rgb_frames(clip), PICTURED, None))
    each = frame.shape[1] // len(traffic.journeys) // ZOOM
    plates = (journey.plate(PICTURED) for journey in traffic.journeys)
    strip = np.hstack([frame[y - 8 : y + h + 8, x + (w - each) // 2 :][:, :each] for x, y, w, h in plates])
    image = Image.fromarray(
        np.vstack([frame, cv2.resize(strip, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)])
    )
    ImageDraw.Draw(image).text(
        (20, 14), title, "white", ImageFont.load_default(40), stroke_width=3, stroke_fill="black"
    )
    return np.asarray(image)


def demo(folder: Location) -> None:
    traffic = Traffic(seed=0)
    blurred, restored, picture = (
        folder / name for name in ("blurred.mp4", "restored.mp4", "before-after.png")
    )
    write_clip(blurred, map(traffic.frame, range(FRAMES)), fps=25, crf=16)
    subprocess.run([sys.executable, "-m", "clearway", "restore", blurred.uri, restored.uri], check=True)
    before, after = panel(blurred, "Before", traffic), panel(restored, "After", traffic)
    picture.write_bytes(encode_png(np.hstack([before, np.full_like(before[:, :8], 255), after])))
    print(f"Before and after: {picture}")
    print("To restore your own video, image or folder:")
    print(f"  {Location.of(sys.executable).parent / 'clearway'} restore SOURCE DESTINATION")


if __name__ == "__main__":
    demo(Location.of(sys.argv[1]))
