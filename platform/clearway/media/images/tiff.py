"""TIFF of any depth and any number of pages. tifffile reads the samples; Pillow knows EXIF's tags."""

import io
import logging
import struct
import zlib
from dataclasses import replace

import numpy as np
import tifffile
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from clearway.errors import ClearwayError
from clearway.media.images.picture import Picture, check_size, white

Tag = ExifTags.Base
DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)
DESCRIPTIVE = {Tag.DocumentName, Tag.ImageDescription, Tag.Make, Tag.Model, Tag.Orientation, Tag.XResolution}
DESCRIPTIVE |= {Tag.YResolution, Tag.ResolutionUnit, Tag.Software, Tag.DateTime, Tag.Artist, Tag.Copyright}
COLOURS: dict[int, int] = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.SEPARATED: 4}

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what matters is raised as well


def decode(data: bytes) -> list[Picture]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        pages = [page.aspage() for page in file.pages]
        pages = [page for page in pages if not page.is_reduced and not page.is_mask]
        if not pages:
            raise ClearwayError("the TIFF holds no full-size picture")
        check_size(sum(max(page.imagewidth * page.imagelength, page.size // 5) for page in pages))
        return [
            replace(
                picture_of(page),
                premultiplied=EXTRASAMPLE.ASSOCALPHA in page.extrasamples,
                icc=page.iccprofile,
                exif=exif_at(data, page.offset, file.is_bigtiff),
                xmp=page.tags.valueof(Tag.XMLPacket),
            )
            for page in pages
        ]


def picture_of(page: tifffile.TiffPage) -> Picture:
    samples, kind = page.asarray(), page.photometric
    if page.axes == "SYX":
        samples = np.moveaxis(samples, 0, 2)
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return Picture((page.colormap.T >> 8).astype(np.uint8)[samples.astype(np.uint16)])
    if samples.dtype.kind == "f":
        samples = samples.astype(np.float32)
    elif samples.dtype.kind == "i" or page.bitspersample > 16:
        raise ClearwayError(f"TIFF samples of type {samples.dtype} are not supported")
    elif page.bitspersample % 8:
        dtype = np.dtype(np.uint8 if page.bitspersample < 8 else np.uint16)
        samples = (samples * (white(dtype) / (2**page.bitspersample - 1))).round().astype(dtype)
    if kind == PHOTOMETRIC.MINISWHITE:
        samples, kind = white(samples.dtype) - samples, PHOTOMETRIC.MINISBLACK
    if kind == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG:
        kind = PHOTOMETRIC.RGB  # the JPEG decoder has converted it
    if kind not in COLOURS or np.atleast_3d(samples).shape[2] > COLOURS[kind] + 1:
        raise ClearwayError("only grey, palette, RGB and CMYK TIFFs, with or without alpha, are supported")
    return Picture.of(samples, COLOURS[kind])


def exif_at(data: bytes, offset: int, big: bool) -> bytes:
    tags, kept = Image.Exif(), Image.Exif()
    tags.endian, tags.bigtiff = "<" if data[:2] == b"II" else ">", big
    tags.load_from_fp(io.BytesIO(data), offset)
    kept.update(descriptive(tags))
    return kept.tobytes()


def descriptive(tags: Image.Exif) -> dict[int, object]:
    """The tags that are about the photograph, and not about how its samples are stored."""
    kept = {int(tag): tags[tag] for tag in DESCRIPTIVE if tag in tags}
    for directory in DIRECTORIES:
        if inner := tags.get_ifd(directory):
            kept[directory] = {tag: value for tag, value in inner.items() if tag != ExifTags.IFD.Interop}
    return kept


def encode(pages: list[Picture], notice: str) -> bytes:
    """Each page is a directory of tags and then one deflated strip."""
    file = bytearray(b"II*\0" + struct.pack("<I", 8))
    for page in pages:
        strip = zlib.compress(page.samples.data, 3)
        tags = tags_of(page, len(strip), notice)
        start = len(file)
        file += tags.tobytes(start) + strip + bytes(len(strip) % 2)
        if page is not pages[-1]:
            struct.pack_into("<I", file, start + 2 + 12 * len(tags), len(file))
    return bytes(file)


def tags_of(page: Picture, strip_bytes: int, notice: str) -> ImageFileDirectory_v2:
    height, width, colours = np.atleast_3d(page.pixels).shape
    channels, dtype = colours + (page.alpha is not None), page.pixels.dtype
    alpha = EXTRASAMPLE.ASSOCALPHA if page.premultiplied else EXTRASAMPLE.UNASSALPHA
    values = descriptive(page.tags)
    values |= {
        Tag.ImageDescription: f"{values.get(Tag.ImageDescription, '')}\n{notice}".strip(),
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.SamplesPerPixel: channels,
        Tag.BitsPerSample: (dtype.itemsize * 8,) * channels,
        Tag.SampleFormat: (3 if dtype.kind == "f" else 1,) * channels,
        Tag.PhotometricInterpretation: next(int(kind) for kind in COLOURS if COLOURS[kind] == colours),
        Tag.ExtraSamples: None if page.alpha is None else int(alpha),
        Tag.Compression: int(COMPRESSION.ADOBE_DEFLATE),
        Tag.RowsPerStrip: height,
        Tag.StripOffsets: 0,  # Pillow counts it from the end of the tags
        Tag.StripByteCounts: strip_bytes,
        Tag.InterColorProfile: page.icc,
        Tag.XMLPacket: page.xmp,
    }
    tags = ImageFileDirectory_v2(prefix=b"II")
    tags.update({int(tag): value for tag, value in values.items() if value is not None})
    return tags
