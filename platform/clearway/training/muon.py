"""Muon (Jordan et al., 2024): momentum whose update to each weight matrix is made orthogonal.

PyTorch's own takes 2-D weights only and always works in bf16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from clearway.devices import fast_precision


def orthogonalised(matrix: Tensor) -> Tensor:
    """Pushes every singular value towards 1, by four quintic Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    with fast_precision(matrix.device):
        for _ in range(4):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrix.dtype)


class Muon(torch.optim.Optimizer):
    """For weights of two or more dimensions. Updates are scaled to AdamW's size, so `lr` carries over."""

    def __init__(
        self, weights: Iterable[Tensor], lr: float, betas: tuple[float, float], weight_decay: float
    ) -> None:
        super().__init__(weights, {"lr": lr, "momentum": betas[0], "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                average = self.state[weight].setdefault("average", torch.zeros_like(weight))
                average.lerp_(weight.grad, 1 - group["momentum"])
                ahead = weight.grad.lerp(average, group["momentum"]).reshape(len(weight), -1)
                update = orthogonalised(ahead).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * 0.2 * max(ahead.shape) ** 0.5)
