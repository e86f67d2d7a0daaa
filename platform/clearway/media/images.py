"""Image files to pixels, and back."""

import io

import numpy as np
from PIL import Image, ImageOps

from clearway.errors import ClearwayError
from clearway.media.kinds import IMAGE_SUFFIXES

__all__ = ["IMAGE_SUFFIXES", "decode_rgb", "encode_png"]


def decode_rgb(data: bytes, name: str) -> np.ndarray:
    """Any ordinary image as upright HWC uint8 RGB."""
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.array(image.convert("RGB"))
    except Exception as error:
        raise ClearwayError(f"{name} is not a readable image") from error


def encode_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()
