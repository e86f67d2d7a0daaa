"""Train image-restoration GANs on Ray and run them over archives."""

import os
from typing import TYPE_CHECKING

from clearway.errors import ClearwayError

if TYPE_CHECKING:
    from clearway.restoring.restorer import Restorer

__version__ = "0.1.0"
__all__ = ["ClearwayError", "load"]

# These libraries report usage unless they are told not to before they are imported.
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def load(model: str | os.PathLike[str] = "deblur", device: str | None = None) -> "Restorer":
    """A shipped model, a model file or a run's folder, as a function from image to image.

    `device` is a PyTorch device. The default is CUDA where there is one, or else the CPU.
    """
    # Imported here so that `clearway --help` does not wait for PyTorch.
    from clearway.restoring.restorer import Restorer
    from clearway.weights import read_model

    stored = read_model(os.fspath(model))
    return Restorer(stored.generator, stored.name, stored.sha256, device)
