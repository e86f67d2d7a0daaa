"""How far each tile's path bends, judged by inverting it straight and bent either way."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.networks.deblur.inverter import Inverter
from clearway.networks.deblur.spectra import BENDS_RAD, REACH_PX

TRIAL_BEND_RAD = 1.2
FEATURES = 32


class Bender(nn.Module):
    """A bend barely shows in the power spectrum. But edges inverted with the wrong one ring.

    One small network describes each of the three trials, and another compares them.
    """

    def __init__(self, inverter: Inverter) -> None:
        super().__init__()
        self.inverter = inverter
        self.describe = nn.Sequential(
            nn.Conv2d(4, 16, 3, bias=False),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, FEATURES, 4, 2),
            nn.ReLU(inplace=True),
            nn.Conv2d(FEATURES, FEATURES, 3, 2),
            nn.ReLU(inplace=True),
        )
        self.compare = nn.Sequential(nn.Linear(3 * FEATURES + 2, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU())
        self.head = nn.Linear(96, len(BENDS_RAD))

    def forward(self, luma: Tensor, belief: Tensor) -> Tensor:
        """N × len(BENDS_RAD) logits, for bends towards the normal of each tile's likeliest motion."""
        with torch.no_grad():
            trials = self.inverter.trials(luma, belief, TRIAL_BEND_RAD)
            trials -= trials.mean((1, 2, 3), keepdim=True)
            contrast = trials[:, :1].square().mean((1, 2, 3), keepdim=True).sqrt_() + 0.02
            packed = F.pixel_unshuffle(trials.mul_(3 / contrast).flatten(0, 1)[:, None], 2)
        found = self.describe(packed.contiguous(memory_format=torch.channels_last)).float().mean((2, 3))
        straight, towards, away = (found + 0.01).log().view(len(luma), 3, -1).unbind(1)
        length = self.inverter.transfers.motions[belief.argmax(1)].norm(dim=1, keepdim=True) / REACH_PX

        def logits(first: Tensor, second: Tensor) -> Tensor:
            facts = [10 * (first - second), 5 * (first + second - 2 * straight), 0.3 * straight]
            return self.head(self.compare(torch.cat([*facts, 4 * length - 2, 5 * contrast.flatten(1)], 1)))

        return (logits(towards, away) + logits(away, towards).flip(1)).float()
