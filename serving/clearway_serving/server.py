"""`clearway serve`: deploys the models, and runs the gateway in this process until it is stopped."""

import contextlib
import gc
import logging
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import torch
from ray import serve
from ray.serve.handle import DeploymentHandle

import clearway_serving
from clearway.catalogue import RUN_MODEL
from clearway.cluster.placement import node_resources, usable_gpus
from clearway.cluster.session import connect, prepare
from clearway.errors import ClearwayError
from clearway.progress import say
from clearway.restoring.overlap import MOST_AT_ONCE
from clearway.weights import Model, read_model
from clearway_serving.gateway import QUIET, Door, Listening
from clearway_serving.replica import Replicas, application_of

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


def named(models: list[str]) -> dict[str, str]:
    """Each is NAME=M, or else goes by the name of its file or its run's folder."""
    found: dict[str, str] = {}
    for text in models:
        if given := re.fullmatch(rf"({NAME})=(.+)", text):
            name, source = given.groups()
        else:
            path = PurePosixPath(text.removesuffix(f"/{RUN_MODEL}"))
            name, source = path.name.removesuffix(".safetensors"), text
        if name in found or not re.fullmatch(NAME, name):
            raise ClearwayError(f"'{name}' is taken, or will not do in a URL; give --model NAME={source}")
        found[name] = source
    return found


def share_out(nodes: list[dict[str, float]], models: int, device: str | None) -> Replicas:
    """Each model may spread over the whole cluster, and one more share is left for replacing a model."""
    cpus = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    asked = torch.get_num_threads() if "OMP_NUM_THREADS" in os.environ else MOST_AT_ONCE
    threads, share = min([*cpus, asked]), 1000 // (models + 1) / 1000
    if gpus := usable_gpus(nodes, device):
        return Replicas(threads=threads, cpus=0, gpus=share, max_replicas=gpus)
    if not cpus:
        raise ClearwayError("The cluster has no CPUs to run a model on")
    return Replicas(threads=threads, cpus=threads * share, max_replicas=sum(n // threads for n in cpus))


class Fleet:
    """The Serve applications of one server. Their names keep it apart from others on the same cluster."""

    def __init__(self, sources: dict[str, str], port: int, replicas: Replicas) -> None:
        self.sources, self.replicas = sources, replicas
        self.applications = {name: f"{name}-{socket.gethostname()}-{port}" for name in sources}
        self.hashes: dict[str, str] = {}
        self.handles: list[DeploymentHandle] = []

    def deploy(self, models: dict[str, Model]) -> None:
        targets = [
            serve.RunTarget(application_of(model, self.replicas), self.applications[name], route_prefix=None)
            for name, model in models.items()
        ]
        try:
            self.handles += serve.run_many(targets)
        except RuntimeError as error:
            raise ClearwayError(f"Cannot start a model: {str(error).strip().splitlines()[-1]}") from error
        self.hashes |= {name: model.sha256 for name, model in models.items()}

    def reload(self) -> None:
        for name, source in self.sources.items():
            try:
                if (model := read_model(source)).sha256 != self.hashes[name]:
                    self.deploy({name: model})
                say(f"Model {name} is {model.sha256[:12]}")
            except ClearwayError as error:
                say(f"Model {name} stays as it was: {error}")

    def stop(self, is_shared: bool) -> None:
        for handle in self.handles:  # or their threads would go on calling a cluster that has gone
            handle.shutdown()
        for application in self.applications.values() if is_shared else ():
            serve.delete(application)


def run_server(models: list[str], settings: Listening, address: str | None, device: str | None) -> None:
    sources, door = named(models), Door(settings)
    loaded = {name: read_model(source) for name, source in sources.items()}
    say(f"Starting {', '.join(sources)}")
    connect(address, packages=[clearway_serving], dashboard=False)
    fleet = Fleet(sources, door.port, share_out(node_resources(), len(sources), device))
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
    serve.start(proxy_location="Disabled", logging_config=QUIET)
    reloader = ThreadPoolExecutor(1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGUSR1, lambda *_: reloader.submit(fleet.reload))
    try:
        with contextlib.suppress(KeyboardInterrupt):
            fleet.deploy(loaded)
            server = door.server(fleet.applications)
            gc.freeze()  # or each full collection would stall requests while it walks all of PyTorch and Ray
            print(door.url, flush=True)
            say(f"Ready. Open that address in a browser. Ctrl-C stops the server (process {os.getpid()}).")
            server.run([door.socket])
    finally:
        fleet.stop(is_shared=bool(prepare(address)))  # a private cluster ends with this process
