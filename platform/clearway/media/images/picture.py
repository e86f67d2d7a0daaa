"""A decoded image, with everything that its file says beside the pixels."""

import io
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import ExifTags, Image, ImageCms

from clearway.errors import ClearwayError
from clearway.media.orientation import upright

MAX_PIXELS = 500_000_000
Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a phone's 200 megapixels; `check_size` is ours


@dataclass
class Picture:
    pixels: np.ndarray
    """As stored, not turned upright: HW grey, HWC RGB or HWC CMYK, in uint8, uint16 or float32."""
    alpha: np.ndarray | None = None
    premultiplied: bool = False
    icc: bytes | None = None
    exif: bytes | None = None
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    png_chunks: list[tuple[bytes, bytes]] = field(default_factory=list)

    @classmethod
    def of(cls, samples: np.ndarray, colours: int) -> "Picture":
        """From HW or HWC samples, where a channel beyond `colours` is alpha."""
        samples = np.atleast_3d(samples)
        alpha = samples[..., colours] if samples.shape[2] > colours else None
        return cls(samples[..., 0] if colours == 1 else samples[..., :colours], alpha)

    @property
    def samples(self) -> np.ndarray:
        return np.ascontiguousarray(
            self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha])
        )

    @property
    def is_cmyk(self) -> bool:
        return self.pixels.shape[2:] == (4,)

    @property
    def tags(self) -> Image.Exif:
        """Damaged EXIF is no reason to give up the pixels."""
        tags = Image.Exif()
        try:
            tags.load(self.exif or b"")
        except (SyntaxError, ValueError, OSError):
            return Image.Exif()
        return tags

    @property
    def orientation(self) -> int:
        value = self.tags.get(ExifTags.Base.Orientation)
        return int(value) if value is not None and value in range(1, 9) else 1

    def rgb(self, orientation: int) -> np.ndarray:
        """Upright HWC uint8 RGB."""
        plain = self.with_straight_alpha().without_inks().at_depth(np.uint8)
        pixels = np.atleast_3d(upright(plain.pixels, orientation))
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy()

    def at_depth(self, dtype: type[np.unsignedinteger]) -> "Picture":
        if self.pixels.dtype == dtype:
            return self
        scale = np.float32(white(np.dtype(dtype)) / white(self.pixels.dtype))

        def convert(plane: np.ndarray) -> np.ndarray:
            return (plane * scale).round().clip(0, white(np.dtype(dtype))).astype(dtype)

        return replace(
            self, pixels=convert(self.pixels), alpha=None if self.alpha is None else convert(self.alpha)
        )

    def with_straight_alpha(self) -> "Picture":
        if not self.premultiplied or self.alpha is None:
            return self
        full = white(self.pixels.dtype)
        cover = np.atleast_3d(self.alpha) / np.float32(full)
        straight = (np.atleast_3d(self.pixels) / cover.clip(1e-6)).clip(0, full).astype(self.pixels.dtype)
        return replace(self, pixels=straight.reshape(self.pixels.shape), premultiplied=False)

    def without_inks(self) -> "Picture":
        """CMYK becomes sRGB, for the formats that have no CMYK."""
        if not self.is_cmyk:
            return self
        narrow = self.at_depth(np.uint8)
        image = Image.fromarray(narrow.pixels, "CMYK")
        if self.icc:
            screen = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(self.icc), screen, outputMode="RGB") or image
        return replace(narrow, pixels=np.asarray(image.convert("RGB")), icc=None)


def white(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ClearwayError(f"{pixels / 1e6:,.0f} megapixels is over the limit of {MAX_PIXELS // 10**6}")
