"""HTTP beside the same work in this process, on 720p JPEGs: python benchmarks/serving.py [SECTION]...

Needs CLEARWAY_DATA, and a quiet machine.
"""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import urllib3
from harness import data, run_sections, seconds

import clearway
from clearway.media.storage import Location
from clearway.media.video import rgb_frames
from clearway.restoring.options import Options
from clearway.restoring.overlap import overlapped
from clearway.restoring.stills import restore_image

PICTURES, CLIENTS, LOAD_S = 8, 16, 12

Restore = Callable[[bytes], object]


def jpegs() -> dict[str, list[bytes]]:
    """The less that the model has to do, the more the server's own cost shows."""

    def encoded(pictures: Iterable[np.ndarray]) -> list[bytes]:
        chosen = itertools.islice(pictures, PICTURES)
        return [
            cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
            for rgb in chosen
        ]

    blurred = (
        cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in sorted(data("bench/gopro/blurred").iterdir())
    )
    return {
        "blurred all over": encoded(picture for picture in blurred if picture is not None),
        "a fixed camera": encoded(rgb_frames(Location.of(data("footage/highway-720p.mp4")), every=10)),
    }


def in_process() -> Restore:
    restorer = clearway.load()
    return lambda jpeg: restore_image(restorer, jpeg, Options())


@contextmanager
def served() -> Iterator[Callable[[bytes], tuple[float, float]]]:
    """A request, which gives its seconds: in all, and in the restore itself."""
    command = [sys.executable, "-m", "clearway", "serve", "--port=0", "--model=deblur"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url, pool = server.stdout.readline().strip(), urllib3.PoolManager(maxsize=CLIENTS, retries=False)

        def request(jpeg: bytes) -> tuple[float, float]:
            started = time.perf_counter()
            reply = pool.request("POST", f"{url}/v1/models/deblur/restore", jpeg)
            assert reply.status == 200, reply.data
            return time.perf_counter() - started, float(
                reply.headers["Server-Timing"].partition("=")[2]
            ) / 1000

        try:
            yield request
        finally:
            server.terminate()


def alone(scratch: Path) -> Iterator[str]:
    local = in_process()
    with served() as request:
        for name, files in jpegs().items():
            local(files[0]), request(files[0])
            times_s = []
            for jpeg in files * 3:
                local_s = seconds(local, jpeg)
                time.sleep(0.1)  # PyTorch's threads spin for a while after their work
                whole_s, working_s = request(jpeg)
                times_s.append((local_s, whole_s - local_s, whole_s - working_s))
                time.sleep(0.1)
            local_ms, more_ms, outside_ms = 1000 * np.median(times_s, axis=0)
            yield (
                f"{name}: {local_ms:.0f} ms in process, and {more_ms:.1f} ms more over HTTP; "
                f"by the server's own timing, {outside_ms:.1f} ms lie outside the restore"
            )


def rate(each_of: Callable[[list[bytes]], Iterable[object]], files: list[bytes]) -> float:
    """Images a second, after a warm-up that also shows how many make LOAD_S."""
    rounds = round(LOAD_S / seconds(lambda: list(each_of(files)))) + 1
    started = time.perf_counter()
    return sum(1 for _ in each_of(files * rounds)) / (time.perf_counter() - started)


def load(scratch: Path) -> Iterator[str]:
    """The baseline has every core, with no server beside it."""
    sets, local = jpegs(), in_process()
    bare = {name: rate(lambda some: overlapped(local, some), files) for name, files in sets.items()}
    with served() as request, ThreadPoolExecutor(CLIENTS) as clients:
        for name, files in sets.items():
            request(files[0])
            ours = rate(lambda some: clients.map(request, some), files)
            yield f"{name}: {ours:.2f} images/s, and {bare[name]:.2f} in process: {ours / bare[name]:.0%}"


if __name__ == "__main__":
    run_sections(__doc__, alone, load)
