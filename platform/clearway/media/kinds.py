"""The names that images and videos go by. Importing this needs no codec."""

IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .gif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .asf .avc .avi .dav .dv .flv .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v .mjpeg
    .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m""".split()  # noqa: SIM905
)
