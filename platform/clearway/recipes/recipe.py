"""A training run as one frozen value."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from clearway.data.contract import Degradation
from clearway.data.crops import Crops
from clearway.data.degradations import DegradationSettings
from clearway.networks import DiscriminatorSettings, GeneratorSettings
from clearway.networks.vgg import VggSettings
from clearway.settings import Settings, Share

Decay = Annotated[float, Field(ge=0, lt=1)]


class Optimiser(Settings):
    kind: Literal["adam", "muon", "soap"] = "adam"
    """Muon and SOAP take the weight matrices, and leave the rest to Adam at half the rate."""
    lr: PositiveFloat = 1e-4
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    weight_decay: NonNegativeFloat = 0
    clip_norm: PositiveFloat | None = None
    ramp_share: Share = 0
    """The first part of the phase, over which the rate rises from zero."""
    decay_share: Share = 0
    """The last part, over which it falls to zero."""

    def rate_share(self, step: int, steps: int) -> float:
        rise = (step + 1) / max(self.ramp_share * steps, 1)
        fall = (steps - step) / max(self.decay_share * steps, 1)
        return min(1, rise, fall)


class Loss(Settings):
    """The weight of each term. `clearway.training.losses` has the equations."""

    motion: NonNegativeFloat = 0
    bend: NonNegativeFloat = 0
    log_mse: NonNegativeFloat = 0
    log_mse_px: PositiveInt | None = None
    """Takes it over squares of this side, not whole crops, so that a dim plate counts beside a bright one."""
    draft: NonNegativeFloat = 1
    """Of `log_mse` on the earlier passes, for a generator that makes several."""
    l2: NonNegativeFloat = 0
    l2_coarse: NonNegativeFloat = 1
    l2_middle: NonNegativeFloat = 1
    l2_fine: NonNegativeFloat = 1
    """The k_i of `l2`, for a generator with several scales. One with a single scale has only the fine."""
    vgg: NonNegativeFloat = 0
    edge: NonNegativeFloat = 0
    adversarial: NonNegativeFloat = 0
    """At zero no discriminator runs."""
    gradient_penalty: NonNegativeFloat = 0
    edge_real: NonNegativeFloat = 0
    edge_fake: NonNegativeFloat = 0
    """The weights in the game of the real and the generated images' edge maps."""


class Phase(Settings):
    steps: NonNegativeInt
    batch: PositiveInt
    """Over all workers together."""
    trains: Literal["generator", "estimator", "video"] = "generator"
    degradation: dict[str, Any] | None = None
    """Settings in place of the recipe's. If they name another kind, they are not used."""
    optimiser: Optimiser = Optimiser()
    loss: Loss

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        loss = self.loss
        on_images = loss.log_mse or loss.l2 or loss.vgg or loss.edge or loss.adversarial
        if self.trains == "estimator" and (on_images or not loss.motion):
            raise ValueError("an estimator is trained on the 'motion' loss, and on none of images")
        if self.trains != "estimator" and (loss.motion or loss.bend or not on_images):
            raise ValueError("a generator needs a loss on images, and cannot take 'motion' or 'bend'")
        return self


class Adversary(Settings):
    network: DiscriminatorSettings
    game: Literal["minimax", "wasserstein"] = "minimax"
    updates: PositiveInt = 1
    """For each of the generator's."""
    optimiser: Optimiser = Optimiser()


class Recipe(Settings):
    name: str
    seed: NonNegativeInt = 0
    generator: GeneratorSettings
    adversary: Adversary | None = None
    vgg: VggSettings = VggSettings()
    degradation: DegradationSettings
    crops: Crops
    phases: dict[str, Phase] = Field(min_length=1)
    """Run in the order written."""
    ema_decay: Decay = 0.99
    """Of the moving average of the generator's weights, which is what is validated and saved."""
    checkpoint_every: PositiveInt = 500
    validate_every: PositiveInt = 500

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        for name, phase in self.phases.items():
            if phase.loss.adversarial and not self.adversary:
                raise ValueError(f"phase '{name}' has an adversarial weight, but there is no [adversary]")
            self.degradation_in(phase)
        return self

    def degradation_in(self, phase: Phase) -> Degradation:
        own, changes = self.degradation, phase.degradation or {}
        return (
            own.model_validate(own.model_dump() | changes)
            if changes.get("kind", own.kind) == own.kind
            else own
        )

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phases.values())

    @property
    def phase_ends(self) -> list[int]:
        return list(itertools.accumulate(phase.steps for phase in self.phases.values()))
