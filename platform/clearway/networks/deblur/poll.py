"""Asks the estimator about the tiles of one picture, each at most once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.colour import light_of
from clearway.networks.deblur.estimator import Estimator, edges_of
from clearway.networks.deblur.lattice import (
    STEP_PX,
    Places,
    alternate,
    batches,
    contrast_of,
    square_means,
    tiles_of,
    trim,
)
from clearway.networks.deblur.spectra import MOTIONS, TILE_PX
from clearway.networks.deblur.workers import each

FAINT = 0.06
"""The standard deviation of luma that is worth a first look."""


class Poll:
    """Each attribute is rows × columns of tiles. Every other row and column, `sparse`, is asked first."""

    def __init__(self, estimator: Estimator, y: Tensor, heed: Tensor, wanted: Tensor) -> None:
        """`y` is padded luma, `heed` is how much each of its pixels counts, and `wanted` says which tiles."""
        light, self.estimator = light_of(y), estimator
        self.edges = tiles_of(edges_of(light).mul_(heed))[:, :, 0]
        self.brightness = F.avg_pool2d(square_means(light), TILE_PX // STEP_PX, 1)[0, 0]
        self.wanted = wanted & (F.max_pool2d(trim(square_means(heed), 1), 2, 1)[0, 0] > 0.02)
        self.contrast = contrast_of(y) * self.wanted
        self.votes = y.new_zeros(*wanted.shape, len(MOTIONS))
        """Log-probabilities, for the tiles that are `seen`."""
        self.seen = torch.zeros_like(wanted)
        self.sparse, self.diagonal = alternate(wanted), alternate(wanted, first=1)
        self.ask(self.sparse & self.clearer_than(FAINT))

    def clearer_than(self, contrast: float) -> Tensor:
        """At night or in fog, nothing has much contrast, and what has most still matters."""
        return self.contrast > min(contrast, self.contrast.max().item() / 2)

    def ask(self, chosen: Tensor) -> None:
        def votes_of(at: Places) -> Tensor:
            return self.estimator.logits(self.edges[at], self.brightness[at]).float().log_softmax(1)

        if groups := list(batches(chosen & ~self.seen)):
            self.votes[chosen & ~self.seen] = torch.cat(list(each(votes_of, groups, chosen.device)))
        self.seen |= chosen
