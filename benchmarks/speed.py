"""Restoring and training speed, each beside a bare baseline: python benchmarks/speed.py [SECTION]...

Needs CLEARWAY_DATA, and a quiet machine.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import torch

import clearway
from clearway.cluster.session import connect
from clearway.training.batches import local_batches
from clearway.training.checkpoints import checkpoint_files
from clearway.training.loop import Trainer, chunks_left
from clearway.training.run import Run
from clearway.training.step import Step
from clearway.weights import unpack

DATA = Path(os.environ["CLEARWAY_DATA"])


def seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "clearway", *map(str, arguments)], check=True, capture_output=True)


def transcode(source: Path, destination: Path) -> None:
    with av.open(source) as reader, av.open(destination, "w") as writer:
        video = reader.streams.video[0].codec_context
        options = {"preset": "veryfast", "crf": "18"}
        stream = writer.add_stream(
            "libx264", video.framerate, options, width=video.width, height=video.height
        )
        for frame in reader.decode(video=0):
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode())


def video(scratch: Path) -> Iterator[str]:
    """The command's start-up is that of a flat image, which the model is never run on."""
    cv2.imwrite(str(scratch / "flat.png"), torch.zeros(8, 8).byte().numpy())
    start_up_s = min(
        seconds(command, "restore", scratch / "flat.png", scratch / f"{n}.png") for n in range(2)
    )
    yield f"start-up: {start_up_s:.1f} s"
    for name in ("footage/highway-720p", "bench/clip/blurred", "footage/jamcam-1"):
        source = DATA / f"{name}.mp4"
        with av.open(source) as reader:
            frames = reader.streams.video[0].frames
        whole_s = seconds(command, "restore", source, scratch / source.name)
        bare_s = seconds(transcode, source, scratch / "bare.mp4")
        yield (
            f"{name}, {frames} frames: {frames / (whole_s - start_up_s):.1f} frames/s, "
            f"{frames / whole_s:.1f} with start-up; a bare transcode, {frames / bare_s:.0f}"
        )
    yield f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB"


def stills(scratch: Path) -> Iterator[str]:
    restorer = clearway.load()
    for track in ("vehicles/mixed", "gopro/blurred"):
        files = sorted((DATA / "bench" / track).iterdir())[:10]
        images = (cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files)
        call_s = statistics.median(seconds(restorer, image) for image in images)
        command_s = seconds(command, "restore", files[0], scratch / f"{Path(track).name}.png")
        yield f"{track}: {1000 * call_s:.0f} ms in Python, {command_s:.1f} s from command to file"
    yield f"--help: {seconds(command, '--help'):.2f} s"


def training(scratch: Path) -> Iterator[str]:
    """The refiner of `deblur`, on the threads that one Ray worker gets here."""
    changes = ["phases.estimate.steps=0", "phases.refine.steps=250", "phases.adversarial.steps=0"]
    changes += ["checkpoint_every=125"]
    run = Run.plan("deblur", str(DATA / "train/general"), str(scratch), changes=changes)
    connect(None)
    from clearway.cluster.train import checked_placement, train_on_cluster

    train_on_cluster(run, 1, "cpu")
    first, last = (unpack(file.read_bytes(), "", "checkpoint", 1)[1] for file in checkpoint_files(run))
    on_ray = (last["step"] - first["step"]) / (last["training_s"] - first["training_s"])

    torch.set_num_threads(max(1, int(checked_placement(run, 1, "cpu").cpus_each)))
    cpu = torch.device("cpu")
    batch, trainer = next(local_batches(chunks_left(run, 0, 1)[0], cpu)), Trainer(run, cpu)
    step = Step(run.recipe, run.recipe.phases["refine"], trainer.generator, None)
    bare = 1 / statistics.median(seconds(step, batch, index) for index in range(40))
    yield f"{on_ray:.2f} steps/s through Ray, {bare:.2f} on a batch in memory: {on_ray / bare:.0%}"


SECTIONS = {section.__name__: section for section in (video, stills, training)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    for name in parser.parse_args().sections or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            for line in SECTIONS[name](Path(folder)):
                print(line, flush=True)
