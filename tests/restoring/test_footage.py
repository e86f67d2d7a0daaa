import itertools
import socket
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import clearway
from clearway.media.storage import Location
from clearway.media.video import rgb_frames, segments, source

X265 = {"x265-params": "log-level=none:keyint=16:open-gop=1"}
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:keyint=10:scenecut=0"}
UNEVEN_MS = np.cumsum(np.random.default_rng(1).integers(10, 300, 40)).tolist()
EXPORTS = {
    "aac.mp4": ("", {"sound": "aac"}),
    "open-gop.mkv": ("", {"options": OPEN_GOP, "sound": "aac"}),
    "open-gop.ts": ("", {"options": OPEN_GOP, "sound": "aac"}),
    "uneven.mp4": ("", {"times": UNEVEN_MS}),
    "uneven.mkv": ("", {"times": UNEVEN_MS}),
    "g711.mov": ("", {"sound": "pcm_mulaw"}),
    "g711.mp4": (".mov", {"sound": "pcm_alaw", "format": "mov"}),
    "mjpeg.avi": ("", {"codec": "mjpeg", "pix_fmt": "yuvj422p", "sound": "pcm_alaw"}),
    "reordered.avi": ("", {}),
    "rgb.avi": ("", {"codec": "rawvideo", "pix_fmt": "bgr24"}),
    "deep.mkv": ("", {"pix_fmt": "yuv420p10le"}),
    "grey.mkv": ("", {"codec": "ffv1", "pix_fmt": "gray"}),
    "odd.mkv": ("", {"codec": "ffv1", "size": (65, 47)}),
    "vp9.webm": ("", {"codec": "libvpx-vp9"}),
    "flash.flv": ("", {}),
    "mpeg2.mpg": (".mp4", {"codec": "mpeg2video", "max_b_frames": 2}),
    "raw.h264": (".mp4", {"options": OPEN_GOP}),
    "raw.h265": (".mp4", {"codec": "libx265", "options": X265, "format": "hevc"}),
    "raw.mjpeg": (".mp4", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    "nameless.bin": (".mp4", {"format": "h264"}),
}


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_FRAMES", 8)


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.usefixtures("idle_model")
def test_an_export_keeps_its_frames_times_and_sound(name, cli, media, tmp_path):
    ending, settings = EXPORTS[name]
    file, output = media.video(tmp_path / "in" / name, 40, **settings), tmp_path / "out" / (name + ending)
    run = cli("restore", file.parent, output.parent, "--lossless")
    assert run.status == 0 and ("written as" in run.err) == bool(ending), run.err
    layout = "yuv444p" if name == "odd.mkv" else "rgb24"  # odd sizes get finer chroma
    error = np.abs(media.pixels(output, layout) - media.pixels(file, layout))
    assert error.max() == 0 or (name == "odd.mkv" and error.mean() < 0.5)
    times, given = ([frame.time for frame in media.frames(each)] for each in (output, file))
    if name.endswith(".mpg"):  # it has a time for only some frames
        assert min(np.diff(times)) > 0 and np.median(np.diff(times)) == pytest.approx(0.04)
    elif None in given or name.endswith(".avi"):
        assert np.diff(times) == pytest.approx(0.04)
    else:
        assert times == given
    if "sound" in settings:
        (start, sound), (given_start, given_sound) = media.sound(output), media.sound(file)
        assert start == given_start and np.array_equal(sound, given_sound)
    assert b"neural network" in output.read_bytes()
    assert not media.record(output.with_name(name))["damaged_frames"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_tags_are_kept(suffix, cli, media, tmp_path):
    colour = {"color_range": 2, "colorspace": 1, "color_primaries": 1, "color_trc": 1}
    tags = {"creation_time": "2024-05-06T07:08:09.000000Z", "title": "Kameraüberwachung 北"}
    file = media.video(
        tmp_path / f"a{suffix}", tags=tags, rotation=90, sample_aspect_ratio=Fraction(4, 3), **colour
    )
    assert cli("restore", file, tmp_path / f"b{suffix}", *media.CHANGED).status == 0
    with av.open(tmp_path / f"b{suffix}") as container:
        frame = next(container.decode(video=0))
        assert tags.items() <= container.metadata.items()
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
    assert (frame.rotation, frame.width) == (90, 64) and {
        tag: getattr(frame, tag) for tag in colour
    } == colour


@pytest.mark.parametrize(
    "settings", [{"colorspace": 1}, {"color_range": 2}, {"rotation": -90}, {"pix_fmt": "yuv422p10le"}]
)
def test_video_and_png_frames_show_what_the_model_made(settings, cli, media, tmp_path):
    file = media.video(tmp_path / "a.mp4", 2, **settings)
    given = np.stack(list(rgb_frames(Location.of(file))))
    motion = clearway.motion.Motion(5, 0)
    wanted = np.stack([clearway.load().restore(frame, motion, "fast").image for frame in given]).astype(int)
    cli("restore", file, tmp_path / "b.mp4", *media.CHANGED)
    cli("restore", file, tmp_path / "frames", "--format", "png", *media.CHANGED)
    stills = np.stack([Image.open(tmp_path / f"frames/a-00000{number}.png") for number in (0, 1)])
    for made in (np.stack(list(rgb_frames(Location.of(tmp_path / "b.mp4")))), stills):
        assert np.abs(made - wanted).mean() < 2 and np.abs((made - wanted).mean((0, 1, 2))).max() < 0.6
    assert (wanted != given).any()
    assert cli("verify", tmp_path / "frames").status == 0


def test_interlaced_video_stays_interlaced(cli, media, tmp_path):
    file = media.video(tmp_path / "a.ts", 4, interlaced=True, options={"flags": "+ildct+ilme"})
    cli("restore", file, tmp_path / "b.mkv", *media.CHANGED)
    assert [frame.interlaced_frame for frame in media.frames(tmp_path / "b.mkv")] == [True] * 4
    with av.open(tmp_path / "b.mkv") as restored, av.open(file) as given:
        assert restored.streams[0].codec_context.field_order == given.streams[0].codec_context.field_order


@pytest.mark.parametrize(("suffix", "ending"), [(".ts", ""), (".h264", ".mp4")])
@pytest.mark.usefixtures("idle_model")
def test_a_new_size_and_a_restarted_clock(suffix, ending, cli, media, tmp_path):
    sizes, file = [(64, 48), (96, 64)], tmp_path / f"a{suffix}"
    file.write_bytes(b"".join(media.video(file, 20, size=size).read_bytes() for size in sizes))
    cli("restore", file, tmp_path / "out")
    frames = media.frames(tmp_path / "out" / (file.name + ending))
    assert [(frame.width, frame.height) for frame in frames] == [size for size in sizes for _ in range(20)]
    assert all(0.039 < step < 0.15 for step in np.diff([frame.time for frame in frames]))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.usefixtures("idle_model")
def test_a_truncated_tail_is_recorded(name, cli, media, tmp_path):
    file = media.video(
        tmp_path / name,
        40,
        muxer={"movflags": "faststart"} if name == "a.mp4" else None,
        max_b_frames=0,
        options={"qp": "1"},
    )
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    run, output = cli("restore", file, tmp_path / "out"), tmp_path / "out" / name
    assert run.status == 0 and "truncated" in run.err
    assert 10 < len(media.frames(output)) == media.record(output)["frames"] < 40


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("idle_model")
def test_every_frame_of_a_damaged_video_is_kept_or_named(seed, cli, media, tmp_path):
    file, rng = media.video(tmp_path / "a.mp4", 40, options={"qp": "5"}), np.random.default_rng(seed)
    with av.open(file) as container:
        packet = [packet for packet in container.demux() if packet.size][rng.integers(1, 39)]
    data = bytearray(file.read_bytes())
    data[packet.pos : packet.pos + packet.size] = rng.bytes(packet.size)
    file.write_bytes(data)
    assert "damaged frames" in cli("restore", file, tmp_path / "b.mp4").err
    lost = [
        each["frame"]
        for each in media.record(tmp_path / "b.mp4")["damaged_frames"]
        if each["state"] == "lost"
    ]
    assert sorted(lost + [round(frame.time * 25) for frame in media.frames(tmp_path / "b.mp4")]) == list(
        range(40)
    )


@pytest.mark.usefixtures("idle_model")
def test_sound_that_no_container_takes_becomes_flac(cli, media, tmp_path):
    file = media.video(tmp_path / "a.m2ts", sound="pcm_bluray")
    assert "FLAC" in cli("restore", file, tmp_path / "out").err
    assert media.sound(tmp_path / "out/a.m2ts.mkv")[1].shape == media.sound(file)[1].shape


@pytest.mark.usefixtures("idle_model")
def test_a_clip_of_a_region_side_by_side(cli, media, tmp_path):
    file, output = media.video(tmp_path / "a.mov", 40, sound="pcm_mulaw"), tmp_path / "b.mov"
    cli("restore", file, output, "--start", "0.8", "--end", "0:01.2", "--region", "8,4,32,20", "--compare")
    assert [frame.time for frame in media.frames(output)] == pytest.approx(np.arange(10) / 25)
    assert np.abs(media.pixels(output) - np.tile(media.pixels(file)[20:30, :, 4:24, 8:40], 2)).mean() < 2
    assert media.sound(output)[1].size == pytest.approx(3200, abs=1024)
    assert "no frame lies" in cli("restore", file, tmp_path / "c.mov", "--start", "9").err


def test_an_upscaler_enlarges_video(cli, media, tiny_model, tmp_path):
    cli("restore", media.video(tmp_path / "a.mp4", 3), tmp_path / "b.mp4", "--model", tiny_model())
    assert media.pixels(tmp_path / "b.mp4").shape == (3, 3, 192, 256)


def test_playlists_open_nothing(cli, media, tmp_path, monkeypatch):
    other, folder = media.video(tmp_path / "other.ts"), tmp_path / "in"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n"
        for suffix in (".m3u8", ".mp4"):
            for name, link in {
                "file": other,
                "web": f"http://127.0.0.1:{server.getsockname()[1]}/a.ts",
            }.items():
                (folder / f"{name}{suffix}").write_text(f"{head}{link}\n#EXT-X-ENDLIST\n")
        media.video(folder / "other.ts", 1)
        (folder / "concat.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
        assert cli("restore", folder, tmp_path / "out").out.startswith(
            "1 restored, 0 already done, 2 skipped, 3 failed"
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_frames_over_the_limit_are_refused(cli, media, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_FRAME_PIXELS", 1000)
    run = cli("restore", media.video(tmp_path / "a.mp4", 2), tmp_path / "b.mp4")
    assert run.status == 1 and "over the limit" in run.err


@pytest.mark.usefixtures("idle_model")
@pytest.mark.parametrize("name", ["overhead", "highway-720p", "street-1080p-audio"])
def test_real_footage_keeps_its_times_and_sound(name, cli, media, public_data, tmp_path):
    file = public_data / f"footage/{name}.mp4"
    cli("restore", file, tmp_path / "b.mp4", "--region", "0,0,16,16", *media.CHANGED)
    assert [f.time for f in media.frames(tmp_path / "b.mp4")] == [f.time for f in media.frames(file)]
    assert np.array_equal(media.sound(tmp_path / "b.mp4")[1], media.sound(file)[1])


@pytest.mark.usefixtures("idle_model")
def test_a_recording_that_starts_between_keyframes(cli, media, tmp_path):
    file = media.video(tmp_path / "a.h264", 40, max_b_frames=0, options={"x264-params": "scenecut=0"})
    with av.open(file) as container:
        file.write_bytes(b"".join(bytes(packet) for packet in list(container.demux())[10:]))
    cli("restore", file, tmp_path / "b.mp4")
    assert [each["frame"] for each in media.record(tmp_path / "b.mp4")["damaged_frames"]] == list(range(6))
    assert np.diff([frame.time for frame in media.frames(tmp_path / "b.mp4")]) == pytest.approx([0.04] * 23)


@pytest.mark.usefixtures("idle_model")
def test_tags_that_are_not_utf8(cli, media, tmp_path):
    file = media.video(tmp_path / "a.avi", 2, tags={"title": "Kamera Sud"})
    file.write_bytes(file.read_bytes().replace(b"Sud", b"S\xfcd"))
    assert cli("restore", file, tmp_path / "b.avi").status == 0
    assert b"Kamera S\xfcd" in (tmp_path / "b.avi").read_bytes()


@pytest.mark.parametrize("name", ["jamcam-1.mp4", "jamcam-5.mp4", "jamcam-7.mp4"])
def test_still_parts_change_no_more_than_in_the_source(name, cli, media, public_data, tmp_path):
    source = public_data / "footage" / name
    assert cli("restore", source, tmp_path / name, "--end", "4").status == 0
    after, before = (
        np.float32([frame.to_ndarray(format="gray") for frame in media.frames(file)[:100]])
        for file in (tmp_path / name, source)
    )
    after, before = np.abs(np.diff(after, axis=0)), np.abs(np.diff(before, axis=0))
    still = ndimage.maximum_filter(ndimage.uniform_filter(before, (1, 5, 5)), (1, 15, 15)) <= 3
    assert after[still].mean() <= before[still].mean()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.webm", {"codec": "libvpx-vp9"}),
        ("deep.mkv", {"pix_fmt": "yuv420p10le"}),
        ("grey.mkv", {"codec": "ffv1", "pix_fmt": "gray"}),
        ("odd.mkv", {"codec": "ffv1", "size": (65, 47)}),
        ("rgb.avi", {"codec": "rawvideo", "pix_fmt": "bgr24"}),
    ],
)
@pytest.mark.usefixtures("idle_model")
def test_lossy_encoding_stays_close_to_the_source(name, settings, cli, media, tmp_path):
    file = media.video(tmp_path / "in" / name, 20, **settings)
    assert cli("restore", file.parent, tmp_path / "out").status == 0
    layout = "rgb24" if name == "rgb.avi" else "yuv444p"
    error = media.pixels(tmp_path / "out" / name, layout) - media.pixels(file, layout)
    assert np.abs(error).mean((1, 2, 3)).max() < 2


@pytest.mark.parametrize("name", ["jamcam-1.mp4", "street-1080p-audio.mp4"])
def test_real_footage_keeps_its_frames_times_and_colours(name, cli, media, public_data, tmp_path):
    source = public_data / "footage" / name
    assert cli("restore", source, tmp_path / name, "--end", "0.2").status == 0
    with av.open(source) as container:
        before = list(itertools.takewhile(lambda frame: frame.time < 0.2, container.decode(video=0)))
    after = media.frames(tmp_path / name)
    assert [frame.time for frame in after] == pytest.approx([frame.time for frame in before])
    for old, new in zip(before, after, strict=True):
        means = [frame.to_ndarray(format="rgb24").mean((0, 1)) for frame in (old, new)]
        np.testing.assert_allclose(*means, atol=0.5)  # a careless conversion is a whole level out
