import socket

import pytest

from clearway.media.storage import Location
from clearway.media.video.segments import cut
from clearway.media.video.source import open_video
from clearway.restoring.options import Options
from clearway.restoring.wire import Order, SentSegment, pack, unpack

from .parts import archive, assert_same_outputs, clip, encoded, fault, scene


def test_a_run_through_the_server_is_a_local_run(server, cli, tiny, tmp_path):
    source, served, local = archive(tmp_path / "in"), tmp_path / "served", tmp_path / "local"
    (source / "broken.png").write_bytes(encoded(scene())[:200])
    # More at once than the server holds, so some are turned away and sent again.
    remote = ["--server", server.url, "--model=tiny", "--concurrency=12", "--lossless", "--quality=fast"]
    result = cli("restore", source, served, *remote)
    assert (result.status, result.out) == (1, f"13 restored, 0 already done, 0 skipped, 1 failed: {served}\n")
    assert "broken.png: damaged PNG" in result.err
    cli("restore", source, local, "--model", tiny, *remote[-2:])
    assert_same_outputs(served, local)
    assert cli("verify", served, "--model", tiny).out == "13 verified, 0 failed\n"
    assert cli("restore", source, local, *remote).out.startswith("0 restored, 13 already done")


def test_a_wrong_call_is_told_at_once(server, cli, photos, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for arguments, cause in [
            ([f"http://127.0.0.1:{closed.getsockname()[1]}"], "no answer"),
            (["localhost:8000"], "takes a URL"),
            ([server.url, "--model=upscale"], "it has deblur, tiny"),
            ([server.url, "--model=tiny", "--motion=5,0"], "does not estimate motion"),
            ([server.url, "--device=cpu"], "do not apply"),
        ]:
            result = cli("restore", photos, tmp_path, "--server", *arguments)
            assert (result.status, cause in result.err) == (2, True), result.err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def segment(tmp_path):
    with open_video(Location.of(clip(tmp_path / "a.mp4"))) as source:
        return next(cut(source))


def message_of(segment, sha256=""):
    order = Order(model_sha256=sha256, options=Options(quality="best"), segment=SentSegment.of(segment))
    return pack(order, *(packet.data for packet in segment.packets))


def test_a_segment_crosses_the_wire_unchanged(segment):
    order, data = unpack(Order, message_of(segment))
    assert (order.segment.with_data(data), order.options) == (segment, Options(quality="best"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"version 1", b"version 2", (400, "bad_request")),
        (b'"width":64', b'"options":{},"width":64', (400, "bad_request")),
        (b'"quality":"best"', b'"quality":"fine"', (400, "bad_request")),
        (b'"model_sha256":"', b'"model_sha256":"0', (409, "model_replaced")),
        (b'"width":64', b'"width":64000', (413, "too_large")),
        (b'{"codec":"h264"', b'{"codec":"aac"', (400, "cannot_restore")),
        (b'{"codec":"h264"', b'{"codec":"none"', (400, "cannot_restore")),
        (b'"yuv420p"', b'"none-such"', (400, "cannot_restore")),
        (b'"is_shown":true', b'"is_shown":false', (400, "cannot_restore")),
    ],
)
def test_a_wrong_order_is_refused(server, segment, old, new, expected):
    message = message_of(segment, server.ask("GET", "/v1/models").json()[0]["sha256"])
    assert fault(server.ask("POST", "/v1/models/deblur/work", body=message.replace(old, new))) == expected
