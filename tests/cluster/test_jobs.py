import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from clearway.recipes import read_recipe
from clearway.weights import read_model

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def submit(cluster, *arguments):
    environment = os.environ | {"RAY_ADDRESS": cluster.dashboard}
    command = ["ray", "job", "submit", *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def test_the_training_job_needs_no_arguments(ray_cluster):
    (file,) = re.findall(r"^/\S+/model\.safetensors$", submit(ray_cluster, "jobs/train_deblur.py"), re.M)
    card = read_model(file).card
    assert card.recipe.name == "deblur" and card.recipe.phases["adversarial"].steps > 0
    assert card.validation["psnr"] > card.validation["input_psnr"]


def test_a_job_brings_its_own_code(ray_cluster, dataset, tmp_path):
    """Where Clearway is installed, a broken package ahead of it on the path stands for its absence."""
    (tmp_path / "clearway.py").write_text("raise ImportError('not installed')")
    hidden = ["--runtime-env-json", f'{{"env_vars": {{"PYTHONPATH": "{tmp_path}"}}}}']
    options = ["--small", "--steps=2", "--data", dataset, "--out", tmp_path / "run"]
    submit(ray_cluster, "--working-dir", ".", *hidden, "--", "jobs/train_upscale.py", *options)
    assert read_model(str(tmp_path / "run")).generator.scale == 4


def test_a_sweep_over_ray_train_stops_a_bad_trial_and_names_the_best(ray_cluster, dataset, tmp_path):
    options = ["--recipe=srn-deblur", "--small", "--set=crops.size_px=16", "--set=phases.adversarial.steps=0"]
    options += ["--steps=160", "--trials=2", "--search=phases.warmup.optimiser.lr=1e-9:1e-8"]
    submit(ray_cluster, "--", "jobs/tune_loss_weights.py", *options, "--data", dataset, "--out", tmp_path)
    own, other = json.loads((tmp_path / "sweep.json").read_text())["trials"].values()
    assert (own["state"], own["step"], own["values"]) == (
        "finished",
        160,
        {"phases.warmup.optimiser.lr": 2e-3},
    )
    assert other["state"] == "stopped" and other["step"] < 160
    assert read_recipe(str(tmp_path / "best.toml")) == read_model(str(tmp_path)).card.recipe
    assert (tmp_path / "plots.png").read_bytes().startswith(b"\x89PNG")
