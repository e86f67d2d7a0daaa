"""The one adversarial step that trains every method."""

import functools

import torch
from torch import Tensor, nn

from clearway.devices import fast_precision
from clearway.networks.contract import Generator, Prediction
from clearway.networks.layers import gaussian_pyramid
from clearway.recipes.recipe import Phase, Recipe
from clearway.training import losses
from clearway.training.batches import Batch
from clearway.training.learner import Learner

Terms = dict[str, Tensor]


class Step:
    """Updates the discriminator, if the phase has one, and then the generator against it."""

    def __init__(
        self, recipe: Recipe, phase: Phase, generator: Generator, discriminator: nn.Module | None
    ) -> None:
        self.phase, self.weights = phase, phase.loss
        self.device = next(generator.parameters()).device
        self.generator = Learner(generator.train().part(phase.trains), phase.optimiser)
        self.takes_tracks = generator.finds_motion and phase.trains != "estimator"
        self.learners = {"generator": self.generator}
        if phase.loss.vgg:
            self.vgg = recipe.vgg.build().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if phase.loss.adversarial and recipe.adversary and discriminator:
            self.game, self.updates = recipe.adversary.game, recipe.adversary.updates
            self.judge = Learner(discriminator.requires_grad_(), recipe.adversary.optimiser)
            self.learners["discriminator"] = self.judge

    def __call__(self, batch: Batch, step: int, share: float = 1) -> Terms:
        """Each term's unweighted value. `share` is this worker's part of the batch, over an equal part."""
        batch = {column: rows.to(self.device, non_blocking=True) for column, rows in batch.items()}
        told = [batch["tracked"]] if self.takes_tracks and "tracked" in batch else []
        with fast_precision(self.device):
            prediction: Prediction = self.generator.shared(images(batch["degraded"]), *told)
        reported: Terms = {}
        if prediction.motion_logits is not None and prediction.bend_logits is not None:
            logits, motions, bends_rad = prediction.motion_logits, batch["motion"], batch["bend_rad"]
            terms = {
                "motion": losses.motion(logits, motions),
                "bend": losses.bend(prediction.bend_logits, logits, motions, bends_rad),
            }
        else:
            fakes, real = aligned(prediction.images, batch)
            for update in range(self.updates if self.weights.adversarial else 0):
                mix = (batch["chance"] + update / self.updates) % 1
                reported = self.update_discriminator(fakes[-1].detach(), real, mix, step, share)
            terms = self.generator_terms(fakes, real)
            if prediction.drafts:
                drafts = torch.cat([aligned([draft], batch)[0][0] for draft in prediction.drafts])
                reals = real.repeat(len(prediction.drafts), 1, 1, 1)
                terms["draft"] = losses.log_mse(drafts, reals, self.weights.log_mse_px)
        total = torch.stack([getattr(self.weights, name) * term for name, term in terms.items()]).sum()
        self.generator.descend(share * total, step, self.phase.steps)
        return {name: term.detach() for name, term in (terms | reported).items()}

    def update_discriminator(self, fake: Tensor, real: Tensor, mix: Tensor, step: int, share: float) -> Terms:
        w, game = self.weights, self.game
        self.judge.network.requires_grad_(True)
        score = functools.partial(self.score, self.judge.shared)
        loss = losses.called_real(score(real), game) + losses.called_fake(score(fake), game)
        if w.edge_real:
            loss = loss + w.edge_real * losses.called_real(score(losses.edge_map(real)), game)
        if w.edge_fake:
            loss = loss + w.edge_fake * losses.called_fake(score(losses.edge_map(fake)), game)
        terms = {"discriminator": loss}
        if w.gradient_penalty:
            terms["gradient_penalty"] = losses.gradient_penalty(score, real, fake, mix)
            loss = loss + w.gradient_penalty * terms["gradient_penalty"]
        self.judge.descend(share * loss, step, self.phase.steps)
        self.judge.network.requires_grad_(False)
        return terms

    def generator_terms(self, fakes: list[Tensor], real: Tensor) -> Terms:
        w, fake, terms = self.weights, fakes[-1], {}
        if w.log_mse:
            terms["log_mse"] = losses.log_mse(fake, real, w.log_mse_px)
        if w.l2:
            terms["l2"] = losses.multi_scale_l2(fakes, real, (w.l2_coarse, w.l2_middle, w.l2_fine))
        if w.vgg:
            with fast_precision(self.device):
                terms["vgg"] = losses.feature_distance(self.vgg, fake, real)
        if w.edge:
            terms["edge"] = losses.feature_distance(losses.edge_map, fake, real)
        if w.adversarial:
            score = functools.partial(self.score, self.judge.network)
            terms["adversarial"] = losses.called_real(score(fake), self.game)
            if w.edge_fake:
                on_edges = losses.called_real(score(losses.edge_map(fake)), self.game)
                terms["adversarial"] = terms["adversarial"] + w.edge_fake * on_edges
        return terms

    def score(self, discriminator: nn.Module, image: Tensor) -> Tensor:
        """An edge map is repeated to three channels."""
        with fast_precision(self.device):
            return discriminator(image.expand(-1, 3, -1, -1)).float()


def images(rows: Tensor) -> Tensor:
    return rows.permute(0, 3, 1, 2) / 255


def aligned(fakes: list[Tensor], batch: Batch) -> tuple[list[Tensor], Tensor]:
    """The target cut to the generator's output. Where a small pair was padded, the two are made equal."""
    rim = (batch["sharp"].shape[1] - fakes[-1].shape[2]) // 2
    inner = slice(rim, rim + fakes[-1].shape[2])
    real = images(batch["sharp"][:, inner, inner])
    if "known" in batch:
        known = batch["known"][:, inner, inner].permute(0, 3, 1, 2).float()
        levels = zip(fakes, *(gaussian_pyramid(x, len(fakes)) for x in (real, known)), strict=True)
        fakes = [target.lerp(fake.float(), mask) for fake, target, mask in levels]
    return fakes, real
