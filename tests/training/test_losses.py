"""Each term against a value worked out by hand, or with another library."""

import math

import cv2
import numpy as np
import pytest
import torch

from clearway.networks.deblur.spectra import MOTIONS
from clearway.networks.vgg import VggSettings
from clearway.recipes import read_recipe
from clearway.training import losses
from clearway.training.muon import orthogonalised
from clearway.training.soap import Soap
from clearway.training.step import Step, aligned


def flat(value, size, count=1):
    return torch.full((count, 3, size, size), float(value))


def test_log_mse_averages_logs_not_errors():
    fake = torch.cat([flat(0.1, 4), flat(0.3, 4)])
    expected = (math.log(0.01 + 1e-4) + math.log(0.09 + 1e-4)) / 2
    assert losses.log_mse(fake, flat(0, 4, 2)).item() == pytest.approx(expected)


def test_multi_scale_l2_weighs_each_scale_per_pixel():
    fakes = [flat(0.6, 2), flat(0.7, 4), flat(0.2, 8)]
    expected = 2 * 0.1**2 + 3 * 0.2**2 + 5 * 0.3**2
    assert losses.multi_scale_l2(fakes, flat(0.5, 8), (2, 3, 5)).item() == pytest.approx(expected)
    assert losses.multi_scale_l2(fakes[2:], flat(0.5, 8), (2, 3, 5)).item() == pytest.approx(5 * 0.3**2)


def test_the_edge_loss_compares_laplacians_of_luma():
    a, b = np.random.default_rng(0).random((2, 12, 12, 3), np.float32)
    maps = [
        cv2.Laplacian(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), -1, borderType=cv2.BORDER_REPLICATE)
        for x in (a, b)
    ]
    fake, real = (torch.from_numpy(x).permute(2, 0, 1)[None] for x in (a, b))
    found = losses.feature_distance(losses.edge_map, fake, real).item()
    assert found == pytest.approx(((maps[0] - maps[1]) ** 2).mean(), rel=1e-4)


def test_the_content_loss_is_on_normalised_input_after_activation():
    vgg = VggSettings(depth=16, layer="relu1_1", divisor=2).build()
    kernel, bias = (p.numpy() for p in vgg.features[0].parameters())

    def features(grey):
        normalised = (grey - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]
        return (kernel[:, :, 1, 1] @ normalised + bias).clip(0) / 2  # one pixel meets only the centre tap

    found = losses.feature_distance(vgg, flat(0.9, 1), flat(0.2, 1)).item()
    assert found == pytest.approx(((features(0.9) - features(0.2)) ** 2).mean(), rel=1e-4)


def test_the_games():
    scores = torch.logit(torch.tensor([[0.8], [0.4]]))
    assert losses.called_real(scores, "minimax").item() == pytest.approx(-math.log(0.8 * 0.4) / 2)
    assert losses.called_fake(scores, "minimax").item() == pytest.approx(-math.log(0.2 * 0.6) / 2)
    assert losses.called_real(torch.tensor([[1.0], [4.0]]), "wasserstein").item() == -2.5
    assert losses.called_fake(torch.tensor([[1.0], [4.0]]), "wasserstein").item() == 2.5


def test_the_gradient_penalty_takes_each_samples_own_norm():
    def critic(x):  # its gradient at x is x
        return (x**2).sum((1, 2, 3))[:, None] / 2

    real, fake, mix = torch.cat([flat(1, 2), flat(2, 2)]), flat(0, 2, 2), torch.tensor([0.5, 0.75])
    norms = [0.5 * math.sqrt(12), 1.5 * math.sqrt(12)]
    expected = sum((norm - 1) ** 2 for norm in norms) / 2
    assert losses.gradient_penalty(critic, real, fake, mix).item() == pytest.approx(expected)


def test_the_motion_loss_takes_a_motion_and_its_reverse_as_one():
    logits = torch.randn(1, len(MOTIONS), generator=torch.manual_seed(0))
    there, back = (losses.motion(logits, torch.tensor([[s * 7.0, s * 3.0]])).item() for s in (1, -1))
    assert there == pytest.approx(back)
    assert losses.motion(0 * logits, torch.tensor([[7.0, 3.0]])).item() == pytest.approx(
        math.log(len(MOTIONS))
    )


def test_the_edge_game_has_all_its_terms():
    class Brightness(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.tensor(2.0))

        def forward(self, x):
            return self.gain.detach() * x.mean((1, 2, 3))[:, None] + 1 + 0 * self.gain

    changes = ["phases.adversarial.loss={vgg=0, edge_real=0.3, edge_fake=0.7}"]
    recipe = read_recipe("edge-srgan", small=True, changes=changes)
    step = Step(recipe, recipe.phases["adversarial"], recipe.generator.build(), Brightness())
    real, fake, edges = (1 / (1 + math.exp(-logit)) for logit in (2.5, 1.5, 1))  # flat images have no edges
    found = step.update_discriminator(flat(0.25, 8), flat(0.75, 8), None, 0, 1)["discriminator"].item()
    assert found == pytest.approx(-math.log(real * (1 - fake) * edges**0.3 * (1 - edges) ** 0.7), rel=1e-2)
    found = step.generator_terms([flat(0.25, 8)], flat(0.75, 8))["adversarial"].item()
    assert found == pytest.approx(-math.log(fake * edges**0.7), rel=1e-2)


def test_padding_around_a_small_pair_carries_no_loss():
    known = torch.zeros(1, 8, 8, 1, dtype=torch.uint8)
    known[:, 2:6] = 1
    (fake,), real = aligned(
        [flat(0.5, 8)], {"sharp": torch.zeros(1, 8, 8, 3, dtype=torch.uint8), "known": known}
    )
    assert (fake - real)[0, 0, :, 0].tolist() == [0, 0, 0.5, 0.5, 0.5, 0.5, 0, 0]


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_evens_out_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.manual_seed(0)) * torch.logspace(0, 1, shape[1])
    values = torch.linalg.svdvals(orthogonalised(matrix))
    assert values.min() > 0.6 and values.max() < 1.3


@pytest.mark.parametrize("shape", [(6, 12), (6, 3, 2, 2)])
def test_soap_fits_correlated_inputs_that_hold_adam_back(shape):
    torch.manual_seed(0)
    inputs = torch.kron(1 + 0.1 * torch.eye(3), torch.eye(4))  # three channels, much alike
    truth = torch.randn(6, 12)

    def misfit_after(method):
        weight = torch.zeros(shape, requires_grad=True)
        optimiser = method([weight], 0.05, (0.9, 0.99), weight_decay=0)
        for step in range(300):
            optimiser.param_groups[0]["lr"], weight.grad = 0.05 * (1 - step / 300), None
            (inputs @ (weight.flatten(1) - truth).T).square().mean().backward()
            optimiser.step()
        return (weight.flatten(1) - truth).norm()

    assert misfit_after(Soap) < 0.3 * misfit_after(torch.optim.Adam)
