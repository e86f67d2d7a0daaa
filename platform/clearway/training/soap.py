"""SOAP (Vyas et al., 2024): Adam, run along the principal axes of each weight's own gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

AXES_EVERY = 20
"""Steps between updates of the axes, which cost more than a step and turn slowly."""
FIRST_STEPS = 3
"""In which they are updated every time."""


def turned(values: Tensor, axes: Iterable[Tensor]) -> Tensor:
    """With one matrix applied along each dimension."""
    for matrix in axes:
        values = torch.tensordot(values, matrix, ([0], [0]))  # the dimension moves to the end
    return values


class Soap(torch.optim.Optimizer):
    """For weights of two or more dimensions: outputs, inputs, and the places in a kernel."""

    def __init__(
        self, weights: Iterable[Tensor], lr: float, betas: tuple[float, float], weight_decay: float
    ) -> None:
        super().__init__(weights, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                slope = weight.grad.reshape(*weight.shape[:2], -1).contiguous()
                update = direction(self.state[weight], slope, *group["betas"])
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.view(weight.shape), alpha=group["lr"])


def direction(state: dict[str, Tensor], slope: Tensor, momentum: float, memory: float) -> Tensor:
    if not state:
        state |= {"step": torch.zeros(()), "mean": torch.zeros_like(slope), "square": torch.zeros_like(slope)}
        for dim, size in enumerate(slope.shape):
            state |= {f"{name}{dim}": slope.new_zeros(size, size) for name in ("spread", "axes")}
    step = int(state["step"].add_(1))
    for dim in range(3):
        rows = slope.movedim(dim, 0).flatten(1)
        spread = state[f"spread{dim}"].addmm_(rows, rows.T, beta=memory, alpha=1 - memory)
        if step <= FIRST_STEPS or step % AXES_EVERY == 0:
            # Sorted by their spread, so each place in `square` keeps to axes of a like size.
            state[f"axes{dim}"].copy_(torch.linalg.eigh(spread.double()).eigenvectors)
    axes = [state[f"axes{dim}"] for dim in range(3)]
    mean = state["mean"].lerp_(slope, 1 - momentum)
    square = state["square"].lerp_(turned(slope, axes).square_(), 1 - memory)
    scale = (square / (1 - memory**step)).sqrt_().add_(1e-8).mul_(1 - momentum**step)
    return turned(turned(mean, axes).div_(scale), (matrix.T for matrix in axes))
