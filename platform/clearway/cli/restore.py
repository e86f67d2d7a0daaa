"""`clearway restore` and `clearway verify`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from clearway.cli.options import Address, Device
from clearway.errors import ClearwayError

if TYPE_CHECKING:
    from clearway.restoring.archive import Runner
    from clearway.restoring.options import Options
    from clearway.restoring.tasks import Job


def restore(
    source: Annotated[str, Argument(metavar="SRC", help="An image, a video, a folder or an s3:// prefix.")],
    destination: Annotated[str, Argument(metavar="DST", help="A file for a file, a folder for a folder.")],
    model: Annotated[str, Option(help="A shipped model, a model file or a run's folder.")] = "deblur",
    format: Annotated[
        str | None,
        Option(help="png, jpg, tiff or webp for images; mp4, mov, mkv or png (frames) for videos."),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="Where to start in a video: seconds or HH:MM:SS.")
    ] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Where to end in a video.")] = None,
    region: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Restore only this rectangle, and crop to it.")
    ] = None,
    motion: Annotated[
        str | None,
        Option(metavar="LENGTH,ANGLE", help="Overrule the estimate: pixels, and degrees anticlockwise."),
    ] = None,
    lossless: Annotated[bool, Option("--lossless", help="Encode video without loss.")] = False,
    compare: Annotated[
        bool, Option("--compare", help="Show the source and the result side by side.")
    ] = False,
    quality: Annotated[
        str | None, Option(metavar="fast|best", help="By default best for images, and fast for video.")
    ] = None,
    address: Address = None,
    device: Device = None,
    server: Annotated[
        str | None,
        Option(metavar="URL", help="Use the model that goes by --model on this `clearway serve`."),
    ] = None,
    concurrency: Annotated[int, Option(min=1, max=256, help="Requests to --server at a time.")] = 8,
) -> None:
    """Restore images and videos. If it is stopped, the same command does only what is left."""
    from clearway.media.storage import Location
    from clearway.restoring.parsing import parse_options

    places = Location.of(source), Location.of(destination)
    options = parse_options(
        format, start, end, region, motion, lossless=lossless, compare=compare, quality=quality
    )
    if server and (address or device):
        raise ClearwayError("With --server the model runs there, so --address and --device do not apply")

    from clearway.restoring.archive import restore_archive

    if server:
        from clearway.restoring.remote import on_server

        job, run = on_server(server, model, options, concurrency)
    else:
        job, run = with_own_model(model, options, address, device)
    summary = restore_archive(job, *places, run)
    print(summary)
    raise Exit(0 if summary.is_complete else 1)


def with_own_model(
    model: str, options: "Options", address: str | None, device: str | None
) -> "tuple[Job, Runner]":
    import clearway
    from clearway.restoring.archive import in_process
    from clearway.restoring.rendering import check_motion
    from clearway.restoring.tasks import Job

    restorer = clearway.load(model, "cpu" if address else device)
    check_motion(restorer, options.motion)
    if address:
        from clearway.cluster.session import connect

        connect(address)
        from clearway.cluster.restore import on_cluster
    run = on_cluster(restorer, device) if address else in_process(restorer)
    return Job(restorer.name, restorer.sha256, options), run


def verify(
    destination: Annotated[
        str, Argument(metavar="DST", help="An output, or a folder or s3:// prefix of them.")
    ],
    model: Annotated[str | None, Option(help="Also check that this model made them.")] = None,
) -> None:
    """Check restored files, and their sources, against their records."""
    import clearway
    from clearway.media.listing import printable
    from clearway.media.storage import Location
    from clearway.progress import progress
    from clearway.restoring.verifying import verify

    intact = failed = unchecked = 0
    with progress("Verifying", None) as bar:
        for verdict in verify(Location.of(destination), model and clearway.load(model, "cpu").sha256):
            bar.advance()
            if verdict.fault:
                print(printable(f"Failed: {verdict.output}: {verdict.fault}"))
                failed += 1
            else:
                intact, unchecked = intact + 1, unchecked + (not verdict.source_checked)
    if not intact and not failed:
        raise ClearwayError(f"There is nothing restored in {destination}")
    print(
        f"{intact} verified, {failed} failed"
        + f"; the sources of {unchecked} were out of reach" * bool(unchecked)
    )
    raise Exit(1 if failed else 0)
