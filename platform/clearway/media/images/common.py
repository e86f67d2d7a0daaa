"""JPEG, and the other formats that Pillow reads and writes well."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from clearway.media.images.picture import Picture, check_size
from clearway.media.orientation import upright

# Enough quality that the encoder adds far less error than the model leaves.
QUALITY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 97, "subsampling": "4:4:4"},
    "WEBP": {"lossless": True, "exact": True, "method": 1},
    "AVIF": {"quality": 97, "subsampling": "4:4:4"},
}


def decode(data: bytes, format: str) -> Picture:
    image: Image.Image = Image.open(io.BytesIO(data), formats=[format])
    check_size(image.width * image.height)
    info = image.info
    if image.mode.startswith("I"):
        picture = Picture(np.asarray(image).astype(np.uint16))
    else:
        mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in {"1", "L", "LA"} else "RGB"
        whole = mode + "A" * image.has_transparency_data
        picture = Picture.of(np.asarray(image if image.mode == whole else image.convert(whole)), len(mode))
    dpi = tuple(map(float, info.get("dpi", ())))
    return replace(
        picture,
        icc=info.get("icc_profile"),
        exif=info.get("exif"),
        xmp=info.get("xmp"),
        dpi=(dpi[0], dpi[1]) if dpi and all(1 <= dots < 65536 for dots in dpi) else None,
    )


def encode(picture: Picture, format: str, notice: str) -> bytes:
    picture = picture.with_straight_alpha()
    picture = replace(picture, alpha=None) if format == "JPEG" else picture.without_inks()
    if not (
        format in {"PPM", "JPEG2000"} and picture.samples.ndim == 2 and picture.pixels.dtype == np.uint16
    ):
        picture = picture.at_depth(np.uint8)
    # Where there is no EXIF to say which way is up, the pixels must.
    samples = picture.samples if format in QUALITY else upright(picture.samples, picture.orientation)
    options = {"icc_profile": picture.icc, "exif": exif_of(picture, format, notice), "xmp": picture.xmp}
    options |= {"dpi": picture.dpi, "comment": None if format == "JPEG" else notice.encode()}  # type: ignore[dict-item]
    file = io.BytesIO()
    image = Image.fromarray(samples, "CMYK" if picture.is_cmyk else None)
    image.save(
        file, format, **{key: value for key, value in options.items() if value}, **QUALITY.get(format, {})
    )
    return with_comment(file.getvalue(), format, notice)


def exif_of(picture: Picture, format: str, notice: str) -> bytes | None:
    """JPEG has a place for comments, so its EXIF stays byte for byte, maker's notes and all."""
    if format == "JPEG":
        return picture.exif and b"Exif\0\0" + picture.exif.removeprefix(b"Exif\0\0")
    tags = picture.tags
    tags[ExifTags.Base.ProcessingSoftware] = notice
    return tags.tobytes()


def with_comment(data: bytes, format: str, notice: str) -> bytes:
    """Adds the notice to a finished file, without touching its pixels."""
    text = notice.encode()
    if format == "JPEG":
        at = 2
        while data[at] == 0xFF and (
            0xE0 <= data[at + 1] <= 0xEF or data[at + 1] == 0xFE
        ):  # JFIF and EXIF stay first
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
        return data[:at] + b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text + data[at:]
    if format == "PPM":
        return data[:3] + b"# " + text + b"\n" + data[3:]
    return data + text if format == "BMP" else data  # BMP has no metadata, and readers stop after its pixels
