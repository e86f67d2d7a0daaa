"""The loss terms. Images are NCHW RGB in 0..1, and every term is a mean over the batch."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from clearway.networks.deblur.colour import BLUE, GREEN, RED
from clearway.networks.deblur.spectra import BENDS_RAD, MOTIONS, belief_around
from clearway.networks.layers import gaussian_pyramid

Network = Callable[[Tensor], Tensor]


def motion(logits: Tensor, motions: Tensor) -> Tensor:
    """Cross-entropy against a narrow distribution around each true (dx, dy)."""
    return F.cross_entropy(logits, belief_around(motions))


def bend(logits: Tensor, motion_logits: Tensor, motions: Tensor, bends_rad: Tensor) -> Tensor:
    """Cross-entropy around each true bend, where the motion was found and is long enough to show one."""
    found = MOTIONS.to(motions.device)[motion_logits.argmax(1)]
    sign = (found * motions).sum(1, keepdim=True).sign()
    counts = ((found - sign * motions).norm(dim=1) < 3) & (found.norm(dim=1) > 3)
    wanted = (-((sign * bends_rad[:, None] - BENDS_RAD.to(motions.device)) ** 2) / 0.05).softmax(1)
    return (F.cross_entropy(logits, wanted, reduction="none") * counts).mean()


def log_mse(fake: Tensor, real: Tensor, square_px: int | None = None) -> Tensor:
    """E[log(MSE + ε)]: mean PSNR in other units, so that an easy crop counts as much as a hard one."""
    errors = ((fake - real) ** 2).mean(1, keepdim=True)
    return (F.avg_pool2d(errors, square_px or errors.shape[2:], ceil_mode=True) + 1e-4).log().mean()


def multi_scale_l2(fakes: Sequence[Tensor], real: Tensor, k: Sequence[float]) -> Tensor:
    """Σ k_i·‖I_i − J_i‖² / N_i over a Gaussian pyramid, coarse to fine."""
    levels = zip(k[-len(fakes) :], fakes, gaussian_pyramid(real, len(fakes)), strict=True)
    return torch.stack([k_i * F.mse_loss(fake, target) for k_i, fake, target in levels]).sum()


def feature_distance(features: Network, fake: Tensor, real: Tensor) -> Tensor:
    """The mean squared difference of features: VGG's for the content loss, edge maps for the edge loss."""
    return F.mse_loss(features(fake), features(real))


def edge_map(image: Tensor) -> Tensor:
    """S: one 3×3 convolution, three channels in and one out, fixed as the Laplacian of luma."""
    laplacian = image.new_tensor([[0, 1, 0], [1, -4, 1], [0, 1, 0]])
    kernel = image.new_tensor([RED, GREEN, BLUE]).view(1, 3, 1, 1) * laplacian
    with torch.autocast(image.device.type, enabled=False):
        return F.conv2d(F.pad(image, (1, 1, 1, 1), mode="replicate"), kernel)


def called_real(scores: Tensor, game: str) -> Tensor:
    """−E[log D] on logits, or Wasserstein's −E[D]. It falls as the scores say "real"."""
    return (-scores if game == "wasserstein" else F.softplus(-scores)).mean()


def called_fake(scores: Tensor, game: str) -> Tensor:
    """−E[log(1 − D)] on logits, or Wasserstein's E[D]."""
    return called_real(-scores, game)


def gradient_penalty(critic: Network, real: Tensor, fake: Tensor, mix: Tensor) -> Tensor:
    """E[(‖∇D(x̂)‖ − 1)²], with x̂ at `mix` on the line from each fake to its real image."""
    between = fake.lerp(real, mix.view(-1, 1, 1, 1)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).mean(1).sum(), between, create_graph=True)
    return ((slope.flatten(1).norm(dim=1) - 1) ** 2).mean()
