"""`serve deploy serving/config.yaml`."""

import contextlib
import socket
import subprocess
from pathlib import Path

import pytest
import urllib3
import yaml

from .parts import Site, sha256, tiny_upscaler, traffic, wait_for

CONFIG = Path(__file__).parents[2] / "serving/config.yaml"


@pytest.mark.slow
def test_the_config_deploys_scales_up_and_replaces_a_model_without_dropping_a_request(ray_cluster, tmp_path):
    old, new = (tiny_upscaler(tmp_path / f"{seed}.safetensors", seed) for seed in range(2))
    config = yaml.safe_load(CONFIG.read_text())
    gateway, deblur, upscale = (application["args"] for application in config["applications"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        gateway["port"] = free.getsockname()[1]
    deblur.update(cpus=0, min_replicas=0)
    upscale.update(cpus=0, threads=1, max_replicas=2, model=str(old))
    site = Site(f"http://127.0.0.1:{gateway['port']}")

    def deploy():
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        command = ["serve", "deploy", tmp_path / "config.yaml", "--address", ray_cluster.dashboard]
        subprocess.run(command, check=True)

    def readiness():
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return site.ask("GET", "/healthz").status

    try:
        deploy()
        wait_for(lambda: readiness() == 200)
        with traffic(site, "upscale", clients=2) as seen:
            wait_for(lambda: seen)
            upscale["model"] = str(new)
            deploy()
            wait_for(lambda: (200, sha256(new)) in seen)
        assert seen == {(200, sha256(old)), (200, sha256(new))}
        with traffic(site, "upscale", clients=24) as seen:
            wait_for(lambda: site.metric("replicas", "upscale") == 2 and (200, sha256(new)) in seen)
        assert {status for status, _ in seen} == {200}
    finally:
        config["applications"] = []
        deploy()
    wait_for(lambda: readiness() is None)
