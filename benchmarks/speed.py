"""Every feature's speed in Python, from the command line and as a Ray job, beside its peer or its limit.

    CLEARWAY_DATA=... PYTHONPATH=runs/peers python benchmarks/speed.py [SECTION]...

It needs a quiet machine. `stills` and `upscale` also need the peers, which peers.py says how to install.
"""

import functools
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np
import torch
from av.video.frame import PictureType
from harness import Cost, command, data, process, run_sections, seconds, typical_s

import clearway
from clearway.cluster.session import connect
from clearway.devices import fast_precision
from clearway.media.storage import Location
from clearway.recipes import read_recipe
from clearway.restoring.restorer import Restorer
from clearway.samples.traffic import write_photos
from clearway.training.batches import local_batches
from clearway.training.checkpoints import FORMAT_VERSION, checkpoint_files
from clearway.training.loop import Trainer, chunks_left
from clearway.training.run import Run
from clearway.training.step import Step
from clearway.weights.container import read_fields

ROOT = Path(__file__).resolve().parents[1]
CPU = torch.device("cpu")
HAS_BF16 = "torch.cpu._is_avx512_bf16_supported"
FP32_COMMAND = f"import torch, clearway.cli; {HAS_BF16} = lambda: False; clearway.cli.main()"
SMALL_IMAGE, CLIP = "bench/vehicles/mixed/000.jpg", "bench/clip/blurred.mp4"


def precision() -> str:
    with fast_precision(CPU):
        return "bf16" if torch.is_autocast_enabled("cpu") else "fp32"


def precisions() -> Iterator[str]:
    """Each that this processor has, in force until the next is asked for."""
    if precision() == "bf16":
        yield precision()
    with patch(HAS_BF16, return_value=False):
        yield precision()


def restore(source: Path, destination: Path, *options: str) -> Cost:
    """The command, in the precision that is in force here."""
    start = ["-c", FP32_COMMAND] if precision() == "fp32" else ["-m", "clearway"]
    return process(sys.executable, *start, "restore", source, destination, "--device=cpu", *options)


def images(folder: str, count: int) -> list[np.ndarray]:
    files = sorted(data(folder).iterdir())[:count]
    return [np.asarray(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)) for file in files]


def peer_s(name: str) -> float:
    return json.loads(process(sys.executable, ROOT / "benchmarks/peers.py", name).stdout)[name]


def commands(scratch: Path) -> Iterator[str]:
    """The best of three, since the first may wait for the disk."""
    yield f"--help: {min(command('--help').wall_s for _ in range(3)):.2f} s"
    for model in ("deblur", "upscale"):
        costs = (restore(data(SMALL_IMAGE), scratch / f"{model}{n}.jpg", "--model", model) for n in range(3))
        yield f"{model}, one 320×256 image from command to file: {min(cost.wall_s for cost in costs):.2f} s"
    yield f"models: {command('models')}"
    yield f"export upscale: {command('export', 'upscale', scratch / 'upscale.onnx')}"


def stills(scratch: Path) -> Iterator[str]:
    small, large = images("bench/vehicles/mixed", 9), images("bench/gopro/blurred", 4)
    nafnet_s, restorer = peer_s("NAFNet-32"), clearway.load("deblur", "cpu")
    yield f"NAFNet-32, fp32: 720p in {1000 * nafnet_s:.0f} ms"
    for kind in precisions():
        for quality in ("fast", "best"):
            call = functools.partial(restorer.restore, quality=quality)
            small_s, large_s = typical_s(call, small), typical_s(call, 2 * large)
            yield (
                f"deblur, {quality}, {kind}: 320×256 in {1000 * small_s:.0f} ms, 720p in "
                f"{1000 * large_s:.0f} ms, which is {nafnet_s / large_s:.1f} times NAFNet-32's speed"
            )
    for title, is_small in (("srn-deblur --small", True), ("srn-deblur", False)):
        srn = Restorer(read_recipe("srn-deblur", is_small).generator.build(), title, device="cpu")
        on_large = f", 720p in {1000 * typical_s(srn, large[:3]):.0f} ms" if is_small else ""
        yield f"{title}, {precision()}: 320×256 in {1000 * typical_s(srn, small[:3]):.0f} ms{on_large}"
    for folder, title in (("vehicles/mixed", "120 images of 320×256"), ("gopro/blurred", "four of 720p")):
        yield f"the command, {title}: {restore(data('bench') / folder, scratch / folder)}"


def upscale(scratch: Path) -> Iterator[str]:
    large = images("bench/gopro/sharp", 4)
    small = [cv2.resize(image, (320, 180), interpolation=cv2.INTER_AREA) for image in large] * 3
    span_s, restorer = peer_s("SPAN-28"), clearway.load("upscale", "cpu")
    yield f"SPAN-28, fp32: from 320×180 in {1000 * span_s:.0f} ms"
    for kind in precisions():
        small_s, large_s = typical_s(restorer, small), typical_s(restorer, large[:3])
        yield (
            f"{kind}: from 320×180 in {1000 * small_s:.0f} ms, which is {span_s / small_s:.1f} times "
            f"SPAN-28's speed; from 720p in {1000 * large_s:.0f} ms"
        )
    cost = restore(data("bench/fields/x4"), scratch / "fields", "--model=upscale")
    yield f"the command, 60 field images: {cost}"


def transcode(source: Path, destination: Path) -> None:
    """On every core, as FFmpeg's own command would."""
    with av.open(source) as reader, av.open(destination, "w") as writer:
        video = reader.streams.video[0].codec_context
        options = {"preset": "veryfast", "crf": "18"}
        stream = writer.add_stream(
            "libx264", video.framerate, options, width=video.width, height=video.height
        )
        video.thread_type = stream.codec_context.thread_type = "AUTO"
        for frame in reader.decode(video=0):
            frame.pict_type = PictureType.NONE  # or the encoder would copy the source's frame types
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode())


def video(scratch: Path) -> Iterator[str]:
    """The command's start-up is that of a flat image, which the model is never run on."""
    cv2.imwrite(str(scratch / "flat.png"), np.zeros((8, 8), np.uint8))
    start_up_s = min(restore(scratch / "flat.png", scratch / f"{n}.png").wall_s for n in range(2))
    yield f"start-up: {start_up_s:.1f} s"

    def line(name: str, *options: str) -> str:
        with av.open(data(name)) as reader:
            frames = reader.streams.video[0].frames
        whole_s = restore(data(name), scratch / f"{secrets.token_hex(4)}.mp4", *options).wall_s
        own_s, bare_s = whole_s - start_up_s, seconds(transcode, data(name), scratch / "bare.mp4")
        return (
            f"{' '.join([name, *options])}, {frames} frames, {precision()}: {frames / own_s:.1f} frames/s "
            f"({frames / whole_s:.1f} with start-up); a bare transcode, {frames / bare_s:.0f}: "
            f"{own_s / bare_s:.1f} times its time"
        )

    yield from (line(CLIP) for _ in precisions())
    yield line("footage/highway-720p.mp4")
    yield line("footage/jamcam-1.mp4")
    yield line("footage/jamcam-1.mp4", "--model=upscale")


@contextmanager
def own_head() -> Iterator[None]:
    """A Ray head on loopback, which `ray job submit` finds through the environment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = ["ray", "start", "--head", "--block", "--port=0", f"--dashboard-port={port}"]
    with tempfile.TemporaryDirectory(prefix="ray") as folder, patch.dict(os.environ):
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(RAY_TMPDIR=folder, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(16))
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        head = subprocess.Popen(start, cwd=ROOT, stdout=subprocess.DEVNULL, start_new_session=True)
        try:
            while not Path(folder, "ray/ray_current_cluster").exists():
                if head.poll() is not None:
                    sys.exit("The Ray head did not start")
                time.sleep(0.2)
            os.environ["RAY_ADDRESS"] = f"http://127.0.0.1:{port}"
            yield
        finally:
            if head.poll() is None:
                os.killpg(head.pid, signal.SIGKILL)
                head.wait()


def jobs(scratch: Path) -> Iterator[str]:
    """From `ray job submit` to its end, on a head that is already up."""
    write_photos(Location.of(scratch / "photos"))
    tiny = ["--small", "--steps=8", "--data", scratch / "photos"]
    cases = {
        "restore one 320×256 image": ["restore_archive", data(SMALL_IMAGE), scratch / "image.jpg"],
        f"restore {CLIP}": ["restore_archive", data(CLIP), scratch / "clip.mp4"],
        "train upscale for 8 steps": ["train_upscale", *tiny, "--out", scratch / "run"],
        "tune upscale, two trials of 8 steps": [
            *("tune_loss_weights", "--recipe=upscale", "--trials=2", "--workers=0"),
            *(*tiny, "--out", scratch / "sweep"),
        ],
    }
    submit = ["ray", "job", "submit", "--"]
    with own_head():
        yield f"a job that does nothing: {process(*submit, 'true').wall_s:.1f} s"
        for title, (script, *options) in cases.items():
            yield f"{title}: {process(*submit, f'jobs/{script}.py', *options).wall_s:.1f} s"


def training(scratch: Path) -> Iterator[str]:
    """The refiner of `deblur` once it has started, on the threads that one Ray worker gets here."""
    changes = ["phases.estimate.steps=0", "phases.refine.steps=240", "phases.adversarial.steps=0"]
    changes += ["phases.video.steps=0", "checkpoint_every=120"]
    run = Run.plan("deblur", str(data("train/general")), str(scratch), changes=changes)
    connect(None)
    import ray

    from clearway.cluster.train import checked_placement, train_on_cluster

    train_on_cluster(run, 1, "cpu")
    first, last = (read_fields(file, "checkpoint", FORMAT_VERSION) for file in checkpoint_files(run))
    on_ray = (last["step"] - first["step"]) / (last["training_s"] - first["training_s"])
    threads, own_threads = max(1, int(checked_placement(run, 1, "cpu").cpus_each)), torch.get_num_threads()
    ray.shutdown()

    torch.set_num_threads(threads)
    batch, trainer = next(local_batches(chunks_left(run, 0, 1)[0], CPU)), Trainer(run, CPU)
    step = Step(run.recipe, run.recipe.phases["refine"], trainer.generator, None)
    bare = 1 / typical_s(functools.partial(step, batch), range(30))
    torch.set_num_threads(own_threads)
    yield f"{on_ray:.2f} steps/s through Ray, {bare:.2f} on a batch in memory: {on_ray / bare:.0%}"


if __name__ == "__main__":
    run_sections(__doc__, commands, stills, upscale, video, jobs, training)
