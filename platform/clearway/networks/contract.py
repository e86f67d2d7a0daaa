"""What training and restoring need to know about any generator."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from clearway.errors import ClearwayError
from clearway.motion import Motion


@dataclass
class Prediction:
    """What the loss terms see."""

    images: list[Tensor] = field(default_factory=list)
    """NCHW RGB in 0..1, coarse to fine."""
    drafts: list[Tensor] = field(default_factory=list)
    """The results of earlier passes, at which restoring may stop."""
    motion_logits: Tensor | None = None
    bend_logits: Tensor | None = None


@dataclass(frozen=True)
class Hints:
    """What a caller knows or wants, beyond the picture."""

    motion: Motion | None = None
    """Overrules the estimate."""
    thorough: bool = True
    """Whether to spend time on a better result."""
    moving: Tensor | None = None
    """11HW: 1 where the picture differs from the frames around it, and 0 where it stands still."""
    tracks: Tensor | None = None
    """N × (x, y, dx, dy): points that were followed, and how far each moves from one frame to the next."""

    @property
    def is_single_chance(self) -> bool:
        """A thorough result that will not be averaged with those of other frames, so every effort pays."""
        return self.thorough and self.moving is None


class Generator(nn.Module):
    """Maps degraded NCHW RGB in 0..1 to restored. The Restorer pads and tiles by these figures."""

    scale = 1
    """Output pixels per input pixel, along each side."""
    multiple = 1
    """The input's height and width must be multiples of this."""
    context_px = 64
    """How far from an output pixel the input matters. A multiple of `multiple`."""
    tile_px = 512
    """The longest side to restore in one piece, which bounds memory. A multiple of `multiple`."""
    finds_motion = False
    """If so, it heeds `Hints.moving`, and is given only the parts of a frame that move."""
    rim_px = 0
    """The edge of a training crop that `forward` leaves out."""

    def forward(self, image: Tensor) -> Prediction:
        """The training view, on a batch of crops."""
        raise NotImplementedError

    def part(self, name: str) -> nn.Module:
        """The module that a phase trains, with gradients on for the weights that it may change."""
        if name != "generator":
            raise ClearwayError(f"This generator has no {name} to train")
        return self

    def check_crop(self, size_px: int) -> None:
        if size_px % (self.multiple * self.scale):
            raise ClearwayError(
                f"crops.size_px must be a multiple of {self.multiple * self.scale}, not {size_px}"
            )

    def restore(self, image: Tensor, hints: Hints) -> tuple[Tensor, Tensor | None]:
        """One restored 1CHW image, and the blur found if the generator looks for any.

        The blur is a rows × columns × (dx, dy, confidence) grid of equal cells over the image.
        """
        if hints.motion:
            raise ClearwayError("This model does not estimate motion, so it cannot be given one")
        return self(image).images[-1], None
