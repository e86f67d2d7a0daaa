import sys

import numpy as np
import onnxruntime
import pytest
import torch

import clearway
from clearway.media.storage import Location
from clearway.networks.cnn15 import Cnn15
from clearway.networks.contract import Prediction
from clearway.recipes import SHIPPED, read_recipe
from clearway.weights import Card, write_model


def random_model(name, folder):
    torch.manual_seed(0)
    recipe = read_recipe(name, small=True)
    generator = recipe.generator.build()
    for weight in generator.parameters():
        if not weight.any():  # a last layer at zero would hide all before it
            weight.data.normal_(0, 0.02)
    card = Card(recipe=recipe, data_sources=[], steps=0, training_s=0, validation={})
    write_model(Location.of(folder / "model.safetensors"), generator, card)
    return folder


@pytest.mark.parametrize(
    "recipe",
    [r if r == "upscale" else pytest.param(r, marks=pytest.mark.slow) for r in SHIPPED if r != "deblur"],
)
def test_an_exported_model_restores_any_size_as_clearway_does(recipe, cli, tmp_path):
    file = tmp_path / "model.onnx"
    outcome = cli("export", random_model(recipe, tmp_path), file)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (0, f"{file}\n", 1)
    session, restorer = onnxruntime.InferenceSession(file), clearway.load(tmp_path)
    assert session.get_inputs()[0].shape == [1, 3, "height", "width"]
    assert session.get_modelmeta().custom_metadata_map["clearway.sha256"] == restorer.sha256
    tolerance = 0.02 if torch.cpu._is_avx512_bf16_supported() else 1e-4  # the Restorer then uses bf16
    for size in ((37, 101), (1, 5)):
        image = np.random.default_rng(0).random((*size, 3), np.float32)
        (restored,) = session.run(["restored"], {"image": image.transpose(2, 0, 1)[None]})
        np.testing.assert_allclose(restored[0].transpose(1, 2, 0), restorer(image), atol=tolerance)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda image: image / 2 if torch.compiler.is_exporting() else image, "levels from PyTorch"),
        (lambda image: image / 2 if image.mean() > 0.5 else image, "data-dependent"),
    ],
)
def test_a_network_that_does_not_trace_leaves_no_file(forward, message, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Cnn15, "forward", lambda self, image: Prediction([forward(image)]))
    outcome = cli("export", random_model("cnn15", tmp_path), tmp_path / "model.onnx")
    assert outcome.status == 2 and message in outcome.err.splitlines()[-1]
    assert not (tmp_path / "model.onnx").exists()


def test_a_wrong_call_names_its_cause(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    random_model("cnn15", tmp_path)
    for model, name, message in (
        ("deblur", "model.onnx", "deblur cannot be exported: it chooses"),
        (tmp_path, "model.safetensors", "must end in .onnx"),
        (tmp_path, "model.onnx", "pip install '.[export]'"),
    ):
        outcome = cli("export", model, tmp_path / name)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1) and message in outcome.err
