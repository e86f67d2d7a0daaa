"""Options that mean the same wherever they apply."""

from typing import Annotated

from typer import Argument, Option

Address = Annotated[str | None, Option(help="A Ray cluster to run on: HOST:PORT, or auto.")]
Device = Annotated[
    str | None, Option(help="A PyTorch device. The default is cuda if there is one, else cpu.")
]

RecipeName = Annotated[
    str, Argument(metavar="RECIPE", help="A shipped recipe, such as deblur, or a TOML file.")
]
Data = Annotated[str, Option(help="A prepared dataset, or a plain folder of photos.")]
Out = Annotated[str, Option(help="A folder or s3:// prefix for the run.")]
Workers = Annotated[
    int | None,
    Option(min=0, help="Ray Train workers; 0 trains in this process. The default is one per GPU, or 1."),
]
Steps = Annotated[int | None, Option(min=1, help="The length of the run. Phases keep their proportions.")]
Small = Annotated[bool, Option("--small", help="Scale the recipe to a laptop.")]
Init = Annotated[str | None, Option(help="A model to fine-tune.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting of the recipe.")
]
