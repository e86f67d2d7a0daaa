"""The bytes of an image in, the bytes of the restored image out."""

from dataclasses import dataclass, replace

import numpy as np

from clearway.media import images
from clearway.media.images.common import with_comment
from clearway.media.images.picture import Picture, white
from clearway.media.kinds import IMAGE_FORMATS
from clearway.motion import Blur
from clearway.restoring.options import Options
from clearway.restoring.records import notice
from clearway.restoring.rendering import follow, render
from clearway.restoring.restorer import Restorer


@dataclass
class RestoredFile:
    data: bytes
    blurs: list[Blur | None]
    """One for each page."""


def restore_image(restorer: Restorer, data: bytes, options: Options) -> RestoredFile:
    pages, stored_as = images.decode(data), images.format_of(data)
    format = IMAGE_FORMATS.get(options.format or "", stored_as or "")
    restored, blurs = zip(*(restore_picture(restorer, page, options) for page in pages), strict=True)
    if format == stored_as == "JPEG" and np.array_equal(pages[0].pixels, restored[0].pixels):
        # Encoding it again would be the only change.
        return RestoredFile(with_comment(data, format, notice(restorer.sha256)), list(blurs))
    del pages  # a large image needs the room
    return RestoredFile(images.encode(list(restored), format, notice(restorer.sha256)), list(blurs))


def restore_picture(restorer: Restorer, picture: Picture, options: Options) -> tuple[Picture, Blur | None]:
    orientation = picture.orientation
    if picture.is_cmyk:
        # What the coloured inks let through is an RGB picture, and what the black lets through a grey one.
        full = white(picture.pixels.dtype)
        light = full - picture.pixels
        colour, black = (
            render(restorer, part, orientation, options) for part in (light[..., :3], light[..., 3])
        )
        pixels, blur = full - np.dstack([colour.image, black.image]), colour.blur or black.blur
    else:
        restored = render(restorer, picture.pixels, orientation, options)
        pixels, blur = restored.image, restored.blur
    alpha = None if picture.alpha is None else follow(picture.alpha, orientation, options, restorer.scale)
    return replace(picture, pixels=pixels, alpha=alpha), blur
