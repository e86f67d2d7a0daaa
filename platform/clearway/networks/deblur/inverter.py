"""Step two: the Wiener filter that is best under a belief about the motion. Nothing here is learnt."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.motion import GAMMA
from clearway.networks.deblur.colour import light_of
from clearway.networks.deblur.lattice import RIM_PX, trim
from clearway.networks.deblur.spectra import TILE_PX, roughness, square
from clearway.networks.deblur.transfer import Transfer, Transfers

LIGHT_NOISE = (0.02, 0.002)
STORED_NOISE = 0.0003
CHROMA_NOISE = 0.05
MISFIT_NOISE = (0.03, 0.003)
"""What a first pass gets wrong is as strong at every frequency."""
TRIAL_NOISE = 0.004


class Inverter(nn.Module):
    """Filters by E[H]* / (E[|H|²] + noise), where H is the transfer function of the blur.

    The noise is unknown, and so is whether the blur averaged light or stored values, so there are
    several results for the refiner to choose among.
    """

    roughness: Tensor
    taper: Tensor
    trusted: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.transfers = Transfers()
        ramp = torch.hann_window(TILE_PX)[:60:5]

        def plateau(rim_px: int) -> Tensor:
            level = torch.ones(TILE_PX - 2 * len(ramp) - 2 * rim_px)
            return square(F.pad(torch.cat([ramp, level, ramp.flip(0)]), (rim_px, rim_px)))

        for name, constant in {"roughness": roughness(), "taper": plateau(0), "trusted": plateau(12)}.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, luma: Tensor, chroma: Tensor, transfer: Transfer) -> tuple[Tensor, Tensor]:
        """What to add to each luma tile (three choices) and to its half-size chroma."""
        light, stored = spectrum(light_of(luma), self.taper), spectrum(luma, self.taper)
        slope = slope_at(luma)
        corrections = [filtered(light, self.excess(transfer, noise)) / slope for noise in LIGHT_NOISE]
        corrections.append(filtered(stored, self.excess(transfer, STORED_NOISE)))

        quarter = TILE_PX // 4
        low = self.excess(transfer, CHROMA_NOISE)[..., : quarter + 1]
        low = torch.cat([low[:, :, :quarter], low[:, :, -quarter:]], 2)
        return torch.cat(corrections, 1).clamp_(-1, 1), filtered(spectrum(chroma, self.taper[::2, ::2]), low)

    def excess(self, transfer: Transfer, noise: float) -> Tensor:
        """The filter less one. It is zero for a tile believed sharp, whatever the noise."""
        penalty = noise * self.roughness
        return transfer.wiener(penalty).mul_(1 + penalty).sub_(1)

    def again(self, luma: Tensor, restored: Tensor, known: Tensor, transfer: Transfer) -> tuple[Tensor]:
        """What to add to restored luma so that, blurred again, it matches what the camera saw.

        Each tile is blurred in light and in stored values, and keeps whichever matches better.
        """
        planes = torch.cat([light_of(restored), restored], 1)
        light, stored = filtered(torch.fft.rfft2(planes), transfer.mean).split(1, 1)
        misfits = (luma - torch.cat([light_of(light, 1 / GAMMA), stored], 1)).mul_(known * self.trusted)
        in_light = (misfits.square().sum((2, 3)).diff() > 0).view(-1, 1, 1, 1).to(luma.dtype)
        one = luma.new_ones(())
        misfit = misfits[:, 1:].lerp(misfits[:, :1], in_light).mul_(one.lerp(slope_at(luma), in_light))
        gains = transfer.wiener(luma.new_tensor(MISFIT_NOISE).view(-1, 1, 1))
        corrections = filtered(torch.fft.rfft2(misfit), gains)
        slope = slope_at(luma.lerp(restored.detach(), 0.5))
        return (corrections.div_(one.lerp(slope, in_light)).clamp_(-1, 1),)

    def trials(self, luma: Tensor, belief: Tensor, bend_rad: float) -> Tensor:
        """Each tile, less its rim, inverted as if its path were straight, and bent each way."""
        straight = self.transfers(belief)
        bent = self.excess(
            self.transfers.bent(straight, belief, luma.new_full((len(luma),), bend_rad)), TRIAL_NOISE
        )
        gains = torch.cat([self.excess(straight, TRIAL_NOISE), bent, bent.conj()], 1)
        corrections = trim(filtered(spectrum(light_of(luma), self.taper), gains), RIM_PX)
        return torch.addcdiv(trim(luma, RIM_PX), corrections, slope_at(trim(luma, RIM_PX))).clamp_(-0.3, 1.3)


def slope_at(luma: Tensor) -> Tensor:
    """Light per stored value. The offset keeps noise in the shadows from being magnified without end."""
    return light_of(luma + 0.08, GAMMA - 1).mul_(GAMMA)


def spectrum(tiles: Tensor, taper: Tensor) -> Tensor:
    return torch.fft.rfft2((tiles - tiles.mean((2, 3), keepdim=True)).mul_(taper))


def filtered(spectra: Tensor, gain: Tensor) -> Tensor:
    return torch.fft.irfft2(spectra * gain)
