"""CNN-15, after Hradiš et al. (2015): fifteen convolutions with ReLU, and nothing else."""

from typing import Literal

from pydantic import Field
from torch import Tensor, nn

from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import conv
from clearway.settings import Settings

SIZES = (19, 1, 1, 1, 1, 3, 1, 5, 5, 3, 5, 5, 1, 7, 7)
WIDTHS = (1, 2.5, 2.5, 2.5, 1, 1, 4, 1, 1, 1, 1, 1, 2, 0.5)
"""Of each hidden layer, as a multiple of the `width` setting."""


class Cnn15(Generator):
    context_px = sum(size // 2 for size in SIZES)

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [3, *(int(width * share) for share in WIDTHS), 3]
        layers: list[nn.Module] = []
        for size, inputs, outputs in zip(SIZES, widths, widths[1:], strict=False):
            layer = conv(inputs, outputs, size)
            # With no skip connections, a signal crosses fifteen layers only if each starts by passing it on.
            layer.weight.data *= 0.3
            layer.weight.data[:3] = 0
            layer.weight.data[range(3), range(3), size // 2, size // 2] = 1
            nn.init.zeros_(layer.get_parameter("bias"))
            layers += [layer, nn.ReLU()]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, image: Tensor) -> Prediction:
        return Prediction([self.layers(image).float()])


class Cnn15Settings(Settings):
    kind: Literal["cnn15"]
    width: int = Field(128, ge=6)

    def build(self) -> Generator:
        return Cnn15(self.width)
