import os
import socket
from unittest import mock

import pytest

from clearway_serving.limits import Limits
from clearway_serving.server import named, share_out


@pytest.fixture(autouse=True)
def own_environment():
    """The command sets variables, which later tests' clusters must not inherit."""
    with mock.patch.dict(os.environ):
        yield


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["--host=0.0.0.0"], "", "set CLEARWAY_TOKEN"),
        (["--host="], "", "set CLEARWAY_TOKEN"),
        (["--host=::"], "short", "at least 16"),
        (["--port=0", "--model=missing"], "", "No model 'missing'"),
        (["--model=a/deblur", "--model=b/deblur"], "", "NAME=b/deblur"),
    ],
)
def test_a_wrong_call_starts_nothing(cli, monkeypatch, arguments, token, cause):
    monkeypatch.setenv("CLEARWAY_TOKEN", token)
    result = cli("serve", *arguments)
    assert (result.status, cause in result.err) == (2, True), result.err


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", f"--port={taken.getsockname()[1]}")
    assert (result.status, "already in use" in result.err) == (2, True)


def test_the_commands_limits_are_the_configs(cli):
    text = " ".join(cli("serve", "--help").out.split())
    for name, default in Limits():
        assert (
            text.partition(f"--{name.replace('_', '-')} ")[2]
            .partition("[default: ")[2]
            .startswith(f"{default};")
        )


def test_a_model_goes_by_its_file_or_its_run():
    models = ["deblur", "a/night.safetensors", "runs/day/", "s3://b/dusk/model.safetensors", "x=runs/lr=1"]
    assert list(named(models)) == ["deblur", "night", "day", "dusk", "x"]
    assert named(models)["x"] == "runs/lr=1"


def test_every_model_can_reach_its_most_replicas_with_room_left_to_replace_one(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    nodes = [{}, {"CPU": 16, "GPU": 1}, {"CPU": 8, "GPU": 1}]
    on_cpus, on_gpus = share_out(nodes, 2, "cpu"), share_out(nodes, 2, None)
    assert (on_cpus.threads, on_cpus.max_replicas, on_cpus.gpus) == (4, 6, 0)
    assert (2 * on_cpus.max_replicas + 1) * on_cpus.cpus <= 24
    assert (on_gpus.gpus, on_gpus.max_replicas) == (0.333, 2)
