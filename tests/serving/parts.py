"""A real server and its clients, and files to send it."""

import io
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import av
import cv2
import numpy as np
import pytest
import torch
import urllib3
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from clearway.media.storage import Location
from clearway.media.video import write_clip
from clearway.recipes import read_recipe
from clearway.weights import Card, write_model

PATIENCE_S = 300


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Site:
    def __init__(self, url, token=None):
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"} if token else {}
        self.pool = urllib3.PoolManager(maxsize=100, retries=False, timeout=PATIENCE_S)

    def ask(self, method, path, headers=None, **options):
        return self.pool.request(method, self.url + path, headers=self.headers | (headers or {}), **options)

    def restore(self, body=None, query="", model="deblur", **options):
        return self.ask("POST", f"/v1/models/{model}/restore?{query}", body=body, **options)

    def metric(self, name, model="deblur", **labels):
        families = text_string_to_metric_families(self.ask("GET", "/metrics").data.decode())
        wanted = (f"clearway_{name}", labels | {"model": model})
        return sum(s.value for family in families for s in family.samples if (s.name, s.labels) == wanted)


class Served(Site):
    """`clearway serve`, from when it is ready until the block ends."""

    def __init__(self, folder, *arguments, token=None, **environment):
        self.log = folder / "log"
        command = [sys.executable, "-m", "clearway", "serve", "--port=0", *map(str, arguments)]
        environment = os.environ | {"CLEARWAY_TOKEN": token or ""} | environment
        environment = {name: value for name, value in environment.items() if value}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment)
        super().__init__(self.process.stdout.readline().decode().strip(), token)
        if not self.url:
            pytest.fail(f"The server did not start:\n{self.log.read_text()[-3000:]}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.communicate(timeout=PATIENCE_S)
        finally:
            self.process.kill()
        assert self.process.returncode == 0, self.log.read_text()[-3000:]


def untrained(file, recipe, *changes, seed=0):
    torch.manual_seed(seed)
    recipe = read_recipe(recipe, small=True, changes=list(changes))
    card = Card(recipe=recipe, data_sources=[], steps=0, training_s=0, validation={})
    write_model(Location.of(file), recipe.generator.build(), card)
    return file


def tiny_upscaler(file, seed=0):
    return untrained(file, "edge-srgan", 'generator={kind="srresnet",width=4,blocks=1}', seed=seed)


def scene(width=96, height=64, shift=0):
    coarse = np.random.default_rng(0).integers(30, 226, (height // 6 + 1, width // 6 + 1, 3), np.uint8)
    return np.roll(cv2.resize(coarse, (width, height)), shift, axis=1)


def encoded(pixels, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data))).astype(int)


def clip(file, frames=6, size=(64, 48)):
    write_clip(Location.of(file), (scene(*size, shift) for shift in range(frames)), fps=25, crf=18)
    return file


def fault(reply):
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json()["message"]
    return reply.status, reply.json()["code"]


def archive(folder):
    """Twelve images, and a video of three segments."""
    (folder / "day").mkdir(parents=True)
    for index in range(12):
        format = ("png", "jpeg", "tiff")[index % 3]
        (folder / f"day/{index}.{format}").write_bytes(encoded(scene(40 + index, 30), format))
    with av.open(folder / "cam.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=32, height=32, gop_size=16)
        for shift in range(150):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(32, 32, shift))))
        container.mux(stream.encode())
    return folder


def assert_same_outputs(ours, theirs):
    """To one grey level, and with the same records."""

    def pixels(file):
        with av.open(file) as container:
            return np.stack([frame.to_ndarray(format="gray") for frame in container.decode()]).astype(int)

    def records(folder):
        found = [json.loads(file.read_text()) for file in sorted(folder.rglob("*.record/*.json"))]
        return [record | {"created": None, "outputs": list(record["outputs"])} for record in found]

    assert records(ours) == records(theirs) != []
    for file in Location.of(theirs).files():
        relative = file.relative_to(Location.of(theirs))
        assert np.abs(pixels(ours / relative) - pixels(theirs / relative)).max() <= 1, relative


def replica_pids(cluster, model):
    dashboard = Site(cluster.dashboard, os.environ["RAY_AUTH_TOKEN"])
    applications = dashboard.ask("GET", "/api/serve/applications/").json()["applications"]
    (application,) = (applications[name] for name in applications if name.startswith(f"{model}-"))
    return [replica["pid"] for replica in application["deployments"]["Replica"]["replicas"]]


@contextmanager
def traffic(site, model, clients=4):
    """Requests without a pause. The set has each reply's status and model."""
    seen, stop, photo = set(), threading.Event(), encoded(scene())

    def client():
        while not stop.wait(0.02):
            reply = site.restore(photo, model=model)
            seen.add((reply.status, reply.headers.get("Clearway-Model-SHA256")))

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        try:
            yield seen
        finally:
            stop.set()
    for each in running:
        each.result()


def sha256(file):
    return Location.of(file).sha256()
