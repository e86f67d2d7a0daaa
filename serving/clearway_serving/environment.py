"""Settings that Serve and OpenMP take only from the environment, and only when they are loaded."""

import os
from typing import Any

LARGEST_MESSAGE_BYTES = 2_000_000_000
"""Just under gRPC's own limit."""

GATEWAY = {
    # Straight to the replica, a request costs half the CPU that it does through Ray's object store.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**31 - 1),
    "RAY_SERVE_QUEUE_LENGTH_RESPONSE_DEADLINE_S": "1",  # a replica with every core busy is slow to answer
}
REPLICA = GATEWAY | {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # ours never blocks the event loop
    # Idle threads otherwise spin for milliseconds, and where cores are shared that slows work many times.
    "GOMP_SPINCOUNT": "2000",
}
COMMAND = GATEWAY | {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or one of Serve's threads may start a new cluster as this one stops
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.25",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Serve warns about its own calls
}


def unless_set(variables: dict[str, str]) -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in variables.items()}


def runtime_env(variables: dict[str, str]) -> dict[str, Any]:
    """A deployment's own takes the place of its job's, so that one is included."""
    import ray

    job = dict(ray.get_runtime_context().runtime_env)
    return job | {"env_vars": job.get("env_vars", {}) | unless_set(variables)}
