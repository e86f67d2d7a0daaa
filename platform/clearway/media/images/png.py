"""PNG, through libpng, since Pillow reduces 16-bit colour to 8 bits."""

import io
import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace

import imagecodecs
import numpy as np
from PIL import Image

from clearway.media.images.picture import Picture, check_size

HEADER_BYTES = 33
KEPT = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs", b"tIME", b"tEXt", b"zTXt", b"iTXt"}

# libpng remarks on harmless things, such as interlacing, without naming the file.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)


def decode(data: bytes) -> Picture:
    header = Image.open(io.BytesIO(data))
    check_size(header.width * header.height)
    samples = np.atleast_3d(imagecodecs.png_decode(data))
    found = list(chunks(data, KEPT | {b"eXIf"}))
    return replace(
        Picture.of(samples, 1 if samples.shape[2] < 3 else 3),
        icc=header.info.get("icc_profile"),
        exif=dict(found).get(b"eXIf"),
        png_chunks=[chunk for chunk in found if chunk[0] in KEPT],
    )


def chunks(data: bytes, kinds: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    at = HEADER_BYTES
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind in kinds:
            yield kind, data[at + 8 : at + 8 + size]
        at = len(data) if kind == b"IEND" else at + size + 12


def encode(picture: Picture, notice: str = "") -> bytes:
    picture = picture.without_inks().with_straight_alpha()
    if picture.pixels.dtype.kind == "f":
        picture = picture.at_depth(np.uint16)
    extra = list(picture.png_chunks)
    if picture.icc:
        extra.append((b"iCCP", b"ICC\0\0" + zlib.compress(picture.icc)))
    if picture.exif:
        extra.append((b"eXIf", picture.exif.removeprefix(b"Exif\0\0")))
    if picture.xmp:
        extra.append((b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + picture.xmp))
    if picture.dpi:
        extra.append((b"pHYs", struct.pack(">IIB", *(round(dots / 0.0254) for dots in picture.dpi), 1)))
    if notice:
        extra.append((b"tEXt", b"Comment\0" + notice.encode()))
    packed = (
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in extra
    )
    # Trying every filter on each row takes several times as long, and saves a few percent.
    data = memoryview(imagecodecs.png_encode(picture.samples, level=3, filter=imagecodecs.PNG.FILTER.SUB))
    return b"".join([data[:HEADER_BYTES], *packed, data[HEADER_BYTES:]])
