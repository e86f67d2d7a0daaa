"""VGG16 and VGG19 features (Simonyan and Zisserman, 2015), with their ImageNet weights."""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from safetensors import safe_open
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.networks.layers import conv
from clearway.settings import Settings

WEIGHTS = "model.safetensors"
WIDTHS = (64, 128, 256, 512, 512)
DEPTHS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


class Vgg(nn.Module):
    """NCHW RGB in 0..1 to the activations of one layer."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: "VggSettings") -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for stage, index in settings.convolutions():
            layers += [nn.MaxPool2d(2)] if stage > 1 and index == 1 else []
            layers += [conv(inputs, WIDTHS[stage - 1]), nn.ReLU()]
            inputs = WIDTHS[stage - 1]
        self.features = nn.Sequential(*layers)
        self.divisor = settings.divisor
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return self.features((image - self.mean) / self.deviation).float() / self.divisor


class VggSettings(Settings):
    depth: Literal[16, 19] = 19
    layer: str = Field(default="relu3_3", pattern=r"^relu[1-5]_[1-4]$")
    divisor: PositiveFloat = 1

    def convolutions(self) -> list[tuple[int, int]]:
        """The stage of each one up to `layer`, and its place in that stage, both from 1."""
        every = [(stage, i + 1) for stage, depth in enumerate(DEPTHS[self.depth], 1) for i in range(depth)]
        names = [f"relu{stage}_{index}" for stage, index in every]
        if self.layer not in names:
            raise ClearwayError(f"VGG{self.depth} has no {self.layer}; set vgg.layer to one that it has")
        return every[: names.index(self.layer) + 1]

    def weights_file(self) -> str:
        """Downloaded once, into the Hugging Face cache."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        repository = f"timm/vgg{self.depth}.tv_in1k"
        # The client would ask the Hub about a cached file at every call, and take any newer one mid-run.
        if isinstance(cached := try_to_load_from_cache(repository, WEIGHTS), str):
            return cached
        try:
            return hf_hub_download(repository, WEIGHTS)
        except Exception as error:  # the client lets its HTTP library's own errors through
            cause = str(error).partition("\n")[0]
            raise ClearwayError(
                f"Cannot download {repository} for vgg.depth={self.depth}: {cause}"
            ) from error

    def check(self) -> None:
        """Fails where `build` would, without making a network."""
        self.convolutions()
        self.weights_file()

    def build(self) -> Vgg:
        """Frozen."""
        network = Vgg(self)
        with safe_open(self.weights_file(), "pt") as weights:
            network.load_state_dict({name: weights.get_tensor(name) for name in network.state_dict()})
        return network.requires_grad_(False).eval()
