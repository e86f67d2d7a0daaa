"""The rounds in which a result is compared with its source and polished."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from clearway.networks.contract import Hints
from clearway.networks.deblur import network
from clearway.networks.deblur.colour import luma
from clearway.networks.deblur.network import DeblurrerSettings
from clearway.networks.deblur.shutter import speeds_at
from clearway.networks.deblur.spectra import belief_around
from clearway.networks.deblur.view import View


@pytest.fixture
def deblurrer():
    """With heads that are not zero, so that every round changes something."""
    torch.manual_seed(0)
    video = {"width": 8, "polisher_width": 8, "rounds": 3}
    generator = DeblurrerSettings(kind="estimate-invert-refine", width=8, depth=1, video=video).build()
    for polisher in generator.video[1:]:
        polisher.first_keep = 0.3
        torch.nn.init.normal_(polisher.head.weight, std=1e-5)
    return generator


def blurred(*shape):
    return F.avg_pool2d(torch.rand(*shape).round(), (1, 9), 1, (0, 4), count_include_pad=False)


def test_the_last_result_trains_every_round_of_video_and_nothing_else(deblurrer):
    prediction = deblurrer.part("video")(blurred(2, 3, 128, 128), torch.tensor([[9.0, 0]] * 2))
    assert len(prediction.drafts) == 3
    prediction.images[-1].square().mean().backward()
    assert all(refiner.head.weight.grad.abs().sum() > 0 for refiner in deblurrer.video)
    assert all(name.startswith("video.") for name, w in deblurrer.named_parameters() if w.grad is not None)


@torch.inference_mode()
def test_rounds_go_only_where_the_last_pass_changed_much(deblurrer, monkeypatch):
    image = torch.full((1, 3, 128, 640), 0.5)
    image[..., :128] = blurred(1, 1, 128, 128)
    view, widths = View(image, luma(image), 1), []
    view.believe(torch.ones(3, 19, 1) * belief_around(torch.tensor([[9.0, 0]])))
    view.strength = torch.ones(3, 19)
    for polisher in deblurrer.video[1:]:
        polisher.register_forward_pre_hook(lambda _, planes: widths.append(planes[0].shape[3]))
    hints = Hints(moving=torch.ones(1, 1, 128, 640), tracks=torch.ones(1, 4))

    monkeypatch.setattr(network, "SETTLED", 1e-3)
    thrifty = deblurrer.change(view, hints)[0]
    assert len(widths) == 3 and max(widths) < 320
    monkeypatch.setattr(network, "SETTLED", -1)
    everywhere, nowhere = (deblurrer.change(view, replace(hints, thorough=t))[0] for t in (True, False))
    assert (everywhere - thrifty).abs().mean() < 0.1 * (everywhere - nowhere).abs().mean()


def test_a_tile_has_the_mean_speed_of_its_own_surface():
    forwards, backwards, passing, far = [10, 0, 20, 0.4], [10, 0, 20.6, 0], [20, 0, -9, 0], [300, 0, 20, 0]
    speeds = speeds_at(torch.tensor([[0.0, 0], [30, 0]]), torch.tensor([forwards, backwards, passing, far]))
    torch.testing.assert_close(speeds, torch.tensor([[20.3, 0.2], [-9, 0]]))
