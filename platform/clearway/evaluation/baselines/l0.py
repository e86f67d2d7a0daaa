"""Blind deblurring with an L0 prior on intensities and gradients (Pan, Hu, Su and Yang, CVPR 2014).

It alternates, from coarse to fine, between the latent image x and the kernel k of

    ‖x ∗ k − y‖² + γ‖k‖² + λ(σ‖x‖₀ + ‖∇x‖₀)
"""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fft import irfft2, rfft2

from clearway.evaluation.baselines.signals import (
    gradient_power,
    gradients,
    gradients_adjoint,
    noise_level,
    periodic,
    transfer,
)
from clearway.networks.contract import Generator, Prediction

KERNEL_SIZES_PX = (7, 11, 15, 21, 31)
ALTERNATIONS = 5
LAMBDA, LAMBDA_DECAY, SIGMA, GAMMA = 0.012, 1.1, 1.0, 2.0
WINDOW_PX = 384
MU_MAX, BETA_MAX = 1e3, 8
TV_WEIGHT_PER_NOISE = 0.15
FAINT = 0.1


class L0(Generator):
    """One kernel for the whole tile, so the blur must be uniform."""

    tile_px = 2048

    def forward(self, image: Tensor) -> Prediction:
        if min(image.shape[2:]) <= KERNEL_SIZES_PX[-1]:  # too small to hold a kernel's evidence
            return Prediction([image])
        with torch.autocast(image.device.type, enabled=False):
            kernel = estimate_kernel(busiest_window(image[0].mean(0)))
            return Prediction([deconvolve(image[0], kernel)[None]])


def busiest_window(grey: Tensor) -> Tensor:
    """The part with the strongest edges. It shows the kernel as well as the whole, for a fixed cost."""
    (height, width), step = (min(side, WINDOW_PX) for side in grey.shape), WINDOW_PX // 4
    energy = F.avg_pool2d(gradients(grey).square().sum(0, keepdim=True), (height, width), step)[0]
    row, column = divmod(int(energy.argmax()), energy.shape[1])
    return grey[row * step :, column * step :][:height, :width]


def resized(plane: Tensor, size: list[int]) -> Tensor:
    return F.interpolate(plane[None, None], size, mode="bilinear", antialias=True)[0, 0]


def estimate_kernel(grey: Tensor) -> Tensor:
    kernel, weight = F.pad(grey.new_ones(1, 1), [KERNEL_SIZES_PX[0] // 2] * 4), LAMBDA
    for size in KERNEL_SIZES_PX:
        blurred = resized(grey, [round(side * size / KERNEL_SIZES_PX[-1]) for side in grey.shape])
        padded = periodic(blurred, size)
        inside = torch.zeros_like(padded)
        inside[2 : len(blurred) - 2, 2 : blurred.shape[1] - 2] = 1
        kernel = resized(kernel, [size, size])
        for _ in range(ALTERNATIONS):
            latent = latent_image(padded, kernel / kernel.sum(), weight)
            kernel = pruned(fit_kernel(gradients(latent) * inside, gradients(padded) * inside, size))
            weight /= LAMBDA_DECAY
        kernel = kernel.roll([-round(offset) for offset in centroid(kernel)], (0, 1))
    return kernel


def latent_image(blurred: Tensor, kernel: Tensor, weight: float) -> Tensor:
    """Half-quadratic splitting, with u standing for x and g for ∇x.

    The paper nests the loops that raise their penalties β and μ. Raising both in one loop takes a
    fraction of the steps.
    """
    blur, roughness = transfer(kernel, blurred), gradient_power(blurred)
    evidence, power = blur.conj() * rfft2(blurred), blur.abs().square()
    x, mu = blurred, 2 * weight
    while mu < MU_MAX:
        beta = min(mu * SIGMA, BETA_MAX)
        u = x * (x.square() >= weight * SIGMA / beta)
        g = gradients(x)
        g *= g.square().sum(0) >= weight / mu
        prior = rfft2(beta * u + mu * gradients_adjoint(g))
        x = irfft2((evidence + prior) * (power + beta + mu * roughness).reciprocal())
        mu *= 2
    return x


def fit_kernel(sharp: Tensor, blurred: Tensor, size: int) -> Tensor:
    """The least-squares kernel between two gradient fields, solved exactly on its own support."""
    spectrum = rfft2(sharp)
    auto, cross = (irfft2((spectrum.conj() * other).sum(0)) for other in (spectrum, rfft2(blurred)))
    taps = torch.arange(size, device=sharp.device) - size // 2
    lags = taps[:, None] - taps
    normal = auto[lags[:, None, :, None], lags[None, :, None, :]].reshape(size**2, size**2)
    normal.diagonal().add_(GAMMA)
    return torch.linalg.solve(normal, cross[taps[:, None], taps].flatten()).view(size, size)


def pruned(kernel: Tensor) -> Tensor:
    """Without faint taps and stray specks, which are noise, and summing to 1."""
    if kernel.max() <= 0:  # an image with no edges says nothing of its blur
        return F.pad(kernel.new_ones(1, 1), [len(kernel) // 2] * 4)
    taps = (kernel * (kernel >= FAINT * kernel.max())).cpu().numpy()
    pieces = cv2.connectedComponents((taps > 0).astype(np.uint8))[1].astype(int)
    mass = np.bincount(pieces.ravel(), taps.ravel())
    taps[mass[pieces] < 0.1 * mass.max()] = 0
    return torch.from_numpy(taps / taps.sum()).to(kernel.device)


def centroid(kernel: Tensor) -> list[float]:
    """Down and across, from the middle pixel."""
    taps = torch.arange(len(kernel), device=kernel.device) - len(kernel) // 2
    return [float((kernel.sum(axis) * taps).sum()) for axis in (1, 0)]


def deconvolve(image: Tensor, kernel: Tensor) -> Tensor:
    """With a total-variation prior, since the L0 latent image has edges and no texture."""
    height, width = image.shape[1:]
    blurred = periodic(image, len(kernel))
    # Blur and position cannot be told apart, so the kernel's centroid is taken as no shift.
    down, across = centroid(kernel)
    rows, columns = torch.fft.fftfreq(blurred.shape[1]), torch.fft.rfftfreq(blurred.shape[2])
    shift = torch.exp(2j * torch.pi * (down * rows[:, None] + across * columns)).to(image.device)
    blur, roughness = transfer(kernel, blurred) * shift, gradient_power(blurred)
    weight = TV_WEIGHT_PER_NOISE * noise_level(image, kernel)
    x = blurred
    for step in range(8):
        threshold = 0.3 / 2**step
        mu = weight / threshold
        prior = rfft2(mu * gradients_adjoint(F.softshrink(gradients(x), threshold)))
        spectrum = (blur.conj() * rfft2(blurred) + prior) * (
            blur.abs().square() + mu * roughness
        ).reciprocal()
        x, blurred = irfft2(spectrum), irfft2(spectrum * blur)
        blurred[:, :height, :width] = image  # only the unseen margin follows the estimate
    return x[:, :height, :width]
