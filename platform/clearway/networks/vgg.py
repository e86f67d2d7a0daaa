"""VGG16 and VGG19 features (Simonyan and Zisserman, 2015), with their ImageNet weights."""

from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from safetensors import safe_open
from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.networks.layers import conv
from clearway.settings import Settings

WIDTHS = (64, 128, 256, 512, 512)
DEPTHS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


class Vgg(nn.Module):
    """NCHW RGB in 0..1 to the activations of one layer."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: "VggSettings") -> None:
        super().__init__()
        layers: list[nn.Module] = []
        ends, inputs = {}, 3
        for stage, (width, depth) in enumerate(zip(WIDTHS, DEPTHS[settings.depth], strict=True), 1):
            for index in range(1, depth + 1):
                layers += [conv(inputs, width), nn.ReLU()]
                ends[f"relu{stage}_{index}"], inputs = len(layers), width
            layers.append(nn.MaxPool2d(2))
        if settings.layer not in ends:
            raise ClearwayError(
                f"VGG{settings.depth} has no {settings.layer}; set vgg.layer to one that it has"
            )
        self.features = nn.Sequential(*layers[: ends[settings.layer]])
        self.divisor = settings.divisor
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        return self.features((image - self.mean) / self.deviation).float() / self.divisor


class VggSettings(Settings):
    depth: Literal[16, 19] = 19
    layer: str = Field(default="relu3_3", pattern=r"^relu[1-5]_[1-4]$")
    divisor: PositiveFloat = 1

    def build(self) -> Vgg:
        """Frozen. The weights are downloaded once, into the Hugging Face cache."""
        from huggingface_hub import hf_hub_download

        network, repository = Vgg(self), f"timm/vgg{self.depth}.tv_in1k"
        try:
            file = hf_hub_download(repository, "model.safetensors")
        except Exception as error:  # the client lets its HTTP library's own errors through
            raise ClearwayError(
                f"Cannot download {repository} for vgg.depth={self.depth}: {str(error).splitlines()[0]}"
            ) from error
        with safe_open(file, "pt") as weights:
            network.load_state_dict({name: weights.get_tensor(name) for name in network.state_dict()})
        return network.requires_grad_(False).eval()
