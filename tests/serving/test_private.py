"""A server with a token, on a cluster of its own, that has a model of every recipe."""

import importlib
import secrets
import signal

import grpc
import numpy as np
import pytest
from playwright.sync_api import expect

import clearway
from clearway.recipes import SHIPPED

from .parts import Served, Site, decoded, encoded, fault, scene, sha256, traffic, untrained, wait_for

pytestmark = pytest.mark.slow
TOKEN = secrets.token_hex(16)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("catalogue")


@pytest.fixture(scope="module")
def private(folder):
    models = [f"--model={untrained(folder / f'{recipe}.safetensors', recipe)}" for recipe in SHIPPED]
    # As for a user who has never set up Ray.
    unset = dict.fromkeys(["RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"], "")
    with Served(folder, *models, token=TOKEN, HOME=str(folder), RAY_TMPDIR="", **unset) as server:
        yield server


@pytest.mark.parametrize("recipe", SHIPPED)
def test_every_recipe_gives_its_own_pixels(private, folder, recipe):
    expected = clearway.load(folder / f"{recipe}.safetensors")(scene(45, 31))
    assert np.abs(decoded(private.restore(encoded(scene(45, 31)), model=recipe).data) - expected).max() <= 1


def test_only_the_page_the_docs_and_readiness_need_no_token(private):
    for stranger in (Site(private.url), Site(private.url, TOKEN[:-1]), Site(private.url, "é")):
        for path, methods in stranger.ask("GET", "/openapi.json").json()["paths"].items():
            reply = stranger.ask(*methods, path.format(name="deblur"))
            assert path == "/healthz" or fault(reply) == (401, "unauthorized")
        assert {stranger.ask("GET", path).status for path in ("/", "/docs", "/healthz")} == {200}
    assert private.ask("GET", "/v1/models", {"Host": "behind-a-proxy.test"}).status == 200


def test_a_bulk_run_takes_the_token_from_the_environment(private, cli, photos, tmp_path, monkeypatch):
    command = ["restore", photos / "00.png", tmp_path, "--server", private.url]
    assert "set CLEARWAY_TOKEN" in cli(*command).err
    monkeypatch.setenv("CLEARWAY_TOKEN", TOKEN)
    assert cli(*command).status == 0


def test_the_page_asks_for_the_token(private, browser):
    with browser.new_page() as tab:
        tab.goto(private.url)
        for token in ("wrong é", TOKEN):
            tab.get_by_label("Access token").fill(token)
            tab.keyboard.press("Enter")
            expect(tab.get_by_role("alert", include_hidden=True)).to_have_text(
                "" if token == TOKEN else "Cannot use this server: the token is wrong."
            )
        expect(tab.get_by_role("option")).to_have_count(len(SHIPPED))


def test_the_only_ports_beyond_loopback_are_the_replicas_and_they_want_rays_token(private):
    importlib.import_module("ray")  # which puts its own copy of psutil on the path
    psutil = importlib.import_module("psutil")
    ours = psutil.Process(private.process.pid)
    listening = [c for p in (ours, *ours.children(True)) for c in p.net_connections() if c.status == "LISTEN"]
    ports = [c.laddr.port for c in listening if not c.laddr.ip.endswith("127.0.0.1")]
    assert len(ports) == len(SHIPPED)
    with grpc.insecure_channel(f"127.0.0.1:{ports[0]}") as channel, pytest.raises(grpc.RpcError) as refused:
        channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=60)
    assert refused.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_model_is_replaced_without_dropping_a_request_and_never_by_a_broken_file(private, folder):
    file = folder / "upscale.safetensors"
    old = sha256(file)
    with traffic(private, "upscale") as seen:
        file.write_bytes(b"half a file")
        private.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: seen and "Model upscale stays as it was" in private.log.read_text())
        new = sha256(untrained(file, "upscale", seed=1))
        private.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: f"Model upscale is {new[:12]}" in private.log.read_text() and (200, new) in seen)
    assert seen == {(200, old), (200, new)}
    assert new in {model["sha256"] for model in private.ask("GET", "/v1/models").json()}
