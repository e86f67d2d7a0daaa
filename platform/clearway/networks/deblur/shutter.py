"""In a video, tracking says how each tile moves. What is left to find is how long the shutter was open."""

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.lattice import STEP_PX, grown
from clearway.networks.deblur.poll import Poll
from clearway.networks.deblur.spectra import MOTIONS, REACH_PX, belief_around

LONGEST_SHUTTER = 1.5
"""In frames. More than one, since a recorder may repeat frames."""
STEPS_PER_PX = 4
STILL_PRIOR = 0.25
PRIOR = torch.cat(
    [torch.tensor([STILL_PRIOR]), (1 - STILL_PRIOR) / (torch.pi * REACH_PX * MOTIONS[1:].norm(dim=1))]
)
"""Roughly what the estimator was trained on, and so what it says of a tile that shows nothing."""
STRAYS = 0.2
"""The share of tiles that may show something else, such as the road."""
CONTRADICTED = 0.3
"""A tile that finds the tracked motion this much less likely than chance is left alone."""
CONVINCING = 3
"""The log of how much likelier than a sharp picture the best shutter must be."""
SPREAD_PX = 0.6
AGREED_PX = 1.0
"""Speeds that differ by less are of one surface, as followed forwards and backwards."""
DETAILED = 0.04
"""The standard deviation of luma that is worth the tiles between."""


def tracked_belief(poll: Poll, tracks: Tensor, shortest_px: float) -> Tensor:
    """Like `survey`, given N × (x, y, dx, dy): points, and how far each moves from one frame to the next."""
    belief = torch.zeros_like(poll.votes)
    if not poll.seen.any():
        return belief
    places = torch.ones_like(poll.seen).nonzero().flip(1).float()
    speeds = speeds_at(STEP_PX * (places + 1), tracks).view(*poll.seen.shape, 2)
    lengths_px = torch.arange(STEPS_PER_PX * REACH_PX + 1, device=tracks.device) / STEPS_PER_PX
    shutters = lengths_px / (speeds[poll.seen].norm(dim=1).quantile(0.75) + 1e-3)
    shutters = shutters[shutters <= LONGEST_SHUTTER]
    odds = odds_of(poll.votes[poll.seen], shutters[:, None] * speeds[poll.seen][:, None])
    evidence = (STRAYS + odds).log().sum(0)
    best = evidence.argmax()
    if evidence[best] < evidence[0] + CONVINCING:
        return belief

    # The best lies on a whole pixel, as the votes do. Their centre around it is finer.
    near = slice(max(int(best) - STEPS_PER_PX * 3 // 2, 0), int(best) + STEPS_PER_PX * 3 // 2 + 1)
    weights = odds[:, near].sum(0)
    motions, doubted = (shutters[near] * weights).sum() / weights.sum() * speeds, torch.zeros_like(poll.seen)
    doubted[poll.seen] = odds[:, best] < CONTRADICTED
    chosen = poll.sparse & ~doubted | poll.diagonal & poll.clearer_than(DETAILED) & ~grown(doubted)
    length = motions.norm(dim=2)
    chosen &= poll.wanted & (length > shortest_px) & (length < REACH_PX + 1)
    belief[chosen] = belief_around(motions[chosen], SPREAD_PX)
    return belief


def speeds_at(places: Tensor, tracks: Tensor) -> Tensor:
    """That of the nearest track, averaged with the others nearby that agree with it."""
    with torch.autocast(places.device.type, enabled=False):
        distances = torch.cdist(places, tracks[:, :2])
        least, nearest = distances.min(1)
        agree = torch.cdist(tracks[nearest, 2:], tracks[:, 2:]) < AGREED_PX
        weights = (agree & (distances < least[:, None] + STEP_PX)).float()
        return weights @ tracks[:, 2:] / weights.sum(1, keepdim=True)


def odds_of(votes: Tensor, motions: Tensor) -> Tensor:
    """How much likelier than chance each of N tiles finds each of its N × M × (dx, dy)."""
    ratios, (dx, dy) = votes.exp() / PRIOR.to(votes.device), MOTIONS.to(votes.device).long().T
    table = votes.new_zeros(len(votes), 1, 2 * REACH_PX + 1, 2 * REACH_PX + 1)
    table[:, 0, REACH_PX + dy, REACH_PX + dx] = table[:, 0, REACH_PX - dy, REACH_PX - dx] = ratios
    return F.grid_sample(table, motions[:, None] / REACH_PX, align_corners=True)[:, 0, 0]
