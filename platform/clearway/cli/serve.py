"""`clearway serve`."""

import os
from typing import Annotated

from typer import Option

from clearway.catalogue import SHIPPED
from clearway.cli.options import Address, Device


def serve(
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs CLEARWAY_TOKEN to be set.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]M", help="A shipped model, a file or a run's folder. By default, all that ship."
        ),
    ] = None,
    max_megabytes: Annotated[int, Option(min=1, max=2000, help="In one request's body.")] = 200,
    max_megapixels: Annotated[int, Option(min=1, help="In an image or a frame, also after upscaling.")] = 100,
    max_frames: Annotated[int, Option(min=1, help="In a clip, or in a segment of a bulk run.")] = 1800,
    max_clip_megapixels: Annotated[int, Option(min=1, help="In all of those frames together.")] = 4000,
    max_requests: Annotated[int, Option(min=1, help="Held at once for each model; more get a 503.")] = 64,
    address: Address = None,
    device: Device = None,
) -> None:
    """Serve models over HTTP, with a page to try them on. SIGUSR1 makes it read their files again."""
    from clearway.cluster.session import prepare
    from clearway_serving.environment import COMMAND, unless_set

    prepare(address)
    os.environ.update(unless_set(COMMAND))
    from clearway_serving.gateway import Listening
    from clearway_serving.server import run_server

    settings = Listening(
        host=host,
        port=port,
        max_megabytes=max_megabytes,
        max_megapixels=max_megapixels,
        max_frames=max_frames,
        max_clip_megapixels=max_clip_megapixels,
        max_requests=max_requests,
    )
    run_server(model or list(SHIPPED), settings, address, device)
