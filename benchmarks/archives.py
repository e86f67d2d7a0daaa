"""How `clearway restore` scales with the size of an archive: python benchmarks/archives.py [SECTION]...

Each figure comes from the real command in a process of its own, start-up included unless it says otherwise.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from harness import Cost, process, run_sections

import clearway
from clearway.cluster.session import connect
from clearway.media.storage import Location
from clearway.media.video import write_clip
from clearway.restoring.archive import Runner, in_process
from clearway.restoring.options import Options
from clearway.restoring.planning import plan
from clearway.restoring.tasks import Job, Outcome, Task

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "clearway", "restore", *sys.argv[1:]], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


@dataclass
class Usage:
    cost: Cost
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.cost}, {self.peak_mb:.0f} MB"


def restore(source: Path) -> Usage:
    cost = process(sys.executable, "-c", MEASURE, source, source.with_name(f"out-{source.name}"))
    return Usage(cost, float(cost.stdout.split()[-1]))


def scene(index: int, width: int, height: int) -> np.ndarray:
    """Sharp blocks, with a blurred patch that moves across them."""
    blocks = np.random.default_rng(0).integers(0, 256, (height // 7, width // 7, 3), np.uint8)
    image = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)
    patch = image[: height // 2, 3 * index % (width // 2) :][:, : width // 3]
    patch[:] = cv2.blur(patch, (11, 1))
    return image


def photos(folder: Path, count: int, width: int = 320, height: int = 256) -> Path:
    folder.mkdir()
    for index in range(count):
        cv2.imwrite(str(folder / f"{index}.jpg"), scene(index, width, height))
    return folder


def clip(file: Path, count: int) -> Path:
    write_clip(Location.of(file), (scene(index, 256, 128) for index in range(count)), 25, 23)
    return file


def growth(small: Usage, large: Usage) -> str:
    return (
        f"{small}, then {large}: {large.cost.wall_s / small.cost.wall_s:.1f} times the time (at most 11), "
        f"{large.peak_mb / small.peak_mb:.2f} times the memory (at most 1.2)"
    )


def files(folder: Path) -> Iterator[str]:
    yield "10 and 100 photos: " + growth(*(restore(photos(folder / str(n), n)) for n in (10, 100)))


def length(folder: Path) -> Iterator[str]:
    yield "100 and 1,000 frames: " + growth(*(restore(clip(folder / f"{n}.mp4", n)) for n in (100, 1000)))


def large(folder: Path) -> Iterator[str]:
    image = np.zeros((8_334, 12_000, 3), np.uint8)
    image[:2500, :2500] = cv2.blur(scene(0, 2500, 2500), (11, 1))  # one whole tile of work sets the peak
    cv2.imwrite(str(folder / "large.jpg"), image)
    yield f"100 megapixels: {restore(folder / 'large.jpg')} (at most 4,000 MB)"


def rerun(folder: Path) -> Iterator[str]:
    (folder / "many").mkdir()
    flat = cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1].tobytes()  # so the first run is short
    for index in range(10_000):
        (folder / f"many/{index}.png").write_bytes(flat)
    first = restore(folder / "many")
    yield f"10,000 finished files: {restore(folder / 'many')} (under 10 s); the first run took {first}"


def cluster(folder: Path) -> Iterator[str]:
    restorer, source = clearway.load(), Location.of(photos(folder / "photos", 80, 640, 384))

    def photos_per_s(name: str, run: Runner) -> float:
        """From when the first quarter is done, by which time every actor has started."""
        job = Job(restorer.name, restorer.sha256, Options())
        tasks = [task for task in plan(job, source, source.parent / name) if isinstance(task, Task)]
        outputs = [report.output for report in run(tasks) if isinstance(report, Outcome)]
        ends = sorted(Path(output.path).stat().st_mtime for output in outputs if output)
        steady = ends[len(ends) // 4 :]
        return (len(steady) - 1) / (steady[-1] - steady[0])

    local = photos_per_s("local", in_process(restorer))
    connect(None)
    from clearway.cluster.restore import on_cluster

    on_ray = photos_per_s("ray", on_cluster(restorer, None))
    yield f"{local:.1f} photos/s in process, {on_ray:.1f} on Ray: {on_ray / local:.0%} (target 85%)"


if __name__ == "__main__":
    run_sections(__doc__, files, length, large, rerun, cluster)
