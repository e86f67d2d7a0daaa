"""Each paper's full-size networks have their stated layers, and take a training step."""

import pytest
import torch
from torch import nn

from clearway import ClearwayError
from clearway.networks.layers import Residual
from clearway.networks.vgg import Vgg, VggSettings
from clearway.training.batches import local_batches
from clearway.training.loop import chunks_left
from clearway.training.run import Run
from clearway.training.step import Step


def layers(network, *kinds):
    ignored = (nn.ZeroPad2d,)
    leaves = [m for m in network.modules() if not list(m.children()) and not isinstance(m, ignored)]
    return [m for m in leaves if isinstance(m, kinds or nn.Module)]


def names(network):
    return [type(layer).__name__ for layer in layers(network)]


def convolutions(network):
    return [
        (c.kernel_size[0], c.out_channels, c.stride[0])
        for c in layers(network, nn.Conv2d, nn.ConvTranspose2d)
    ]


@pytest.fixture
def stepped(dataset, tmp_path):
    """The networks after one adversarial step on a small batch, having checked that both learnt."""

    def step_once(recipe, *changes):
        changes = ["phases.warmup.steps=0", "phases.adversarial={batch=2, steps=1}", "vgg.depth=16", *changes]
        run = Run.plan(recipe, dataset, str(tmp_path), changes=changes)
        networks = run.networks()
        before = [nn.utils.parameters_to_vector(network.parameters()).detach() for network in networks]
        (batch,) = local_batches(chunks_left(run, 0, 1)[0], torch.device("cpu"))
        terms = Step(run.recipe, run.recipe.phases["adversarial"], *networks)(batch, 0)
        assert all(term.isfinite() for term in terms.values())
        for old, network in zip(before, networks, strict=True):
            assert not torch.equal(old, nn.utils.parameters_to_vector(network.parameters()))
        return networks

    return step_once


def test_wgan_deblur(stepped):
    generator, critic = stepped("wgan-deblur", "crops.size_px=64")
    assert convolutions(critic) == [(4, 64, 2), (4, 128, 2), (4, 256, 2), (4, 384, 2), (4, 384, 1), (4, 1, 1)]
    tail = ["Conv2d", "Flatten", "Linear", "Tanh", "Linear", "Sigmoid"]
    assert names(critic) == ["Conv2d", "ReLU", *["Conv2d", "InstanceNorm2d", "ReLU"] * 4, *tail]
    assert [layer.out_features for layer in layers(critic, nn.Linear)] == [1024, 1]
    assert convolutions(generator.scales) == [(3, 64, 1), (5, 64, 1), (7, 64, 1)]
    calls = []
    generator.blocks[0].unit.register_forward_hook(lambda *_: calls.append(1))
    generator(torch.rand(1, 3, 8, 8))
    assert len(calls) == 3  # one unit's weights, used three times


def test_srn_deblur(stepped):
    generator, discriminator = stepped("srn-deblur", "crops.size_px=32")
    assert convolutions(generator.input) == [(5, 64, 1)] * 7
    assert convolutions(generator.encoders) == [
        (5, 128, 2),
        *[(5, 128, 1)] * 6,
        (5, 256, 2),
        *[(5, 256, 1)] * 6,
    ]
    assert convolutions(generator.lstm) == [(3, 4 * 256, 1)]
    assert convolutions(generator.decoders) == [
        *[(5, 256, 1)] * 6,
        (4, 128, 2),
        *[(5, 128, 1)] * 6,
        (4, 64, 2),
    ]
    assert not layers(generator, nn.BatchNorm2d)
    assert [image.shape[2] for image in generator(torch.rand(1, 3, 32, 32)).images] == [8, 16, 32]
    assert names(discriminator) == ["Conv2d", "LeakyReLU"] * 9 + ["Flatten", "Linear"]
    assert [width for _, width, _ in convolutions(discriminator)] == [
        32,
        64,
        64,
        128,
        128,
        256,
        256,
        512,
        512,
    ]


def test_edge_srgan(stepped):
    generator, discriminator = stepped("edge-srgan", "vgg.layer=relu5_3", "crops.size_px=48")
    blocks = [block for block in generator.body if isinstance(block, Residual)]
    assert [names(b) for b in blocks] == [["Conv2d", "BatchNorm2d", "PReLU", "Conv2d", "BatchNorm2d"]] * 16
    assert convolutions(generator) == [(9, 64, 1), *[(3, 64, 1)] * 33, (3, 256, 1), (3, 256, 1), (9, 3, 1)]
    assert convolutions(discriminator) == [(3, width, s) for width in (64, 128, 256, 512) for s in (1, 2)]
    assert {layer.negative_slope for layer in layers(discriminator, nn.LeakyReLU)} == {0.1}
    assert len(layers(discriminator, nn.BatchNorm2d)) == 7
    assert not layers(discriminator, nn.MaxPool2d, nn.AvgPool2d)


def test_cnn15_is_fifteen_convolutions_and_nothing_else(dataset, tmp_path):
    generator, _ = Run.plan("cnn15", dataset, str(tmp_path)).networks()
    assert names(generator) == ["Conv2d", "ReLU"] * 14 + ["Conv2d"]


def test_vgg19_numbers_its_layers_as_its_published_weights_do():
    published = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    keys = Vgg(VggSettings(depth=19, layer="relu5_4")).state_dict()
    assert [key for key in keys if key.endswith("weight")] == [f"features.{n}.weight" for n in published]


def test_a_failed_vgg_download_names_the_setting(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ClearwayError, match=r"vgg\.depth=19"):
        VggSettings(depth=19).build()
