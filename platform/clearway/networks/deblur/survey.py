"""Chooses which tiles of an image to estimate, and has neighbours vote.

Every other row and column is looked at first, where it has contrast. Only around a tile that surely
moves are its fainter neighbours and the tiles between looked at too, so a still scene costs little.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.colour import light_of
from clearway.networks.deblur.estimator import Estimator, edges_of
from clearway.networks.deblur.lattice import (
    BORDER_PX,
    STEP_PX,
    batches,
    grown,
    neighbourhood_sum,
    tiles_of,
    trim,
)
from clearway.networks.deblur.spectra import MOTIONS, TILE_PX

MOVES = (MOTIONS.norm(dim=1) > 3.5).float()
"""Shorter motion is left alone, since lenses and codecs soften as much."""
SURE = 0.8
FAINT, DETAILED = 0.06, 0.1
"""Standard deviations of luma: worth a first look, and worth the tiles between."""
MOST_BETWEEN = 80
"""Past this many tiles, those between are thinned to the diagonals. That costs about 0.1 dB."""
VOTE_SHARPNESS = 1.25
"""Averaging votes flattens them, though agreement should add confidence."""


def survey(estimator: Estimator, y: Tensor) -> Tensor:
    """For padded luma, a rows × columns × len(MOTIONS) belief. It is all zero for a tile to leave alone."""
    light, moves = light_of(y), MOVES.to(y.device)
    edges = tiles_of(edges_of(light))[:, :, 0]
    brightness = F.avg_pool2d(F.avg_pool2d(light, STEP_PX), TILE_PX // STEP_PX, 1)[0, 0]
    votes = y.new_zeros(*brightness.shape, len(MOTIONS))
    seen = torch.zeros_like(brightness, dtype=torch.bool)

    def look(chosen: Tensor) -> None:
        for at in batches(chosen & ~seen):
            votes[at] = estimator.logits(edges[at], brightness[at]).float().log_softmax(1)
        seen.logical_or_(chosen)

    sparse, contrast = torch.zeros_like(seen), torch.zeros_like(brightness)
    sparse[::2, ::2] = True
    contrast[::2, ::2] = trim(tiles_of(y)[::2, ::2, 0], BORDER_PX)[..., ::2, ::2].std((2, 3))
    # At night or in fog, nothing has much contrast, and what has most still matters.
    half_most = contrast.max().item() / 2
    look(contrast > min(FAINT, half_most))
    sure = torch.zeros_like(seen)
    sure[seen] = (votes[seen].exp() * moves).sum(1) > SURE
    between = grown(sure & (contrast > min(DETAILED, half_most)))
    if between.sum() > MOST_BETWEEN:
        between[::2, 1::2] = between[1::2, ::2] = False
    voting = grown(grown(sure)) & sparse | between
    look(voting)

    around = (
        neighbourhood_sum(votes * voting[..., None])[voting]
        / neighbourhood_sum(voting[..., None].float())[voting]
    )
    pooled = (VOTE_SHARPNESS * (around + votes[voting]) / 2).softmax(1)
    belief = torch.zeros_like(votes)
    belief[voting] = pooled * ((pooled * moves).sum(1, keepdim=True) > 0.5)
    return belief
