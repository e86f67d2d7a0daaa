"""Step two: the Wiener filter that is best under a belief about the motion. Nothing here is learnt."""

import numpy as np
import torch
from torch import Tensor, nn

from clearway.motion import GAMMA, arc, path_kernel
from clearway.networks.deblur.colour import light_of
from clearway.networks.deblur.spectra import MOTIONS, REACH_PX, TILE_PX, roughness, square, waves

RADIUS_PX = REACH_PX // 2 + 1
LIGHT_NOISE = (0.02, 0.002)
STORED_NOISE = 0.0003
CHROMA_NOISE = 0.05
LUMA_CORRECTIONS = len(LIGHT_NOISE) + 1


class Expectation(nn.Module):
    """The mean transfer function of symmetric kernels, one for each of MOTIONS, under a belief."""

    halves: Tensor
    down: Tensor
    across: Tensor

    def __init__(self, kernels: Tensor) -> None:
        super().__init__()
        reach = kernels.shape[1] // 2
        halves = kernels[:, reach:] * torch.tensor([1, *[2] * reach])[:, None]
        for name, constant in zip(("halves", "down", "across"), (halves, *waves(reach)), strict=True):
            self.register_buffer(name, constant, persistent=False)

    def forward(self, belief: Tensor) -> Tensor:
        with torch.autocast(belief.device.type, enabled=False):
            rows = torch.tensordot(belief, self.halves, 1) @ self.across
            return self.down @ rows.view(len(belief), 1, self.down.shape[1], -1)


class Inverter(nn.Module):
    """Filters by E[H] / (E[H²] + noise), where H is the transfer function of the blur.

    The expectations run over the belief, so doubt gives a mild filter, and a tile believed sharp
    gets none. The noise is unknown, and so is whether the blur averaged light or stored values,
    so there are several results for the refiner to choose among.
    """

    roughness: Tensor
    taper: Tensor

    def __init__(self) -> None:
        super().__init__()
        kernels = torch.from_numpy(np.stack([path_kernel(arc(*v), RADIUS_PX) for v in MOTIONS.tolist()]))
        # H² is the transform of the kernel's autocorrelation, so both means are taken over small
        # tables of pixels, not over large ones of frequencies.
        power = torch.fft.rfft2(kernels, s=(64, 64)).abs() ** 2
        span = 4 * RADIUS_PX + 1
        echoes = torch.fft.irfft2(power).roll((span // 2, span // 2), (1, 2))[:, :span, :span]
        self.mean, self.power = Expectation(kernels), Expectation(echoes)
        ramp = torch.hann_window(TILE_PX)[:60:5]
        taper = square(torch.cat([ramp, torch.ones(TILE_PX - 2 * len(ramp)), ramp.flip(0)]))
        self.register_buffer("roughness", roughness(), persistent=False)
        self.register_buffer("taper", taper, persistent=False)

    def forward(self, luma: Tensor, chroma: Tensor, belief: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to each luma tile (LUMA_CORRECTIONS choices) and to its half-size chroma."""
        mean, power = self.mean(belief), self.power(belief)

        def excess(noise: float) -> Tensor:
            penalty = noise * self.roughness
            return (mean * (1 + penalty)).div_(power + (penalty + 1e-6)).sub_(1)

        light, stored = spectrum(light_of(luma), self.taper), spectrum(luma, self.taper)
        slope = GAMMA * light_of(luma + 0.08, GAMMA - 1)
        corrections = [filtered(light, excess(noise)) / slope for noise in LIGHT_NOISE]
        corrections.append(filtered(stored, excess(STORED_NOISE)))

        quarter = TILE_PX // 4
        low = excess(CHROMA_NOISE)[..., : quarter + 1]
        low = torch.cat([low[:, :, :quarter], low[:, :, -quarter:]], 2)
        return torch.cat(corrections, 1).clamp_(-1, 1), filtered(spectrum(chroma, self.taper[::2, ::2]), low)


def spectrum(tiles: Tensor, taper: Tensor) -> Tensor:
    return torch.fft.rfft2((tiles - tiles.mean((2, 3), keepdim=True)).mul_(taper))


def filtered(spectra: Tensor, gain: Tensor) -> Tensor:
    return torch.fft.irfft2(spectra * gain)
