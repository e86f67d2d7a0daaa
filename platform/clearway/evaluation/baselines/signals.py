"""What deconvolution in the Fourier domain needs. Images are ...HW tensors in 0..1."""

import math

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

ROUNDING_NOISE = 1 / 255 / math.sqrt(12)


def periodic(image: Tensor, margin_px: int) -> Tensor:
    """Extends the bottom and right with ramps to the opposite edges, so that no jump makes it ring."""
    for _ in range(2):
        length = image.shape[-1]
        extra = 2 * cv2.getOptimalDFTSize(math.ceil((length + margin_px) / 2)) - length
        share = torch.linspace(0, 1, extra, device=image.device)
        image = torch.cat([image, torch.lerp(image[..., -1:], image[..., :1], share)], -1).mT
    return image.contiguous()


def transfer(kernel: Tensor, like: Tensor) -> Tensor:
    """The spectrum of convolution by `kernel`, about its middle pixel, on an image of that size."""
    rows, columns = kernel.shape
    padded = F.pad(kernel, (0, like.shape[-1] - columns, 0, like.shape[-2] - rows))
    return torch.fft.rfft2(padded.roll((-(rows // 2), -(columns // 2)), (0, 1)))


def gradients(image: Tensor) -> Tensor:
    """Forward differences across and down, wrapping round, on a new first axis."""
    return torch.stack([image.roll(-1, -1), image.roll(-1, -2)]).sub_(image)


def gradients_adjoint(field: Tensor) -> Tensor:
    return field[0].roll(1, -1).add_(field[1].roll(1, -2)).sub_(field[0]).sub_(field[1])


def gradient_power(like: Tensor) -> Tensor:
    """The spectrum of `gradients_adjoint(gradients(·))`."""
    laplacian = torch.tensor([[0.0, -1, 0], [-1, 4, -1], [0, -1, 0]], device=like.device)
    return transfer(laplacian, like).real.clamp(min=0)


def noise_level(image: Tensor, kernel: Tensor) -> float:
    """The noise's standard deviation in a CHW image, from what is left where the blur leaves nothing.

    JPEG erases the highest frequencies along with their noise, so those do not count.
    """
    if min(image.shape[1:]) <= max(*kernel.shape, 2):
        return ROUNDING_NOISE
    window = torch.outer(*(torch.hann_window(side, device=image.device) for side in image.shape[1:]))
    power = torch.fft.rfft2((image - image.mean()) * window).abs().square().mean(0) / window.square().sum()
    band = gradient_power(image) < 2
    response = transfer(kernel, image).abs()[band]
    return max(float(power[band][response <= response.quantile(0.08)].median().sqrt()), ROUNDING_NOISE)
