"""Runs on Ray, and runs that are broken part of the way through, give what an unbroken local run gives."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clearway.media.storage import Location

ROOT = Path(__file__).parents[2]


class Archive:
    def __init__(self, cli, media, folder):
        self.cli, self.media, self.folder, self.source = cli, media, folder, folder / "in"
        media.video(self.source / "long.mp4", 400, sound="aac")
        for index in range(4):
            Image.fromarray(media.scene(index)).save(self.source / f"photo{index}.png")

    def start(self, destination, *options, **popen):
        command = [
            sys.executable,
            "-m",
            "clearway",
            "restore",
            self.source,
            destination,
            *self.media.CHANGED,
            *options,
        ]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen)

    def wait_for_a_part(self, process, destination):
        while not (parts := self.parts(destination)):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        return parts

    @staticmethod
    def parts(destination):
        return [name for name in Location.of(destination).stamps() if name.endswith(".part")]

    def finish(self, destination):
        assert self.cli("restore", self.source, destination, *self.media.CHANGED).status == 0

    def check(self, destination):
        self.finish(self.folder / "unbroken")
        made, copy = Location.of(destination).files(), self.folder / "copy"
        assert [file.name for file in made] == sorted(file.name for file in self.source.iterdir())
        for file in made:
            copy.write_bytes(file.read_bytes())
            wanted = self.folder / "unbroken" / file.name
            assert np.abs(self.media.pixels(copy) - self.media.pixels(wanted)).mean() < 0.5
            assert [f.time for f in self.media.frames(copy)] == [f.time for f in self.media.frames(wanted)]
        assert self.cli("verify", destination).status == 0 and not self.parts(destination)


@pytest.fixture
def archive(cli, media, tmp_path):
    return Archive(cli, media, tmp_path)


def test_the_job_on_ray(archive, ray_cluster, tmp_path):
    job = [ROOT / "jobs/restore_archive.py", archive.source, tmp_path / "out", *archive.media.CHANGED]
    run = subprocess.run(
        job, env=os.environ | {"RAY_ADDRESS": ray_cluster.address}, capture_output=True, text=True
    )
    assert run.stdout.startswith("5 restored"), run.stdout + run.stderr
    archive.check(tmp_path / "out")


@pytest.mark.slow
def test_a_killed_process_resumes_within_the_video(archive, tmp_path, monkeypatch):
    from clearway.restoring import stages

    process = archive.start(tmp_path / "out")
    archive.wait_for_a_part(process, tmp_path / "out")
    process.kill()
    process.wait()
    assert not (tmp_path / "out/long.mp4").exists()
    redone, restore_piece = [], stages.Worker.restore_piece
    monkeypatch.setattr(
        stages.Worker, "restore_piece", lambda self, piece: redone.append(piece) or restore_piece(self, piece)
    )
    archive.finish(tmp_path / "out")
    assert min(piece.segment.index for piece in redone) > 0
    archive.check(tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("room_bytes", [3_000, 150_000])
def test_a_disk_that_takes_no_more(room_bytes, archive, tmp_path):
    process = archive.start(
        tmp_path / "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes,) * 2)
    )
    errors = process.communicate()[1]
    assert process.returncode == 1 and "Cannot write" in errors and "Traceback" not in errors
    assert not (tmp_path / "out/long.mp4").exists()
    archive.finish(tmp_path / "out")
    archive.check(tmp_path / "out")


@pytest.mark.slow
def test_a_killed_s3_server(archive, s3_server, bucket):
    process = archive.start(f"{bucket}/out")
    archive.wait_for_a_part(process, f"{bucket}/out")
    s3_server.kill()
    errors = process.communicate()[1]
    s3_server.start()
    assert process.returncode == 1 and "Stopping" in errors and "Traceback" not in errors
    archive.finish(f"{bucket}/out")
    archive.check(f"{bucket}/out")


@pytest.mark.slow
def test_a_killed_ray_worker(archive, ray_cluster, tmp_path):
    from ray.util.state import list_actors

    process = archive.start(tmp_path / "out", "--address", ray_cluster.address)
    archive.wait_for_a_part(process, tmp_path / "out")
    actors = list_actors(ray_cluster.dashboard, filters=[("state", "=", "ALIVE")])
    os.kill(next(actor.pid for actor in actors if "ModelActor" in actor.class_name), signal.SIGKILL)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    archive.check(tmp_path / "out")
