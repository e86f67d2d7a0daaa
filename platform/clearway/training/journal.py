"""What a run shows as it goes: TensorBoard curves, validation scores and sample pictures."""

import time
from typing import Any

from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog

from clearway.media.images import encode_png
from clearway.networks.contract import Generator
from clearway.progress import say
from clearway.restoring.restorer import Restorer
from clearway.training.run import Run
from clearway.training.validation import Validator

FLUSH_EVERY_S = 60


class Journal:
    """Events are stored a file at a time. TensorBoard's usual writer hangs after one failed write."""

    def __init__(self, run: Run, first_step: int) -> None:
        self.run, self.validator = run, Validator(run)
        self.scores: dict[str, float] = {}
        self.events: list[Any] = []
        self.flushed_at = time.monotonic()
        # Hides any curves past the checkpoint that a run resumes from.
        self.add(first_step + 1, session_log=SessionLog(status=SessionLog.START))
        if not self.validator.pairs:
            say("The data has no validation split, so this run is not scored")

    def add(self, step: int, **content: Any) -> None:
        self.events.append(Event(wall_time=time.time(), step=step, **content))

    def record(self, step: int, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.add(step, summary=summary.scalar(f"{group}/{name}", value))
        if time.monotonic() - self.flushed_at > FLUSH_EVERY_S:
            self.flush()

    def validate(self, step: int, generator: Generator) -> None:
        if not self.validator.pairs:
            return
        device = str(next(generator.parameters()).device)
        validation = self.validator(Restorer(generator, self.run.recipe.name, device=device))
        self.scores = validation.scores
        self.add(step, summary=summary.image("samples", validation.picture, dataformats="HWC"))
        self.record(step, "validation", self.scores)
        (self.run.out / f"samples/step-{step:09}.png").write_bytes(encode_png(validation.picture))
        line = "Step {step}: {psnr:.2f} dB from {input_psnr:.2f}, SSIM {ssim:.3f}"
        if "plates" in self.scores:
            line += ", {plates:.0%} of plates read and {confident_wrong:.0%} confidently misread"
        say(line.format(step=step, **self.scores))

    def flush(self) -> None:
        folder, self.flushed_at = self.run.out / "tensorboard", time.monotonic()
        if not self.events:
            return
        with folder.scratch() as scratch, folder.errors("write"):
            writer = EventsWriter(str(scratch / "events"))
            for event in self.events:
                writer.write_event(event)
            writer.close()
            (file,) = scratch.iterdir()
            (folder / f"events.out.tfevents.{int(time.time())}.{self.events[-1].step:09}").put(file)
        self.events = []
