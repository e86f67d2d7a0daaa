"""What H.264 does to a moving vehicle, which it codes once and then only moves along and touches up."""

from collections.abc import Callable, Iterable
from fractions import Fraction

import cv2
import numpy as np

QUANTISERS = (19, 31)
MOST_FRAMES = 8
TRACKING_ERROR_PX = 0.12
BLACK, STEPS = 16, 219
"""Of video's luma."""


def predicted(
    scene: np.ndarray, record: Callable[[np.ndarray], np.ndarray], merges: bool, rng: np.random.Generator
) -> np.ndarray:
    """The last of a few frames in which the scene drifts into place, or the mean of them, aligned.

    `record` makes a plane in 0..1 noisy uint8.
    """
    count = rng.integers(1, MOST_FRAMES + 1) if merges else rng.choice((1, 3, 4, 5))
    shifts = (rng.uniform(-3, 3, 2) * np.arange(count)[::-1, None] + 4) % 8 - 4
    planes = planes_of(scene if scene.ndim == 3 else cv2.cvtColor(scene, cv2.COLOR_GRAY2RGB))
    frames = coded(
        ([record(plane) for plane in moved(planes, shift)] for shift in shifts),
        int(rng.integers(*QUANTISERS)),
    )
    first = rng.integers(min(count, 2)) if merges else count - 1  # a keyframe is not always in reach
    errors = rng.normal(0, TRACKING_ERROR_PX * merges, shifts.shape)
    aligned = [moved(frames[at], errors[at] - shifts[at]) for at in range(first, count)]
    result = pixels_of([np.mean(same, 0) / 255 for same in zip(*aligned, strict=True)])
    return result if scene.ndim == 3 else cv2.cvtColor(result, cv2.COLOR_RGB2GRAY)


def coded(frames: Iterable[list[np.ndarray]], quantiser: int) -> list[list[np.ndarray]]:
    """Each frame's planes after x264, as floats."""
    import av  # only here, so that training without such crops needs no PyAV

    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.time_base, encoder.max_b_frames, encoder.pix_fmt = Fraction(1, 25), 0, "yuv420p"
    encoder.thread_count = decoder.thread_count = 1
    encoder.options, packets = {"preset": "veryfast", "qp": str(quantiser)}, []
    for planes in frames:
        height, width = planes[0].shape
        if not encoder.is_open:
            encoder.width, encoder.height = width, height
        packed = np.concatenate(planes, None).reshape(-1, width)
        packets += encoder.encode(av.VideoFrame.from_ndarray(packed, "yuv420p"))
    pictures = (
        frame for packet in [*packets, *encoder.encode(None), None] for frame in decoder.decode(packet)
    )
    samples = (picture.to_ndarray().astype(np.float32) for picture in pictures)
    return [[each[:height], *each[height:].reshape(2, height // 2, -1)] for each in samples]


def planes_of(scene: np.ndarray) -> list[np.ndarray]:
    """Luma and half-size chroma, in video's range."""
    y, *chroma = cv2.split((cv2.cvtColor(scene, cv2.COLOR_RGB2YCrCb) * STEPS + BLACK) / np.float32(255))
    return [y, *(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in chroma)]


def pixels_of(planes: list[np.ndarray]) -> np.ndarray:
    whole = cv2.merge([cv2.resize(plane, planes[0].shape[::-1]) for plane in planes])
    rgb = cv2.cvtColor((255 * whole - BLACK) / np.float32(STEPS), cv2.COLOR_YCrCb2RGB)
    return cv2.convertScaleAbs(rgb.clip(0), alpha=255)


def moved(planes: list[np.ndarray], shift_px: np.ndarray) -> list[np.ndarray]:
    return [
        cv2.warpAffine(
            plane,
            np.column_stack([np.eye(2), shift_px * len(plane) / len(planes[0])]),
            plane.shape[::-1],
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        for plane in planes
    ]
