"""Image files to pixels, and back. A file's format is told by its content, never by its name."""

import re
import warnings

import numpy as np

from clearway.errors import ClearwayError
from clearway.media.images import common, png
from clearway.media.images.picture import Picture
from clearway.media.kinds import IMAGE_SUFFIXES
from clearway.media.storage import Location

__all__ = [
    "Picture",
    "decode",
    "decode_rgb",
    "encode",
    "encode_png",
    "format_of",
    "is_still",
    "read_rgb",
]

MAX_BYTES = 2 << 30
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM............[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftypavif",
    "JPEG2000": rb"\0\0\0\x0cjP  ",
    "PPM": rb"P[1-6]\s++(#[^\r\n]*+\s++)*+\d++\s++\d++\s",
    "HEIF": rb"....ftyp(heic|heix|mif1)",
}

warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # about odd EXIF, and naming no file


def format_of(data: bytes) -> str | None:
    return next((name for name, start in SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def is_still(head: bytes, suffix: str) -> bool:
    """From a file's first bytes. Animations are video, and so are JPEGs that follow one another."""
    match format_of(head):
        case "JPEG":
            return (
                suffix in IMAGE_SUFFIXES or not re.search(rb"\xff\xd9\0*\xff\xd8", head) or b"MPF\0" in head
            )
        case "PNG":
            return not any(png.chunks(head, {b"acTL"}))
        case "WEBP":
            return not (head[12:16] == b"VP8X" and int.from_bytes(head[20:21]) & 2)
        case "GIF":
            return b"NETSCAPE2.0" not in head and head.count(b"\0\x21\xf9\x04") < 2
        case format:
            return format is not None


def decode(data: bytes) -> list[Picture]:
    """One picture, or one for each page of a TIFF."""
    format = format_of(data)
    if not format:
        raise ClearwayError("not an image in a known format" if data else "the file is empty")
    if len(data) >= MAX_BYTES:
        raise ClearwayError(f"the image is over the limit of {MAX_BYTES >> 30} GiB")
    if format == "HEIF":
        raise ClearwayError("HEIF images are not supported; export them as JPEG or PNG")
    try:
        if format == "TIFF":
            from clearway.media.images import tiff  # slow to import, and most files are not TIFFs

            return tiff.decode(data)
        return [png.decode(data) if format == "PNG" else common.decode(data, format)]
    except (ClearwayError, MemoryError):
        raise
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        cause = re.sub(r" <.*>", "", str(error).partition("\n")[0])
        raise ClearwayError(f"damaged {format} image ({cause})") from error


def encode(pages: list[Picture], format: str, notice: str) -> bytes:
    """`notice` goes into the file's metadata."""
    if format == "TIFF":
        from clearway.media.images import tiff

        return tiff.encode(pages, notice)
    if len(pages) > 1:
        raise ClearwayError(f"{format} cannot hold its {len(pages)} pages; keep it as TIFF")
    try:
        return png.encode(pages[0], notice) if format == "PNG" else common.encode(pages[0], format, notice)
    except (OSError, ValueError) as error:
        raise ClearwayError(f"{format} cannot hold this image ({error})") from error


def decode_rgb(data: bytes, name: str) -> np.ndarray:
    """Any ordinary image as upright HWC uint8 RGB."""
    try:
        picture = decode(data)[0]
    except ClearwayError as error:
        raise ClearwayError(f"Cannot read {name}: {error}") from error
    return picture.rgb(picture.orientation)


def read_rgb(file: Location) -> np.ndarray:
    return decode_rgb(file.read_bytes(), str(file))


def encode_png(pixels: np.ndarray) -> bytes:
    """HW grey or HWC RGB, in uint8 or uint16."""
    return png.encode(Picture(pixels))
