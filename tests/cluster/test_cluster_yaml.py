"""What can be checked of cluster.yaml without AWS."""

from pathlib import Path

import botocore.session
import pytest
import yaml
from botocore.validate import ParamValidator
from ray.autoscaler._private.util import prepare_config, validate_config

from clearway.cluster.placement import place

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def config():
    """With Ray's defaults merged in, as `ray up` sees it."""
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


def test_ray_and_ec2_accept_it(config):
    validate_config(config)
    request = (
        botocore.session.get_session().get_service_model("ec2").operation_model("RunInstances").input_shape
    )
    for node in config["available_node_types"].values():
        report = ParamValidator().validate(node["node_config"] | {"MinCount": 1, "MaxCount": 1}, request)
        assert not report.has_errors(), report.generate_report()
        assert node["node_config"]["InstanceType"] in request.members["InstanceType"].enum
        assert node["node_config"]["IamInstanceProfile"]["Name"]


def test_it_is_pinned_and_private(config):
    commands = " ".join(
        command for key, value in config.items() if key.endswith("commands") for command in value
    )
    assert config["auth_mode"] == "token"
    assert "--dashboard-host=127.0.0.1" in commands and "0.0.0.0" not in commands
    assert commands.count("pip install") == commands.count("pip install --constraint") > 0
    assert "ray==" in (ROOT / "constraints.txt").read_text()


def test_training_waits_for_its_gpus(config):
    gpu = config["available_node_types"]["gpu"]
    assert gpu["min_workers"] == 0
    assert place([{"CPU": 4}, *[gpu["resources"]] * gpu["max_workers"]], None, None, gpus_up=0).on_gpus
