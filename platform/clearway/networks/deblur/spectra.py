"""The tile that blur is estimated and inverted on, and the motions that are told apart."""

import torch
from torch import Tensor

TILE_PX = 128
REACH_PX = 22

MOTIONS = torch.tensor(
    [
        (dx, dy)
        for dy in range(REACH_PX + 1)
        for dx in range(-REACH_PX, REACH_PX + 1)
        if (dy > 0 or dx >= 0) and dx * dx + dy * dy <= REACH_PX**2
    ],
    dtype=torch.float32,
)
"""Every whole-pixel (dx, dy) in a half disc, since v and -v blur alike. The first is no motion."""
BENDS_RAD = torch.linspace(-2, 2, 11)
"""How far a path may turn from its start to its end."""


def belief_around(motions: Tensor, spread_px: float = 0.45) -> Tensor:
    """For each (dx, dy), a narrow distribution over MOTIONS."""
    candidates = MOTIONS.to(motions.device)
    return (-(motion_distance(motions, candidates) ** 2) / (2 * spread_px**2)).softmax(1)


def motion_distance(a: Tensor, b: Tensor) -> Tensor:
    """Pixels between each motion of `a` and each of `b`, whichever way they ran."""
    return torch.minimum(torch.cdist(a, b), torch.cdist(-a, b))


def likeliest(belief: Tensor) -> tuple[Tensor, Tensor]:
    """For N beliefs, the (dx, dy) of each, and the belief in it and in those next to it."""
    candidates = MOTIONS.to(belief.device)
    motions = candidates[belief.argmax(1)]
    return motions, (belief * (motion_distance(motions, candidates) < 1.5)).sum(1)


def roughness() -> Tensor:
    """The Laplacian's response over a tile's half spectrum: how much rarer each frequency is in photos."""
    down, across = torch.fft.fftfreq(TILE_PX)[:, None], torch.fft.rfftfreq(TILE_PX)
    return 4 * (torch.sin(torch.pi * down) ** 2 + torch.sin(torch.pi * across) ** 2)


def square(profile: Tensor) -> Tensor:
    return profile.outer(profile)


def waves(reach_px: int) -> tuple[Tensor, Tensor]:
    """Two factors of cos(ω·lag), for lags up to `reach_px` in the lower half plane.

    Kernels and power spectra are both symmetric, and few lags matter, so a product with these two
    small matrices is several times faster than an FFT. `down` is TILE_PX frequencies × (dy, cos or sin),
    and `across` is dx × (cos or sin, half the frequencies).
    """
    down = 2 * torch.pi * torch.fft.fftfreq(TILE_PX).outer(torch.arange(reach_px + 1))
    across = 2 * torch.pi * torch.arange(-reach_px, reach_px + 1).outer(torch.fft.rfftfreq(TILE_PX))
    return torch.stack([down.cos(), -down.sin()], 2).flatten(1), torch.cat([across.cos(), across.sin()], 1)
