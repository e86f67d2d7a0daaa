"""One network with its optimisers, for the length of a phase."""

import torch
import torch.distributed as distributed
from torch import Tensor, nn

from clearway.recipes.recipe import Optimiser
from clearway.training.muon import Muon
from clearway.training.soap import Soap


class Learner:
    """`shared` is the network under DDP when this process is one of several workers."""

    def __init__(self, network: nn.Module, settings: Optimiser) -> None:
        self.network, self.settings = network, settings
        self.weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self.shared: nn.Module = network
        if distributed.is_initialized() and distributed.get_world_size() > 1:
            self.shared = nn.parallel.DistributedDataParallel(network, forward_sync_buffers=False)
        kind = settings.kind
        matrices = {n: w for n, w in self.weights.items() if kind != "adam" and w.ndim > 1}
        if kind == "muon":  # its authors leave a network's ends to Adam
            matrices = {name: weight for name, weight in matrices.items() if "head" not in name}
        rest = [weight for name, weight in self.weights.items() if name not in matrices]
        lr, decay = (settings.lr / 2, 0.0) if matrices else (settings.lr, settings.weight_decay)
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, lr, settings.betas, weight_decay=decay)
        ]
        if matrices:
            method = Muon if kind == "muon" else Soap
            self.optimisers.append(
                method(matrices.values(), settings.lr, settings.betas, settings.weight_decay)
            )

    def descend(self, loss: Tensor, step: int, steps: int) -> None:
        self.network.zero_grad()
        loss.backward()
        if self.settings.clip_norm:
            nn.utils.clip_grad_norm_(self.weights.values(), self.settings.clip_norm)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * self.settings.rate_share(step, steps)
            optimiser.step()

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}:{key}": value
            for optimiser in self.optimisers
            for name, weight in self.weights.items()
            for key, value in optimiser.state.get(weight, {}).items()
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for entry, value in state.items():
            name, key = entry.split(":")
            weight = self.weights[name]
            owner = next(o for o in self.optimisers if any(weight is w for w in o.param_groups[0]["params"]))
            if value.shape == weight.shape:  # in the weight's own layout
                value = torch.empty_like(weight).copy_(value)
            owner.state[weight][key] = value.to(weight.device) if value.ndim else value
