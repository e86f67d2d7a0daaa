"""Real parts that the tests share: one Ray cluster, one S3 server, and the command line."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import boto3
import cv2
import numpy as np
import pytest
from huggingface_hub.constants import HF_HOME

from clearway.cli import main
from clearway.data.prepare import Preparation
from clearway.media.storage import Location

ROOT = Path(__file__).parents[1]

# Set before any server starts, so that Ray's workers inherit them. No test sees real credentials.
os.environ.update(
    PATH=os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"]]),
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(16),
    AWS_ACCESS_KEY_ID="clearway",
    AWS_SECRET_ACCESS_KEY=secrets.token_hex(16),
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::DeprecationWarning:ray.serve._private.config")


def free_port():
    """SeaweedFS also listens 10,000 above each port that it is given, so this stays low."""
    while True:
        port = 11000 + secrets.randbelow(9000)
        with socket.socket() as low, socket.socket() as high:
            if low.connect_ex(("127.0.0.1", port)) and high.connect_ex(("127.0.0.1", port + 10000)):
                return port


S3_PORT = free_port()
os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{S3_PORT}"


class Server:
    """A process group that is up once `port` accepts connections."""

    def __init__(self, command, port, log, host="127.0.0.1", **options):
        self.command, self.host, self.port, self.log, self.options = command, host, port, log, options

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((self.host, self.port)) == 0:
                    return self
            time.sleep(0.2)
        pytest.fail(f"{self.command[0]} did not start:\n{self.log.read_text()[-2000:]}")

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Cluster:
    """A Ray head, and any nodes added to it. Each has a home folder of its own."""

    def __init__(self, cpus, dashboard=True, host="127.0.0.1"):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, since Ray keeps sockets in it
        self.host, self.nodes, port, jobs = host, [], free_port(), free_port()
        self.address, self.dashboard = f"{host}:{port}", f"http://127.0.0.1:{jobs}"
        options = [f"--dashboard-port={jobs}"] if dashboard else ["--include-dashboard=false"]
        self.add_node(cpus, "--head", f"--port={port}", f"--ray-client-server-port={free_port()}", *options)

    def add_node(self, cpus, *options):
        home, agent = self.folder / f"node{len(self.nodes)}", free_port()
        home.mkdir()
        command = [
            "ray",
            "start",
            "--block",
            f"--num-cpus={cpus}",
            *(options or [f"--address={self.address}"]),
        ]
        command += ["--min-worker-port=0", "--max-worker-port=0", f"--dashboard-agent-listen-port={agent}"]
        environment = os.environ | {"RAY_TMPDIR": str(self.folder), "HOME": str(home), "HF_HOME": HF_HOME}
        command.append("--object-store-memory=1000000000")
        if self.host != "127.0.0.1":  # Ray allows no second node on that address
            command.append(f"--node-ip-address={self.host}")
            environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
        self.nodes.append(Server(command, agent, home / "log", self.host, cwd=ROOT, env=environment).start())
        return self.nodes[-1]

    def stop(self):
        for node in self.nodes:
            if node.process.poll() is None:
                node.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def ray_cluster():
    cluster = Cluster(cpus=2)
    os.environ["RAY_TMPDIR"] = str(cluster.folder)
    yield cluster
    if "ray" in sys.modules:
        sys.modules["ray"].shutdown()
    cluster.stop()


@pytest.fixture
def bare_head(monkeypatch):
    """A cluster of its own, whose head has no CPUs, for tests that kill nodes."""
    monkeypatch.setenv("RAY_health_check_period_ms", "1000")
    cluster = Cluster(cpus=0, dashboard=False, host="127.0.0.2")
    monkeypatch.setenv("RAY_TMPDIR", str(cluster.folder))
    yield cluster
    cluster.stop()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not shutil.which("weed"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS (weed) is not installed")
    folder = tmp_path_factory.mktemp("s3")
    ports = [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
    command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports]
    command += ["-s3", f"-s3.port={S3_PORT}", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=400"]
    server = Server(command, S3_PORT, folder / "log").start()
    yield server
    server.kill()


@pytest.fixture
def bucket(s3_server):
    """The URI of a new, empty bucket."""
    name = f"test-{secrets.token_hex(4)}"
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def public_data():
    if "CLEARWAY_DATA" not in os.environ:
        pytest.skip("CLEARWAY_DATA does not name the folder of public data")
    return Path(os.environ["CLEARWAY_DATA"])


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs `clearway` in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of twenty sharp pictures of shapes."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for index in range(20):
        image = np.full((160, 192, 3), 128, np.uint8)
        for _ in range(60):
            centre, axes = rng.integers((192, 160)).tolist(), rng.integers(2, 24, 2).tolist()
            colour = (rng.integers(40, 215) + rng.integers(-40, 40, 3)).tolist()
            cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        cv2.imwrite(str(folder / f"{index:02}.png"), image)
    return folder


@pytest.fixture(scope="session")
def dataset(photos, tmp_path_factory):
    """The URI of `photos`, prepared."""
    folder = Location.of(tmp_path_factory.mktemp("dataset"))
    return Preparation.plan([Location.of(photos)], folder).write().folder.uri
