"""The scale-recurrent generator of An, Jiang, Sun, Liang and Ma."""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import Residual, conv, gaussian_pyramid, zeroed
from clearway.settings import Settings

SCALES = 3


class ConvLstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = conv(2 * width, 4 * width)

    def forward(self, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, forget, emit, candidate = self.gates(torch.cat([x, hidden], 1)).chunk(4, 1)
        cell = (forget + 1).sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * cell.tanh(), cell


class ScaleRecurrent(Generator):
    """One encoder-decoder, run coarse to fine. Each scale is given the last one's result and LSTM state."""

    multiple = 16
    context_px = 192
    tile_px = 1024

    def __init__(self, settings: "ScaleRecurrentSettings") -> None:
        super().__init__()
        w, size = settings.width, settings.kernel_size

        def blocks(width: int) -> list[nn.Module]:
            return [
                Residual(conv(width, width, size), nn.ReLU(), conv(width, width, size))
                for _ in range(settings.blocks)
            ]

        self.input = nn.Sequential(conv(6, w, size), nn.ReLU(), *blocks(w))
        self.encoders = nn.ModuleList(
            nn.Sequential(conv(n, 2 * n, size, stride=2), nn.ReLU(), *blocks(2 * n)) for n in (w, 2 * w)
        )
        self.lstm = ConvLstm(4 * w)
        self.decoders = nn.ModuleList(
            nn.Sequential(*blocks(2 * n), nn.ConvTranspose2d(2 * n, n, 4, 2, 1), nn.ReLU())
            for n in (2 * w, w)
        )
        self.output = nn.Sequential(*blocks(w), zeroed(conv(w, 3, size)))

    def forward(self, image: Tensor) -> Prediction:
        results: list[Tensor] = []
        state: list[Tensor] = []
        for blurred in gaussian_pyramid(image, SCALES):
            coarser = doubled(results[-1].detach()) if results else blurred
            x = self.input(2 * torch.cat([blurred, coarser], 1) - 1)
            skips = []
            for encoder in self.encoders:
                skips.append(x)
                x = encoder(x)
            state = self.lstm(x, *(map(doubled, state) if state else [torch.zeros_like(x)] * 2))
            x = state[0]
            for decoder in self.decoders:
                x = decoder(x) + skips.pop()
            results.append(blurred + self.output(x))
        return Prediction(results)


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")


class ScaleRecurrentSettings(Settings):
    kind: Literal["scale-recurrent"]
    width: PositiveInt = 64
    blocks: NonNegativeInt = 3
    kernel_size: Literal[3, 5, 7] = 5

    def build(self) -> Generator:
        return ScaleRecurrent(self)
