"""What the gateway counts, for Prometheus."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from clearway_serving.faults import Refusal

# Ray has uses of its own for the default registry.
REGISTRY = CollectorRegistry()
SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)

requests = Counter(
    "clearway_requests",
    "Requests for work, by `ok` or the error's code.",
    ["model", "code"],
    registry=REGISTRY,
)
seconds = Histogram(
    "clearway_request_seconds", "From the start of an upload.", ["model"], buckets=SECONDS, registry=REGISTRY
)
batch_size = Histogram(
    "clearway_batch_size", "Of each request's batch.", ["model"], buckets=(1, 2, 4, 8), registry=REGISTRY
)
held = Gauge("clearway_requests_held", "Uploading, waiting or being restored.", ["model"], registry=REGISTRY)
replicas = Gauge("clearway_replicas", "Running.", ["model"], registry=REGISTRY)


@contextmanager
def counted(model: str) -> Iterator[None]:
    code = "internal"
    try:
        with held.labels(model).track_inprogress(), seconds.labels(model).time():
            yield
        code = "ok"
    except Refusal as refusal:
        code = refusal.code
        raise
    finally:
        requests.labels(model, code).inc()
