"""Generators and discriminators. A recipe picks one of each by its `kind`."""

from typing import Annotated

from pydantic import Field

from clearway.networks.cnn15 import Cnn15Settings
from clearway.networks.deblur.network import DeblurrerSettings
from clearway.networks.discriminators import Critic, NineLayers, Patches, Srgan
from clearway.networks.recursive import RecursiveSettings
from clearway.networks.scale_recurrent import ScaleRecurrentSettings
from clearway.networks.srresnet import SrResNetSettings
from clearway.networks.upscaler import UpscalerSettings

GeneratorSettings = Annotated[
    DeblurrerSettings
    | UpscalerSettings
    | RecursiveSettings
    | ScaleRecurrentSettings
    | SrResNetSettings
    | Cnn15Settings,
    Field(discriminator="kind"),
]
DiscriminatorSettings = Annotated[Patches | Critic | NineLayers | Srgan, Field(discriminator="kind")]
