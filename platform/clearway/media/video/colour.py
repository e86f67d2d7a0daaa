"""Between a decoded picture and the RGB that a model sees, with no shift in colour."""

import threading

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

# FFmpeg's default conversion is more than one level too dark.
ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
CONVERTIBLE_MATRICES = {1, 4, 5, 6, 7, 9}
BT601 = 6


def bits_of(picture: av.VideoFrame) -> int:
    return max(component.bits for component in picture.format.components)


def is_rgb(picture: av.VideoFrame) -> bool:
    return picture.format.is_rgb or picture.format.has_palette


def is_grey(picture: av.VideoFrame) -> bool:
    return len(picture.format.components) < 3 and not is_rgb(picture)


def coded_format(picture: av.VideoFrame, width: int, height: int) -> str:
    """The nearest layout that H.264 has. Halved chroma needs even sides, so odd ones get full chroma."""
    deep = "10le" if bits_of(picture) > 8 else ""
    if is_grey(picture):
        return f"gray{deep}"
    if is_rgb(picture):
        return "yuv444p10le" if deep else "rgb24"
    if picture.format.chroma_width(16) == 16 or width % 2:
        return f"yuv444p{deep}"
    if picture.format.chroma_height(16) == 16 or height % (4 if picture.interlaced_frame else 2):
        return f"yuv422p{deep}"
    return f"yuv420p{deep}"


class Converter(threading.local):
    """Keeps FFmpeg's conversion tables from one frame to the next, for each thread."""

    def __init__(self) -> None:
        self.to_rgb, self.to_coded, self.from_rgb, self.to_grey = (VideoReformatter() for _ in range(4))

    def grey(self, picture: av.VideoFrame) -> np.ndarray:
        """HW uint8."""
        return self.convert(self.to_grey, picture, picture, "gray").to_ndarray()

    def pixels(self, picture: av.VideoFrame) -> np.ndarray:
        """HWC RGB or HW grey; uint8, or uint16 for deeper video."""
        layouts = ("gray", "gray16le") if is_grey(picture) else ("rgb24", "rgb48le")
        return self.convert(self.to_rgb, picture, picture, layouts[bits_of(picture) > 8]).to_ndarray()

    def repainted(self, picture: av.VideoFrame, before: np.ndarray, after: np.ndarray) -> av.VideoFrame:
        """A picture with this one's tags that shows `after`, where this one shows `before`.

        Only the difference passes through RGB, so what the model left alone keeps its exact samples.
        """
        height, width = after.shape[:2]
        layout = coded_format(picture, width, height)
        result = self.convert(self.to_coded, picture, picture, layout, width, height)
        if np.array_equal(before, after):
            return result
        result.make_writable()  # the decoder still predicts from the original
        new = self.planes_like(result, after)
        if before.shape == after.shape:
            for plane, old, changed in zip(
                planes(result), self.planes_like(result, before), new, strict=True
            ):
                total = cv2.add(plane, cv2.subtract(changed, old, dtype=cv2.CV_16S), dtype=cv2.CV_16S)
                plane[:] = total.clip(0, 2 ** bits_of(result) - 1)
        else:
            for plane, changed in zip(planes(result), new, strict=True):
                plane[:] = changed
        return result

    def planes_like(self, model: av.VideoFrame, pixels: np.ndarray) -> list[np.ndarray]:
        layouts = ("gray", "gray16le") if pixels.ndim == 2 else ("rgb24", "rgb48le")
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layouts[pixels.itemsize > 1])
        return planes(self.convert(self.from_rgb, picture, model, model.format.name))

    @staticmethod
    def convert(
        tables: VideoReformatter, picture: av.VideoFrame, tagged: av.VideoFrame, layout: str, *size: int
    ) -> av.VideoFrame:
        """The YUV side, whichever it is, has the matrix and the range of `tagged`."""
        matrix = tagged.colorspace if tagged.colorspace in CONVERTIBLE_MATRICES else BT601
        is_full = tagged.color_range == ColorRange.JPEG or "yuvj" in tagged.format.name
        levels = ColorRange.JPEG if is_full or is_grey(tagged) or is_rgb(tagged) else ColorRange.MPEG
        return tables.reformat(
            picture,
            width=size[0] if size else None,
            height=size[1] if size else None,
            format=layout,
            src_colorspace=matrix,
            dst_colorspace=matrix,
            src_color_range=levels,
            dst_color_range=levels,
            interpolation=ACCURATE,
            threads=1,
        )


def planes(picture: av.VideoFrame) -> list[np.ndarray]:
    """Views of the samples, without the padding at the end of each row."""
    dtype = np.dtype(np.uint16 if bits_of(picture) > 8 else np.uint8)
    channels = 3 if is_rgb(picture) else 1
    return [
        np.ndarray((p.height, p.width * channels), dtype, p, strides=(p.line_size, dtype.itemsize))  # type: ignore[arg-type]
        for p in picture.planes
    ]
