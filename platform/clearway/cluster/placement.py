"""How many training workers a cluster can hold, and what each one gets."""

import math
from dataclasses import dataclass

import ray
from ray._private.state import state

from clearway.errors import ClearwayError

LEAST_CPUS = 0.5
MOST_CPUS = 8


@dataclass(frozen=True)
class Placement:
    workers: int
    cpus_each: float
    on_gpus: bool


def node_resources() -> list[dict[str, float]]:
    """The nodes that are up, or on an autoscaling cluster all that it may start."""
    config = state.get_cluster_config()
    # A fixed cluster also lists its nodes here, dead ones too, as `node_<id>`. A negative count is no limit.
    groups = [g for g in (config.node_group_configs if config else []) if not g.name.startswith("node_")]
    possible = [dict(g.resources) for g in groups for _ in range(g.max_count if g.max_count >= 0 else 1000)]
    return max([node["Resources"] for node in ray.nodes() if node["Alive"]], possible, key=len)


def usable_gpus(nodes: list[dict[str, float]], device: str | None) -> int:
    """How many GPUs `--device` allows. At zero, the work is for CPUs."""
    if device not in {None, "cpu", "cuda"}:
        raise ClearwayError(f"On Ray, --device is cpu or cuda, not {device}; Ray chooses each worker's GPU")
    gpus = 0 if device == "cpu" else int(sum(node.get("GPU", 0) for node in nodes))
    if device == "cuda" and not gpus:
        raise ClearwayError("--device is cuda, but the cluster has no GPUs")
    return gpus


def place(
    nodes: list[dict[str, float]], workers: int | None, device: str | None, gpus_up: int = 0
) -> Placement:
    """Ray Data stalls without a whole CPU of its own, so one is always left for it."""
    cpus = [node.get("CPU", 0) for node in nodes]
    if gpus := usable_gpus(nodes, device):
        workers = workers or max(gpus_up, 1)
        if workers > gpus:
            raise ClearwayError(f"The cluster has {gpus} GPUs, too few for {workers} workers")
        if sum(cpus) < 1:
            raise ClearwayError("The cluster has no CPU to draw batches on")
        return Placement(workers, 0, on_gpus=True)

    workers = workers or 1
    for each in (*range(MOST_CPUS, 0, -1), LEAST_CPUS):
        # Past two CPUs a worker, drawing its batches takes more than one.
        for_data = max(1, workers * each // 3)
        if sum(count // each for count in cpus) >= workers and sum(cpus) - workers * each >= for_data:
            return Placement(workers, each, on_gpus=False)
    most = max(math.floor((sum(cpus) - 1) / LEAST_CPUS), 0)
    raise ClearwayError(
        f"The cluster has {sum(cpus):g} CPUs, which can place {most} workers beside Ray Data, not {workers}; "
        "--workers 0 trains without Ray"
    )
