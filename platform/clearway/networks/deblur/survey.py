"""Chooses which tiles of an image to estimate, and has neighbours vote.

Every other row and column is looked at first, where it has contrast. Only around a tile that surely
moves are its fainter neighbours and the tiles between looked at too, so a still scene costs little.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.bender import Bender
from clearway.networks.deblur.colour import light_of
from clearway.networks.deblur.estimator import Estimator, edges_of
from clearway.networks.deblur.lattice import (
    BORDER_PX,
    STEP_PX,
    TILES_AT_ONCE,
    batches,
    grown,
    neighbourhood_sum,
    tiles_of,
    trim,
)
from clearway.networks.deblur.spectra import BENDS_RAD, MOTIONS, TILE_PX, motion_distance

SHORTEST_PX = 3.5
"""Shorter motion is left alone, since lenses and codecs soften as much."""
SURE = 0.8
FAINT, DETAILED = 0.06, 0.1
"""Standard deviations of luma: worth a first look, and worth the tiles between."""
VOTE_SHARPNESS = 1.25
"""Averaging votes flattens them, though agreement should add confidence."""
BEND_VOTERS, BEND_REACH_PX, BEND_SHARPNESS = 32, 160, 1.5


def survey(
    estimator: Estimator, y: Tensor, heed: Tensor, most_between: int, shortest_px: float, open_: Tensor
) -> Tensor:
    """For padded luma, a rows × columns × len(MOTIONS) belief. It is all zero for a tile to leave alone.

    `heed` is how much each pixel counts. Past `most_between` tiles, those between are thinned.
    """
    if not open_.any():
        return y.new_zeros(*open_.shape, len(MOTIONS))
    light, moves = light_of(y), (MOTIONS.norm(dim=1) > shortest_px).float().to(y.device)
    edges = tiles_of(edges_of(light).mul_(heed))[:, :, 0]
    brightness = F.avg_pool2d(square_means(light), TILE_PX // STEP_PX, 1)[0, 0]
    votes = y.new_zeros(*brightness.shape, len(MOTIONS))
    seen = torch.zeros_like(brightness, dtype=torch.bool)

    def look(chosen: Tensor) -> None:
        for at in batches(chosen & ~seen):
            votes[at] = estimator.logits(edges[at], brightness[at]).float().log_softmax(1)
        seen.logical_or_(chosen)

    heeded = F.max_pool2d(trim(square_means(heed), 1), 2, 1)[0, 0] > 0.02
    heeded &= open_
    sparse, contrast = torch.zeros_like(seen), contrast_of(y) * heeded
    sparse[::2, ::2] = True
    # At night or in fog, nothing has much contrast, and what has most still matters.
    half_most = contrast.max().item() / 2
    look(sparse & (contrast > min(FAINT, half_most)))
    sure = torch.zeros_like(seen)
    sure[seen] = (votes[seen].exp() * moves).sum(1) > SURE
    between = grown(sure & (contrast > min(DETAILED, half_most)))
    count = between.sum()
    if count > most_between:
        between[::2, 1::2] = between[1::2, ::2] = False
    voting = (grown(grown(sure)) & sparse | between & (count <= 3 * most_between)) & heeded
    look(voting)

    around = (
        neighbourhood_sum(votes * voting[..., None])[voting]
        / neighbourhood_sum(voting[..., None].float())[voting]
    )
    pooled = (VOTE_SHARPNESS * (around + votes[voting]) / 2).softmax(1)
    belief = torch.zeros_like(votes)
    belief[voting] = pooled * ((pooled * moves).sum(1, keepdim=True) > 0.5)
    return belief


def bends(bender: Bender, y: Tensor, belief: Tensor) -> Tensor:
    """Each tile's bend. The tiles with most contrast vote, for those near them that move alike."""
    moving = belief.sum(2) > 0
    places, motions = moving.nonzero(), MOTIONS.to(y.device)[belief[moving].argmax(1)]
    merit = (contrast_of(y) * belief.amax(2).sqrt())[moving] + (places % 2 == 0).all(1)
    voters = merit.topk(min(len(merit), BEND_VOTERS, len(merit) // 8 + 8)).indices
    groups = (tuple(places[some].T) for some in voters.split(TILES_AT_ONCE))
    votes = torch.cat([bender(tiles_of(y)[at], belief[at]).log_softmax(1) for at in groups])
    with torch.autocast(y.device.type, enabled=False):
        distance = torch.cdist(places.float(), places[voters].float()) * STEP_PX
        say = (motion_distance(motions, motions[voters]) < 2.5) / (1 + (distance / BEND_REACH_PX) ** 4)
        opposed = motions @ motions[voters].T < 0  # then so are their normals
        total = say.sum(1, keepdim=True)
        pooled = ((say * ~opposed) @ votes + (say * opposed) @ votes.flip(1)) / total.clamp(min=1e-6)
        bend_rad = torch.zeros_like(belief[..., 0])
        bend_rad[moving] = (pooled * total.clamp(1, BEND_SHARPNESS)).softmax(1) @ BENDS_RAD.to(y.device)
    return bend_rad


def square_means(plane: Tensor) -> Tensor:
    return plane.unflatten(2, (-1, STEP_PX)).mean(3).unflatten(3, (-1, STEP_PX)).mean(4)


def contrast_of(y: Tensor) -> Tensor:
    """The standard deviation of the middle of each tile."""
    inner = trim(y, BORDER_PX)
    mean, squares = (F.avg_pool2d(square_means(plane), 2, 1)[0, 0] for plane in (inner, inner.square()))
    return (squares - mean**2).clamp_(min=0).sqrt_()
