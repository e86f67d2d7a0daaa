"""Training and restoring go on after losing a driver, a worker or a whole node."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from clearway.data.prepare import Preparation
from clearway.media.storage import Location
from clearway.media.video import rgb_frames, write_clip
from clearway.weights import read_model, unpack

pytestmark = pytest.mark.slow
TINY = ["srn-deblur", "--small", "--set=crops.size_px=16", "--set=phases.warmup.steps=0"]


class Command:
    def __init__(self, log, *arguments):
        self.log = log
        with log.open("w") as sink:
            command = [sys.executable, "-m", "clearway", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=sink, stderr=sink)

    def wait_for(self, condition):
        deadline = time.monotonic() + 240
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.3)  # a condition may list a bucket, which keeps the server busy

    def finish(self):
        try:
            assert self.process.wait(300) == 0, self.log.read_text()
        finally:
            self.process.kill()
        return self.log.read_text()


def checkpoints(out):
    return sorted(name for name in (Location.of(out) / "checkpoints").stamps() if name.startswith("step"))


def test_two_workers_go_on_after_a_lost_driver_and_a_lost_worker(ray_cluster, dataset, tmp_path):
    from ray.util.state import list_actors

    out, steps = tmp_path / "run", 300
    arguments = ["train", *TINY, f"--steps={steps}", "--set=checkpoint_every=20", "--workers=2"]
    arguments += ["--data", dataset, "--out", out, "--address", ray_cluster.address]

    def workers():
        alive = list_actors(ray_cluster.dashboard, filters=[("state", "=", "ALIVE")])
        return [actor.pid for actor in alive if actor.class_name == "RayTrainWorker"]

    first = Command(tmp_path / "first.log", *arguments)
    first.wait_for(lambda: checkpoints(out))
    first.process.kill()
    while workers():
        time.sleep(0.2)
    saved = checkpoints(out)

    second = Command(tmp_path / "second.log", *arguments)
    second.wait_for(lambda: checkpoints(out)[-1] != saved[-1])
    os.kill(workers()[0], signal.SIGKILL)
    log = second.finish()
    assert f"Resuming at step {int(saved[-1][5:14])} of {steps}" in log and "A worker failed" in log
    # Adam counts its own steps, so a lost or a replayed state would show here.
    tensors, _ = unpack((out / "checkpoints" / checkpoints(out)[-1]).read_bytes(), "", "checkpoint", 1)
    assert {count.item() for name, count in tensors.items() if name.endswith(":step")} == {steps}
    assert read_model(str(out)).card.steps == steps


def test_training_and_a_restore_on_s3_outlive_a_node(bare_head, bucket, photos, tmp_path):
    store, on_ray = Location.of(bucket), ["--address", bare_head.address]
    Preparation.plan([Location.of(photos)], store / "data").write()
    frames = np.random.default_rng(0).integers(0, 256, (600, 1, 1, 3), np.uint8).repeat(32, 1).repeat(32, 2)
    frames[:, ::4] //= 2
    write_clip(store / "footage/long.mp4", frames, 25, 20)
    node = bare_head.add_node(cpus=2)

    options = ["--steps=100", "--set=checkpoint_every=20", "--data", store / "data", "--out", store / "run"]
    training = Command(tmp_path / "train.log", "train", *TINY, *options, *on_ray)
    training.wait_for(lambda: checkpoints(f"{bucket}/run"))
    node.kill()
    node = bare_head.add_node(cpus=2)
    assert "Resuming at step" in training.finish()
    assert read_model(f"{bucket}/run").card.steps == 100

    places = [store / "footage", store / "restored", "--model", store / "run"]
    restoring = Command(tmp_path / "restore.log", "restore", *places, *on_ray)
    restoring.wait_for(lambda: any(name.endswith(".part") for name in (store / "restored").stamps()))
    node.kill()
    assert not (store / "restored/long.mp4").exists()
    bare_head.add_node(cpus=2)
    assert "1 restored" in restoring.finish()
    restored = np.array(list(rgb_frames(store / "restored/long.mp4")))
    np.testing.assert_allclose(restored.mean((1, 2)), frames.mean((1, 2)), atol=25)


def test_a_killed_sweep_resumes_and_reports_a_diverging_trial(ray_cluster, dataset, tmp_path):
    out, key = tmp_path / "sweep", "phases.adversarial.optimiser.lr"
    arguments = ["tune", *TINY, "--steps=8", "--trials=2", "--workers=0", f"--search={key}=1e29:1e30"]
    arguments += ["--data", dataset, "--out", out, "--address", ray_cluster.address]

    def trials():
        return json.loads((out / "sweep.json").read_text())["trials"]

    first = Command(tmp_path / "first.log", *arguments)
    first.wait_for(lambda: (out / "sweep.json").exists() and len(trials()) == 2)
    first.process.kill()
    started = trials()
    assert {trial["state"] for trial in started.values()} != {"finished", "diverged"}
    log = Command(tmp_path / "second.log", *arguments).finish()
    assert trials().keys() == started.keys()
    states = {name: trial["state"] for name, trial in trials().items()}  # both start at once, in either order
    assert states.pop("recipe") == "finished" and list(states.values()) == ["diverged"]
    assert "Traceback" not in log and "diverged: " in (out / "results.md").read_text()
    assert read_model(str(out)).card.recipe.phases["adversarial"].optimiser.lr == 1e-4
