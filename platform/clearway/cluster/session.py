"""Joins a Ray cluster, or starts one on this machine. Call either function before Ray is imported."""

import logging
import os
import socket
from collections.abc import Sequence
from types import ModuleType

import clearway
from clearway.errors import ClearwayError

QUIET = {
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_DATA_LOG_LEVEL": "ERROR",
    "RAY_TRAIN_ENABLE_PRINT_PATCH": "0",
    "RAY_COLOR_PREFIX": "0",
    "RAY_DEDUP_LOGS": "0",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a diverged trial has no score
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
}
# Despite its name, this is the one switch that keeps a Linux node on 127.0.0.1.
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def prepare(address: str | None) -> str | None:
    """Sets what Ray reads when it is imported. Gives the address to join, or None for a private cluster."""
    address = address or os.environ.get("RAY_ADDRESS")
    for name, value in (QUIET if address else QUIET | ON_LOOPBACK).items():
        os.environ.setdefault(name, value)
    return address


def connect(address: str | None, packages: Sequence[ModuleType] = (), dashboard: bool = True) -> None:
    """With no address: the cluster that runs this job, or else a private one on loopback."""
    address = prepare(address)
    import ray

    if ray.is_initialized():
        return
    if address:
        check_reachable(address)
    # Sending the package lets it run on a cluster that has its dependencies but not Clearway.
    sent = {"py_modules": [package.__path__[0] for package in (clearway, *packages)]} if address else {}
    try:
        ray.init(
            address or "local",
            include_dashboard=None if dashboard or address else False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": QUIET, **sent},
        )
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise ClearwayError(
            f"Cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}"
        ) from error


def check_reachable(address: str) -> None:
    """Ray itself retries a dead address for minutes."""
    if address.startswith("http"):
        raise ClearwayError(f"{address} is a dashboard; use `ray job submit`, or give the head's HOST:PORT")
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if port.isdigit():
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        except OSError as error:
            raise ClearwayError(f"No Ray cluster answers at {address}") from error
