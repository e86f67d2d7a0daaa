"""Keeps an encoder from making still parts flicker, as it does by touching up its own errors."""

from typing import cast

import av
import cv2
import numpy as np

from clearway.media.video.colour import bits_of, planes

MOST_ERROR_LEVELS = 3
"""Of 255. A sample that is further out is left to be corrected."""


class Steadier:
    """Where a sample is as it was in the last picture, asks the encoder for what a player showed there."""

    def __init__(self, codec: str) -> None:
        self.player = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self.player.thread_count = 1  # more would each hold a picture back
        self.last: list[np.ndarray] = []
        self.shown: list[np.ndarray] = []

    def steady(self, picture: av.VideoFrame) -> None:
        picture.make_writable()
        most = MOST_ERROR_LEVELS << (bits_of(picture) - 8)
        wanted = [plane.copy() for plane in planes(picture)]
        for plane, last, shown in zip(planes(picture), self.last, self.shown, strict=False):
            is_held = (plane == last) & (cv2.absdiff(plane, shown) <= most)
            cv2.copyTo(shown, is_held.view(np.uint8), plane)
        self.last = wanted

    def watch(self, packet: av.Packet) -> None:
        self.shown = [plane for picture in self.player.decode(packet) for plane in planes(picture)]
