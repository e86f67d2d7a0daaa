"""Overload, odd requests and dying replicas."""

import glob
import http.client
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from .parts import (
    PATIENCE_S,
    archive,
    assert_same_outputs,
    clip,
    encoded,
    fault,
    replica_pids,
    scene,
    wait_for,
)

pytestmark = pytest.mark.slow


def uploads():
    return list(Path(tempfile.gettempdir()).glob("clearway-upload-*"))


def resident_mb(pids):
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def test_at_ten_times_capacity_every_reply_is_200_or_503_and_memory_stays_flat(server, ray_cluster):
    body = encoded(scene(), "JPEG") + bytes(2_000_000)
    pids = [server.process.pid, *replica_pids(ray_cluster, "tiny")]

    def ask(index):
        reply = server.restore(body, model="tiny", headers={"Connection": "close"} if index % 2 else {})
        return 200 if reply.status == 200 else (*fault(reply), reply.headers["Retry-After"])

    with ThreadPoolExecutor(80) as pool:
        replies, before_mb = set(pool.map(ask, range(400))), resident_mb(pids)
        replies |= set(pool.map(ask, range(1200)))
    assert replies == {200, (503, "busy", "1")}
    assert resident_mb(pids) - before_mb < 100  # of the 2,400 MB that were sent
    assert server.metric("requests_held", "tiny") == 0


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_spec(server, tmp_path):
    # With any other name, a request would get no further than its 404.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "deblur"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = ["schemathesis", "run", f"{server.url}/openapi.json", f"--checks={checks}", "--max-examples=50"]
    command += ["--phases=coverage,fuzzing", "--request-timeout=120", "--suppress-health-check=all"]
    reached = server.metric("batch_size_count")
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
    assert server.metric("batch_size_count") > reached


def test_damaged_files_never_give_a_server_error(server, tmp_path):
    """Schemathesis's bodies are never nearly an image, so they reach no decoder."""
    formats = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
    files = [encoded(scene(16, 16), format) for format in formats]
    files.append(clip(tmp_path / "a.mp4", 2, (16, 16)).read_bytes())
    rng, statuses = np.random.default_rng(0), set()
    for file in files * 15:
        damaged = np.frombuffer(file, np.uint8).copy()
        damaged[rng.integers(len(file), size=3) // rng.choice([1, 8])] = rng.integers(256, size=3)
        statuses.add(server.restore(damaged.tobytes(), "region=0,0,16,16", model="tiny").status)
    assert {200, 400} <= statuses <= {200, 400, 413, 415}


def test_a_clip_whose_client_hangs_up_is_dropped_and_deleted(server, tmp_path):
    body = clip(tmp_path / "a.mp4", 300, (512, 384)).read_bytes()
    client = http.client.HTTPConnection(server.url.removeprefix("http://"))
    client.request("POST", "/v1/models/deblur/restore?motion=9,0&quality=best", body)
    (folder,) = wait_for(uploads)
    assert server.restore(encoded(scene())).status == 200
    client.close()
    while folder.exists():
        assert not glob.glob(f"{folder}/.clearway/*/work/*.part")  # noqa: PTH207 (it is being deleted)
        time.sleep(0.01)
    assert server.metric("requests_held") == 0


def test_a_killed_replica_costs_a_bulk_run_nothing(server, ray_cluster, cli, tiny, tmp_path):
    source, served = archive(tmp_path / "in"), tmp_path / "served"
    (pid,) = replica_pids(ray_cluster, "tiny")
    command = [sys.executable, "-m", "clearway", "restore", source, served, "--lossless"]
    os.kill(pid, signal.SIGSTOP)  # so that the run cannot end before the kill
    with ThreadPoolExecutor() as pool:
        run = subprocess.Popen([*command, f"--server={server.url}", "--model=tiny", "--concurrency=6"])
        alongside = pool.submit(server.restore, (source / "cam.mp4").read_bytes(), model="tiny")
        wait_for(lambda: server.metric("requests_held", "tiny") == 7)
        os.kill(pid, signal.SIGCONT)
        wait_for(uploads)
        os.kill(pid, signal.SIGKILL)
        assert uploads()
        wait_for(lambda: server.ask("GET", "/healthz").status == 503)
        assert (run.wait(PATIENCE_S), alongside.result().status) == (0, 200)
    cli("restore", source, tmp_path / "local", "--model", tiny, "--lossless")
    assert_same_outputs(served, tmp_path / "local")
    assert not uploads()
    wait_for(lambda: server.ask("GET", "/healthz").status == 200)
