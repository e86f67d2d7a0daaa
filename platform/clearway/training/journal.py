"""What a run shows as it goes: TensorBoard curves, validation scores and sample pictures."""

from tensorboardX import SummaryWriter

from clearway.media.images import encode_png
from clearway.networks.contract import Generator
from clearway.progress import say
from clearway.restoring.restorer import Restorer
from clearway.training.run import Run
from clearway.training.validation import Validator


class Journal:
    def __init__(self, run: Run, first_step: int) -> None:
        self.run, self.validator = run, Validator(run)
        self.scores: dict[str, float] = {}
        with run.out.errors("write"):
            # Curves past the checkpoint that a run resumes from are dropped from view.
            self.curves = SummaryWriter(
                str(run.out / "tensorboard"), purge_step=first_step + 1, flush_secs=30
            )
        if not self.validator.pairs:
            say("The data has no validation split, so this run is not scored")

    def record(self, step: int, terms: dict[str, float]) -> None:
        for name, value in terms.items():
            self.curves.add_scalar(f"loss/{name}", value, step)

    def validate(self, step: int, generator: Generator) -> None:
        if not self.validator.pairs:
            return
        device = str(next(generator.parameters()).device)
        validation = self.validator(Restorer(generator, self.run.recipe.name, device=device))
        self.scores = validation.scores
        for name, value in self.scores.items():
            self.curves.add_scalar(f"validation/{name}", value, step)
        self.curves.add_image("samples", validation.picture, step, dataformats="HWC")
        (self.run.out / f"samples/step-{step:09}.png").write_bytes(encode_png(validation.picture))
        say(
            "Step {step}: {psnr:.2f} dB from {input_psnr:.2f}, SSIM {ssim:.3f}".format(
                step=step, **self.scores
            )
        )

    def close(self) -> None:
        self.curves.close()
