"""What a belief about a tile's motion says that the blur does to each frequency."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.motion import arc, path_kernel
from clearway.networks.deblur.spectra import MOTIONS, REACH_PX, TILE_PX, waves

RADIUS_PX = REACH_PX // 2 + 1


@dataclass
class Transfer:
    """E[H] and E[|H|²], each N1 × a half spectrum. H is real unless the path is bent."""

    mean: Tensor
    power: Tensor

    def wiener(self, penalty: Tensor) -> Tensor:
        """The best linear inverse. Doubt about H makes it milder."""
        return self.mean.conj() * (self.power + (penalty + 1e-6)).reciprocal_()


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
        rows = torch.tensordot(belief, self.halves, 1) @ self.across
        return self.down @ rows.view(len(belief), 1, self.down.shape[1], -1)


class Transfers(nn.Module):
    kernels: Tensor
    motions: Tensor
    places: Tensor
    centring: Tensor

    def __init__(self) -> None:
        super().__init__()
        paths = MOTIONS.numpy()[:, None] * arc(1, 0)[:, :1].astype(np.float32)
        kernels = torch.from_numpy(path_kernel(paths, RADIUS_PX))
        # H² is the transform of the kernel's autocorrelation, so both means are taken over small
        # tables of pixels, not over large ones of frequencies.
        spectra = torch.fft.rfft2(kernels, s=(4 * RADIUS_PX + 2,) * 2)
        echoes = torch.fft.fftshift(torch.fft.irfft2(spectra * spectra.conj()), (1, 2))[:, 1:, 1:]
        self.mean, self.power = Expectation(kernels), Expectation(echoes)
        steps = torch.arange(-RADIUS_PX, RADIUS_PX + 1.0)
        cycles = RADIUS_PX * (torch.fft.fftfreq(TILE_PX)[:, None] + torch.fft.rfftfreq(TILE_PX))
        constants = {
            "kernels": kernels,
            "motions": MOTIONS,
            "places": torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2),
            "centring": torch.exp(2j * torch.pi * cycles),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, belief: Tensor) -> Transfer:
        """For straight paths."""
        with torch.autocast(belief.device.type, enabled=False):
            return Transfer(self.mean(belief), self.power(belief))

    def bent(self, straight: Transfer, belief: Tensor, bend_rad: Tensor) -> Transfer:
        """`bend_rad` is how far each path turns, with its middle bulging towards its `normal`."""
        with torch.autocast(belief.device.type, enabled=False):
            mean = torch.fft.rfft2(self.kernel(belief, bend_rad), s=(TILE_PX, TILE_PX)) * self.centring
        doubt = straight.power.addcmul(straight.mean, straight.mean, value=-1).clamp_(min=0)
        return Transfer(mean, doubt.addcmul_(mean.real, mean.real).addcmul_(mean.imag, mean.imag))

    def normal(self, belief: Tensor) -> Tensor:
        dx, dy = F.normalize(self.motions[belief.argmax(-1)], dim=-1).unbind(-1)
        return torch.stack([-dy, dx], -1)

    def kernel(self, belief: Tensor, bend_rad: Tensor) -> Tensor:
        """The mean kernel, sheared into a parabola that keeps its centre of mass."""
        motion = self.motions[belief.argmax(1)][:, None, None]
        length = motion.norm(dim=3, keepdim=True).clamp(min=1)
        along = (self.places * motion).sum(3, keepdim=True) / length**2
        sag = bend_rad.view(-1, 1, 1, 1) * length * (along.clamp(-0.6, 0.6) ** 2 - 1 / 12) / 2
        sources = (self.places + sag * self.normal(belief)[:, None, None]) / RADIUS_PX
        kernel = torch.tensordot(belief, self.kernels, 1)[:, None]
        bent = F.grid_sample(kernel, sources, "bicubic", align_corners=True)
        return bent / bent.sum((2, 3), keepdim=True)
