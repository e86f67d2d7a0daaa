import dataclasses
import email
import hashlib
import http.client
import json
import socket
import struct
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import av
import numpy as np
import pytest
from PIL import Image

from clearway.restoring.options import Options
from clearway_serving.spec import Asked

from .parts import clip, decoded, encoded, fault, scene, wait_for

PHOTO = encoded(scene())
MARKUP = "<img src=x onerror=alert(1)>';é%0d%0aSet-Cookie: a=b"


def claiming(width, height):
    """A PNG's header, with no pixels behind it."""
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return PHOTO[:12] + header + struct.pack(">I", zlib.crc32(header)) + PHOTO[33:45]


def form_of(reply):
    head = f"Content-Type: {reply.headers['Content-Type']}\n\n".encode()
    result, record = email.message_from_bytes(head + reply.data).get_payload()
    return result.get_payload(decode=True), json.loads(record.get_payload(decode=True))


def test_it_is_ready_and_lists_its_models(server, tiny):
    assert server.ask("GET", "/healthz").json() == {"status": "ready"}
    models = server.ask("GET", "/v1/models").json()
    assert [(model["name"], model["scale"]) for model in models] == [("deblur", 1), ("tiny", 4)]
    assert models[1]["sha256"] == hashlib.sha256(tiny.read_bytes()).hexdigest()


def test_a_shared_batch_gives_the_commands_pixels_and_a_bad_request_fails_alone(server, cli, tmp_path):
    sample = decoded(server.ask("GET", "/sample.jpg").data).astype(np.uint8)
    sizes = [(256, 192), (131, 77), (1, 1), (64, 200), (200, 129), (33, 33)]
    photos = [encoded(sample[250 : 250 + height, 150 : 150 + width]) for width, height in sizes]
    for index, photo in enumerate(photos):
        (tmp_path / f"{index}.png").write_bytes(photo)
    assert cli("restore", tmp_path, tmp_path / "out").status == 0
    expected = [decoded((tmp_path / f"out/{index}.png").read_bytes()) for index in range(len(photos))]
    assert not np.array_equal(expected[0], decoded(photos[0]))

    def most_shared_a_batch():
        before = server.metric("batch_size_bucket", le="2.0")
        with ThreadPoolExecutor(8) as pool:
            *good, broken, huge = pool.map(server.restore, [*photos, PHOTO[:200], claiming(9999, 9999)])
        assert (fault(broken), fault(huge)) == ((400, "cannot_restore"), (413, "too_large"))
        for reply, pixels in zip(good, expected, strict=True):
            assert np.abs(decoded(reply.data) - pixels).max() <= 1
        return server.metric("batch_size_bucket", le="2.0") - before <= 3

    wait_for(most_shared_a_batch)


def test_every_option_is_carried_and_the_record_is_the_commands(server, cli, tmp_path):
    asked = {"format": "mkv", "start": "0.04", "end": "0:00.2", "region": "8,8,32,16", "motion": "5,30"}
    asked |= {"quality": "best", "lossless": "", "compare": ""}
    source = clip(tmp_path / "cam.mp4")
    flags = [f"--{name}={value}".rstrip("=") for name, value in asked.items()]
    assert cli("restore", source, tmp_path / "out", *flags).status == 0
    query = "&".join(f"{name}={value or 'true'}" for name, value in (asked | {"record": ""}).items())
    result, record = form_of(server.restore(query=query, fields={"file": ("cam.mp4", source.read_bytes())}))

    (file,) = tmp_path.glob("out/.clearway/*/*.json")
    local = json.loads(file.read_text())
    assert all(record["settings"][field.name] for field in dataclasses.fields(Options))
    assert set(Asked.model_fields) == {*asked, "record"}
    assert record["source"] == local["source"] | {"name": "cam.mp4"}
    assert record["outputs"] == {"cam.mkv": hashlib.sha256(result).hexdigest()}
    assert all(record[key] == local[key] for key in ("model", "settings", "frames", "blur", "versions"))
    (tmp_path / "served.mkv").write_bytes(result)
    with av.open(tmp_path / "served.mkv") as served, av.open(tmp_path / "out/cam.mkv") as made:
        for ours, theirs in zip(served.decode(), made.decode(), strict=True):
            assert np.abs(ours.to_ndarray().astype(int) - theirs.to_ndarray()).max() <= 1


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "WEBP", "BMP"])
def test_an_image_comes_back_in_its_own_format_whatever_its_type_claims(server, format):
    claim = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl does
    reply = server.restore(encoded(scene(), format), model="tiny", headers=claim)
    assert reply.headers["Content-Type"] == Image.MIME[format]
    assert decoded(reply.data).shape == (256, 384, 3)
    assert reply.headers["Clearway-Blur"] == "null"


def test_files_of_many_megabytes_pass_both_ways(server):
    flat = np.full((310, 400, 3), 9, np.uint8)
    reply = server.restore(encoded(flat, "BMP") + bytes(5_000_000), model="tiny")
    assert (len(reply.data) > 5_000_000, decoded(reply.data).shape) == (True, (1240, 1600, 3))


def test_a_form_upload_gets_the_format_asked_for_with_the_blur_and_a_name_that_stays_text(server):
    reply = server.restore(query="format=jpg&motion=9,45", fields={"any": (f"../{MARKUP}.png", PHOTO)})
    assert reply.data.startswith(b"\xff\xd8")
    assert reply.headers["Clearway-Model-SHA256"] == server.ask("GET", "/v1/models").json()[0]["sha256"]
    assert json.loads(reply.headers["Clearway-Blur"])["length_px"] == pytest.approx(9, abs=1)
    kind, _, name = reply.headers["Content-Disposition"].partition("UTF-8''")
    assert (kind, unquote(name)) == ("attachment; filename*=", f"{MARKUP}.jpg")
    assert not set(name) & set("<>\"'; ")


def test_a_nameless_clip_keeps_its_container_and_is_not_kept(server, tmp_path):
    mkv = server.restore(clip(tmp_path / "a.mp4").read_bytes(), "format=mkv").data
    reply = server.restore(mkv, model="tiny")
    assert reply.headers["Content-Type"] == "video/x-matroska"
    (tmp_path / "b.mkv").write_bytes(reply.data)
    with av.open(tmp_path / "b.mkv") as container:
        assert [(frame.width, frame.height) for frame in container.decode()] == [(256, 192)] * 6
    assert not list(Path(tempfile.gettempdir()).glob("clearway-upload-*"))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({"body": b""}, 400, "no file"),
        ({"body": PHOTO[:200]}, 400, "damaged PNG"),
        ({"query": "format=exe"}, 400, "Unknown format"),
        ({"query": "format=mp4"}, 400, "it is an image"),
        ({"query": "region=900,900,5,5"}, 400, "outside the picture"),
        ({"query": "quality=fine"}, 400, "quality"),
        ({"query": "url=photo.png"}, 400, "url"),
        ({"query": "motion=5,0", "model": "tiny"}, 400, "does not estimate motion"),
        ({"body": None, "fields": {"format": "png"}}, 400, "options go in the URL"),
        ({"headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "multipart"),
        ({"model": "deblur.safetensors"}, 404, "only deblur, tiny"),
        ({"body": bytes(6_000_001)}, 413, "6 MB"),
        ({"body": [bytes(10**6)] * 12, "headers": {"Connection": "close"}}, 413, "6 MB"),
        ({"body": claiming(2000, 1001)}, 413, "2 megapixels"),
        ({"body": claiming(400, 400), "model": "tiny"}, 413, "after upscaling"),
        ({"body": b'{"path": "photo.png"}'}, 415, "neither an image nor a video"),
        ({"body": b"\0\0\0\x18ftypheic" + bytes(20)}, 415, "export it as JPEG"),
        ({"headers": {"Host": "rebound.test"}}, 403, "localhost"),
        ({"headers": {"Origin": "http://other.test"}}, 403, "other sites"),
        ({"headers": {"Origin": "http://127.0.0.1:1"}}, 403, "other sites"),
        ({"headers": {"Origin": "null"}}, 403, "other sites"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_is_json_that_names_the_cause(server, arguments, status, cause):
    reply = server.restore(**{"body": PHOTO} | arguments)
    assert fault(reply)[0] == status
    assert cause in reply.json()["message"]


@pytest.mark.parametrize(
    ("frames", "size", "cause"), [(301, (16, 16), "300 frames"), (40, (400, 300), "in all frames")]
)
def test_a_long_clip_is_refused(server, tmp_path, frames, size, cause):
    reply = server.restore(clip(tmp_path / "a.mp4", frames, size).read_bytes(), model="tiny")
    assert fault(reply) == (413, "too_large")
    assert cause in reply.json()["message"]


def test_a_playlist_makes_it_read_no_file_or_url(server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        for place in (clip(tmp_path / "private.mp4"), f"http://127.0.0.1:{ours.getsockname()[1]}/a.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{place}\n#EXT-X-ENDLIST\n"
            for text in (hls, f"ffconcat version 1.0\nfile '{place}'\n", str(place)):
                for name in ("a.m3u8", "a.mp4"):
                    assert fault(server.restore(fields={"file": (name, text)})) == (415, "unsupported")
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


def test_a_full_server_says_when_to_come_back_and_hanging_up_frees_it(server):
    uploads = [http.client.HTTPConnection(server.url.removeprefix("http://")) for _ in range(8)]
    for upload in uploads:
        upload.request("POST", "/v1/models/deblur/restore", b"x", {"Content-Length": "100"})
    wait_for(lambda: server.metric("requests_held") == 8)
    reply = server.restore(PHOTO)
    assert (*fault(reply), reply.headers["Retry-After"]) == (503, "busy", "1")
    assert server.metric("requests_total", code="busy") >= 1
    assert server.restore(PHOTO, model="tiny").status == 200
    for upload in uploads:
        upload.close()
    wait_for(lambda: server.metric("requests_held") == 0)
    assert server.restore(PHOTO, headers={"Origin": server.url}).status == 200
