"""An uploaded image, checked and restored."""

import hashlib
import io

import tifffile
from PIL import Image

from clearway.errors import ClearwayError
from clearway.media import images
from clearway.media.kinds import CONTAINERS, IMAGE_FORMATS
from clearway.restoring.options import Options
from clearway.restoring.records import Findings, Origin
from clearway.restoring.restorer import Restorer
from clearway.restoring.stills import restore_image
from clearway.restoring.tasks import Job
from clearway_serving.faults import Refusal
from clearway_serving.limits import Limits
from clearway_serving.messages import Result, Upload

SUBTYPES = {"JPEG2000": "jp2", "PPM": "x-portable-anymap"}


def restore_still(restorer: Restorer, upload: Upload, limits: Limits) -> Result:
    if upload.options.format in CONTAINERS:
        raise Refusal("bad_request", "it is an image, and the format asked for is one for video")
    data, findings = within_limits(restorer, upload.data, upload.options, limits)
    format = images.format_of(data) or ""
    suffixes = (upload.options.format or upload.suffix, *IMAGE_FORMATS)
    name = upload.output_name(next(suffix for suffix in suffixes if IMAGE_FORMATS.get(suffix) == format))
    source = Origin(name=upload.name, sha256=hashlib.sha256(upload.data).hexdigest())
    job = Job(restorer.name, restorer.sha256, upload.options)
    record = job.record(source, {name: hashlib.sha256(data).hexdigest()}, findings)
    return Result(data, f"image/{SUBTYPES.get(format, format.lower())}", record)


def within_limits(
    restorer: Restorer, data: bytes, options: Options, limits: Limits
) -> tuple[bytes, Findings]:
    limits.check_pictures(pixels_in(data), restorer.scale, options)
    restored = restore_image(restorer, data, options)
    return restored.data, Findings.of_pages(restored.blurs)


def pixels_in(data: bytes) -> int:
    """From the headers, and over all pages."""
    format = images.format_of(data)
    if format in {None, "HEIF"}:
        raise Refusal("unsupported", "it is in no image format that Clearway reads; export it as JPEG or PNG")
    try:
        if format == "TIFF":
            with tifffile.TiffFile(io.BytesIO(data)) as file:
                pages = (page.aspage() for page in file.pages)
                return sum(max(page.imagewidth * page.imagelength, page.size // 5) for page in pages)
        with Image.open(io.BytesIO(data), formats=[format or ""]) as image:
            return image.width * image.height
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        raise ClearwayError(f"damaged {format} image (its header cannot be read)") from error
