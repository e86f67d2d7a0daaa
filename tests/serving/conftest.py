import os
import shutil

import pytest

from .parts import PATIENCE_S, Served, tiny_upscaler


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    return tiny_upscaler(tmp_path_factory.mktemp("models") / "tiny.safetensors")


@pytest.fixture(scope="package")
def server(ray_cluster, tiny, tmp_path_factory):
    limits = ["--max-megabytes=6", "--max-megapixels=2", "--max-frames=300", "--max-clip-megapixels=60"]
    arguments = [f"--address={ray_cluster.address}", "--model=deblur", f"--model={tiny}", "--max-requests=8"]
    # Two threads, so that the images of a batch are really restored side by side.
    with Served(tmp_path_factory.mktemp("server"), *arguments, *limits, OMP_NUM_THREADS="2") as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE_S)

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser
