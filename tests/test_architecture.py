"""Imports run one way, and the core needs neither Ray nor PyAV."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import clearway

PACKAGE = Path(clearway.__file__).parent
LAYERS = [
    {"errors", "settings", "motion", "progress", "devices", "catalogue"},
    {"media"},
    {"networks", "data", "samples"},
    {"recipes"},
    {"weights"},
    {"restoring"},
    {"evaluation"},
    {"training"},
    {"tuning"},
    {"cluster"},
    {"cli"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
MODULES = [file for file in sorted(PACKAGE.rglob("*.py")) if file.parent != PACKAGE or file.stem in HEIGHT]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_run_one_way_and_only_the_cluster_layer_has_ray():
    for file in MODULES:
        layer = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imports(file):
            assert top != "ray" or layer == "cluster", file
            assert top != "clearway_serving" or layer == "cli", file
            if top == "clearway" and rest:
                assert HEIGHT[rest[0]] <= HEIGHT[layer], (file, rest)


def run_without(modules, code):
    script = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n{code}"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_training_and_inference_run_without_ray_or_pyav(photos, tmp_path):
    command = [
        "train",
        "deblur",
        "--small",
        "--workers=0",
        "--steps=4",
        "--set=phases.estimate.batch=2",
        f"--data={photos}",
        f"--out={tmp_path}",
    ]
    code = f"""
import contextlib, numpy, clearway, clearway.cli
with contextlib.suppress(SystemExit):
    clearway.cli.main({command})
print(clearway.load({str(tmp_path)!r})(numpy.eye(9, dtype="uint8")).shape)
"""
    assert run_without(["ray", "av"], code).endswith("(9, 9)\n")


def test_preparing_scoring_and_verifying_load_neither_pytorch_nor_ray(photos, tmp_path):
    commands = [
        ["prepare", photos, tmp_path],
        ["evaluate", photos, photos, "--model", photos],
        ["verify", photos],
    ]
    code = f"""
import contextlib, clearway.cli
for command in {[list(map(str, command)) for command in commands]}:
    with contextlib.suppress(SystemExit):
        clearway.cli.main(command)
"""
    printed = run_without(["torch", "ray"], code)
    assert all(line in printed for line in ("19 sharp images", "Pairs scored: 20", "0 verified, 20 failed"))


@pytest.mark.parametrize("command", [[], ["train"], ["serve"]])
def test_help_loads_no_heavy_library(command):
    code = f"import clearway.cli; clearway.cli.main({[*command, '--help']})"
    assert "Usage: clearway" in run_without(["torch", "ray", "av", "numpy", "pyarrow"], code)
