"""Step one: a belief about each tile's motion, from its cepstrum."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clearway.networks.contract import Prediction
from clearway.networks.deblur.bender import Bender
from clearway.networks.deblur.colour import light_of, luma
from clearway.networks.deblur.lattice import extent
from clearway.networks.deblur.spectra import MOTIONS, TILE_PX, roughness, square, waves
from clearway.networks.layers import zeroed

LAG_PX = 24
ANGLES = 48
RADII = LAG_PX + 1


class Turn(nn.Module):
    """Mixes each direction with its neighbours, the one across it and the mean of all."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.near = nn.Linear(4 * width, width)
        self.overall = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(x)
        near = torch.cat([y, y.roll(1, 1), y.roll(-1, 1), y.roll(ANGLES // 2, 1)], 2)
        overall = torch.cat([y.mean(1, keepdim=True), y.amax(1, keepdim=True)], 2)
        return x + self.out(F.relu(self.near(near) + self.overall(overall)))


class Estimator(nn.Module):
    """Motion by v leaves a dip at v in the cepstrum.

    The network reads the cepstrum along rays from its origin, with the same weights for every
    direction, so one example teaches all angles. A small filter over the cepstrum itself then
    places the dip to the pixel.
    """

    window: Tensor
    whitening: Tensor
    rays: Tensor
    places: Tensor
    lags: Tensor
    down: Tensor
    across: Tensor

    def __init__(self, width: int, depth: int, bender: Bender) -> None:
        super().__init__()
        self.bender = bender
        self.read = nn.Linear(2 * RADII + 1, width)
        self.direction = nn.Parameter(torch.zeros(ANGLES * width))  # codecs and scenes favour the axes
        self.turns = nn.Sequential(*(Turn(width) for _ in range(depth)))
        self.lengths = nn.Linear(width, 2 * RADII)
        self.dip_head = zeroed(nn.Conv2d(2, 1, 3, padding=1))
        self.prior = nn.Parameter(torch.zeros(len(MOTIONS)))

        angle = torch.arange(ANGLES)[:, None] * torch.pi / ANGLES
        reach = torch.arange(RADII) / LAG_PX
        dx, dy = MOTIONS.T
        down, across = waves(LAG_PX)
        mirrored = torch.tensor([1, *[2] * (TILE_PX // 2 - 1), 1] * 2)  # the spectrum's missing half
        constants = {
            "down": down.T.contiguous(),
            "across": (across * mirrored).T.contiguous() / TILE_PX**2,
            "window": square(torch.hann_window(TILE_PX).sqrt()),
            "whitening": 1 / (roughness() + 0.02),
            "rays": torch.stack([reach * angle.cos(), 2 * reach * angle.sin() - 1], 2),
            "places": torch.stack([2 * dx.hypot(dy) / LAG_PX - 1, 2 * dy.atan2(dx) / torch.pi - 1], 1),
            "lags": (dy * (2 * LAG_PX + 1) + dx + LAG_PX).long(),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, tiles: Tensor) -> Prediction:
        """The training view, on RGB or grey tiles."""
        y = luma(tiles)
        light = light_of(y)[:, 0]
        logits = self.logits(edges_of(light) * extent(tiles)[:, 0], light.mean((1, 2))).float()
        return Prediction(motion_logits=logits, bend_logits=self.bender(y, logits.detach().softmax(1)))

    def logits(self, edges: Tensor, brightness: Tensor) -> Tensor:
        """N × len(MOTIONS), from the edges and the mean of N tiles of linear luma."""
        cepstra, level = self.cepstra(edges, brightness)
        rays = sample(cepstra, self.rays).permute(0, 2, 1, 3).flatten(2)
        x = self.read(torch.cat([rays, level.expand(-1, ANGLES, 1)], 2)) + self.direction.view(ANGLES, -1)
        polar = self.lengths(self.turns(x)).float().unflatten(2, (2, RADII)).transpose(1, 2)
        half_turn = torch.cat([polar, polar[:, :, :1]], 2)
        broad, trust = sample(half_turn, self.places[None])[:, :, 0].unbind(1)
        return broad + (1 + trust) * self.dip_head(cepstra).flatten(1)[:, self.lags] + self.prior

    def cepstra(self, edges: Tensor, brightness: Tensor) -> tuple[Tensor, Tensor]:
        """The short lags of two compressions of the power spectrum, and the log of its level."""
        spectrum = torch.fft.rfft2(edges * self.window)
        power = torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag).mul_(self.whitening)
        level = power.mean((1, 2), keepdim=True) + 1e-10
        power /= level
        with torch.autocast(edges.device.type, enabled=False):
            rows = torch.stack([self.down @ (power + 0.03).log_(), self.down @ power.sqrt_()], 1)
            lags = 30 * rows.view(len(edges), 2, RADII, -1) @ self.across
        # asinh, written out because PyTorch's is not vectorised
        cepstra = (lags.abs() + (lags.square() + 1).sqrt()).log_().copysign_(lags)
        return cepstra, 0.3 * (level / (brightness.view(-1, 1, 1) + 1e-3) ** 2).log()


def edges_of(light: Tensor) -> Tensor:
    """The Laplacian, which flattens a photo's spectrum enough for a window not to smear it."""
    edges = torch.zeros_like(light)
    inner = torch.mul(light[..., 1:-1, 1:-1], 4, out=edges[..., 1:-1, 1:-1])
    for neighbour in (
        light[..., 2:, 1:-1],
        light[..., :-2, 1:-1],
        light[..., 1:-1, 2:],
        light[..., 1:-1, :-2],
    ):
        inner -= neighbour
    return edges


def sample(maps: Tensor, points: Tensor) -> Tensor:
    return F.grid_sample(maps, points.expand(len(maps), -1, -1, -1), align_corners=True)
