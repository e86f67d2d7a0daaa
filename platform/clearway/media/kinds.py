"""The names that images and videos go by. Importing this needs no codec."""

IMAGE_FORMATS = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], "JPEG"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **dict.fromkeys([".pbm", ".pgm", ".ppm", ".pnm"], "PPM"),
    ".png": "PNG",
    ".webp": "WEBP",
    ".avif": "AVIF",
    ".jp2": "JPEG2000",
    ".bmp": "BMP",
    ".gif": "GIF",
}
IMAGE_SUFFIXES = frozenset(IMAGE_FORMATS)
VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .asf .avc .avi .dav .dv .flv .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v .mjpeg
    .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m""".split()  # noqa: SIM905
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES

CONTAINERS = {
    **dict.fromkeys([".mp4", ".m4v", ".3gp", ".3g2"], "mp4"),
    **dict.fromkeys([".ts", ".m2t", ".m2ts", ".mts"], "mpegts"),
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".flv": "flv",
}
"""FFmpeg's names for the containers that restored video is written in."""
SPARE_CONTAINERS = (".mp4", ".mov", ".mkv")
"""Tried in turn where a video's own container will not do."""
