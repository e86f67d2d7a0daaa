"""What H.264 does to a moving vehicle, which it codes once and then only moves along and touches up."""

from collections.abc import Callable
from fractions import Fraction

import cv2
import numpy as np

QUANTISERS = (20, 31)
FRAMES = (1, 3, 4, 5)
ACCURATE = 0x42002
"""FFmpeg's flags for an unbiased conversion: bilinear, with full chroma and exact rounding."""


def predicted(
    scene: np.ndarray, record: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """The last of a few frames in which the scene drifts into place. `record` makes each noisy uint8."""
    import av  # only here, so that training without such crops needs no PyAV

    (height, width), layout = scene.shape[:2], "rgb24" if scene.ndim == 3 else "gray"
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base, encoder.max_b_frames = Fraction(1, 25), 0
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"preset": "veryfast", "qp": str(rng.integers(*QUANTISERS))}
    drift, packets = rng.uniform(-3, 3, 2), []
    for frames_left in reversed(range(rng.choice(FRAMES))):
        shift = np.column_stack([np.eye(2), frames_left * drift])
        moved = cv2.warpAffine(scene, shift, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        frame = av.VideoFrame.from_ndarray(record(moved), layout)
        packets += encoder.encode(frame.reformat(format="yuv420p", interpolation=ACCURATE, threads=1))
    frames = [frame for packet in [*packets, *encoder.encode(None), None] for frame in decoder.decode(packet)]
    return frames[-1].reformat(format=layout, interpolation=ACCURATE, threads=1).to_ndarray()
