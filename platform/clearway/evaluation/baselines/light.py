"""A camera's blur is a convolution of light, not of the gamma-encoded values that files hold."""

from torch import Tensor

from clearway.motion import GAMMA
from clearway.networks.contract import Generator, Prediction


class InLinearLight(Generator):
    def __init__(self, inner: Generator) -> None:
        super().__init__()
        self.inner, self.context_px, self.tile_px = inner, inner.context_px, inner.tile_px

    def forward(self, image: Tensor) -> Prediction:
        return Prediction([self.inner(image**GAMMA).images[-1].clamp(min=0) ** (1 / GAMMA)])
