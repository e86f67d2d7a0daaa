import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

import clearway
from clearway.media import images
from clearway.motion import Motion
from clearway.restoring.options import Options, Region
from clearway.restoring.stills import restore_image

MOVED = Options(motion=Motion(5, 30))


@pytest.fixture(scope="module")
def restorer():
    return clearway.load()


def saved(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_depth_grey_and_alpha_are_kept(format, dtype, channels, restorer):
    rng = np.random.default_rng(channels)
    samples = rng.integers(0, np.iinfo(dtype).max, (*rng.integers(1, 40, 2), channels), dtype)
    given = images.Picture.of(samples, 1 if channels < 3 else 3)
    (made,) = images.decode(restore_image(restorer, images.encode([given], format, ""), MOVED).data)
    assert made.pixels.dtype == dtype and np.array_equal(made.alpha, given.alpha)
    assert np.array_equal(made.pixels, restorer.restore(given.pixels, MOVED.motion).image)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("wanted", [None, ".png", ".tif", ".jpg"])
def test_profile_and_exif_are_kept(format, wanted, restorer, media):
    exif, icc = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif.update({0x010F: "Acme", 0x8769: {0x9003: "2024:05:06 07:08:09"}, 0x8825: {1: "N"}})
    given = saved(media.scene(), format, exif=exif.tobytes(), icc_profile=icc)
    data = restore_image(restorer, given, Options(wanted, motion=MOVED.motion)).data
    made = Image.open(io.BytesIO(data))
    tags = made.getexif()
    assert (tags[0x010F], tags.get_ifd(0x8769)[0x9003], tags.get_ifd(0x8825)[1]) == (
        "Acme",
        "2024:05:06 07:08:09",
        "N",
    )
    assert made.info["icc_profile"] == icc and b"neural network" in data


@pytest.mark.parametrize("orientation", range(1, 9))
def test_region_and_motion_are_as_the_viewer_sees_them(orientation, restorer, media):
    exif = Image.Exif()
    exif[0x0112] = orientation
    given = saved(media.scene(), "PNG", exif=exif)
    made = restore_image(restorer, given, Options(region=Region(3, 5, 20, 30), motion=MOVED.motion)).data
    before, after = (np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(d)))) for d in (given, made))
    assert np.array_equal(after, restorer.restore(before, MOVED.motion).image[5:35, 3:23])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "GIF", "WEBP", "PPM", "JPEG2000"])
@pytest.mark.parametrize("colour", [(0, 0, 0), (200, 30, 90)])
def test_flat_images_come_back_unchanged(format, colour, restorer):
    given = saved(np.full((16, 16, 3), colour, np.uint8), format)
    made = restore_image(restorer, given, Options()).data
    assert np.array_equal(images.decode_rgb(made, ""), images.decode_rgb(given, ""))
    assert images.format_of(made) == format and b"neural network" in made


def test_every_page_of_a_tiff_is_restored(restorer, media):
    given = saved(
        media.scene(), "TIFF", save_all=True, append_images=[Image.fromarray(media.scene(9, (31, 17)))]
    )
    made = images.decode(restore_image(restorer, given, MOVED).data)
    assert np.array_equal(made[1].pixels, restorer.restore(media.scene(9, (31, 17)), MOVED.motion).image)


def test_a_huge_image_is_refused_by_its_header(restorer, media):
    data = bytearray(saved(media.scene(), "PNG"))
    data[16:24] = struct.pack(">II", 50_000, 50_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(clearway.ClearwayError, match="2,500 megapixels is over the limit"):
        restore_image(restorer, bytes(data), Options())


@pytest.mark.usefixtures("idle_model")
def test_the_public_formats(cli, public_data, tmp_path):
    assert cli("restore", public_data / "formats", tmp_path).status == 0
    for file in (public_data / "formats").iterdir():
        (given,), (made,) = (images.decode(each.read_bytes()) for each in (file, tmp_path / file.name))
        assert np.array_equal(made.samples, given.samples) and made.samples.dtype == given.samples.dtype, file
        assert (made.orientation, made.icc) == (given.orientation, given.icc), file
