"""Chooses which tiles of an image to estimate, and has neighbours vote.

Every other row and column is looked at first, where it has contrast. Only around a tile that surely
moves are its fainter neighbours and the tiles between looked at too, so a still scene costs little.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.bender import Bender
from clearway.networks.deblur.lattice import (
    STEP_PX,
    TILES_AT_ONCE,
    contrast_of,
    grown,
    neighbourhood_sum,
    tiles_of,
)
from clearway.networks.deblur.poll import Poll
from clearway.networks.deblur.spectra import BENDS_RAD, MOTIONS, likeliest, motion_distance
from clearway.networks.deblur.workers import each

SHORTEST_PX = 3.5
"""Shorter motion is left alone, since lenses and codecs soften as much."""
SURE = 0.8
DETAILED = 0.1
"""The standard deviation of luma that is worth the tiles between."""
SUPPORT, SUPPORT_SHARE = 3.5, 0.14
"""In tiles of full confidence, among 5 × 5; or in a picture with fewer, as a share of those it has."""
VOTE_SHARPNESS = 1.25
"""Averaging votes flattens them, though agreement should add confidence."""
BEND_VOTERS, BEND_REACH_PX, BEND_SHARPNESS = 32, 160, 1.5


def survey(poll: Poll, most_between: int, shortest_px: float) -> Tensor:
    """A rows × columns × len(MOTIONS) belief. It is all zero for a tile to leave alone.

    Past `most_between` tiles, those between are thinned to the diagonals, and past three times that, dropped.
    """
    votes, moves = poll.votes, (MOTIONS.norm(dim=1) > shortest_px).float().to(poll.votes.device)
    sure, belief = torch.zeros_like(poll.seen), torch.zeros_like(votes)
    sure[poll.seen] = (votes[poll.seen].exp() * moves).sum(1) > SURE
    if not sure.any():
        return belief
    between = grown(sure & poll.clearer_than(DETAILED))
    count = between.sum()
    between &= (poll.diagonal | (count <= most_between)) & (count <= 3 * most_between)
    voting = (grown(grown(sure)) & poll.sparse | between) & poll.wanted
    poll.ask(voting)

    around = (
        neighbourhood_sum(votes * voting[..., None])[voting]
        / neighbourhood_sum(voting[..., None].float())[voting]
    )
    pooled = (VOTE_SHARPNESS * (around + votes[voting]) / 2).softmax(1)
    belief[voting] = pooled * ((pooled * moves).sum(1, keepdim=True) > 0.5)
    motions, confidence = likeliest(belief[voting])
    support = torch.zeros_like(poll.contrast)
    support[voting] = confidence**2 * (motions.norm(dim=1) > shortest_px)
    return belief * borne_out(support, poll.wanted)[..., None]


def borne_out(support: Tensor, wanted: Tensor) -> Tensor:
    """The tiles near a place where several are confident. Alone, one has mostly seen a line or a shadow."""
    total, possible = F.avg_pool2d(torch.stack([support, wanted.float()])[None], 5, 1, 2, divisor_override=1)[
        0
    ]
    enough = total > (SUPPORT_SHARE * possible).clamp(0.2, SUPPORT)
    return F.max_pool2d(enough[None].float(), 9, 1, 4)[0] > 0


def bends(bender: Bender, y: Tensor, belief: Tensor) -> Tensor:
    """Each tile's bend. The tiles with most contrast vote, for those near them that move alike."""
    moving = belief.sum(2) > 0
    places, motions = moving.nonzero(), MOTIONS.to(y.device)[belief[moving].argmax(1)]
    merit = (contrast_of(y) * belief.amax(2).sqrt())[moving] + (places % 2 == 0).all(1)
    voters = merit.topk(min(len(merit), BEND_VOTERS, len(merit) // 8 + 8)).indices
    groups = (tuple(places[some].T) for some in voters.split(TILES_AT_ONCE))
    votes = torch.cat(
        list(each(lambda at: bender(tiles_of(y)[at], belief[at]).log_softmax(1), groups, y.device))
    )
    with torch.autocast(y.device.type, enabled=False):
        distance = torch.cdist(places.float(), places[voters].float()) * STEP_PX
        say = (motion_distance(motions, motions[voters]) < 2.5) / (1 + (distance / BEND_REACH_PX) ** 4)
        opposed = motions @ motions[voters].T < 0  # then so are their normals
        total = say.sum(1, keepdim=True)
        pooled = ((say * ~opposed) @ votes + (say * opposed) @ votes.flip(1)) / total.clamp(min=1e-6)
        bend_rad = torch.zeros_like(belief[..., 0])
        bend_rad[moving] = (pooled * total.clamp(1, BEND_SHARPNESS)).softmax(1) @ BENDS_RAD.to(y.device)
    return bend_rad
