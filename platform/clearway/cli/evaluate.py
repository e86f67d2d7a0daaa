"""`clearway evaluate`."""

import json
from typing import Annotated

from typer import Argument, Exit, Option

from clearway.cli.options import Device
from clearway.errors import ClearwayError


def evaluate(
    inputs: Annotated[str, Argument(help="Degraded images: a folder, a file or a video.")],
    targets: Annotated[str, Argument(help="Their sharp originals, paired by relative path or by frame.")],
    model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="A model, another tool's outputs, or a baseline: bicubic, l0, l0-linear, wiener, "
            "wiener-linear. Repeat it to compare. The default is deblur.",
        ),
    ] = None,
    luma: Annotated[bool, Option("--luma", help="Score luma, as super-resolution papers do.")] = False,
    motion: Annotated[
        str | None, Option(metavar="LENGTH,ANGLE", help="The blur for wiener, in pixels and degrees.")
    ] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="Score every Nth frame of a video.")] = 5,
    plates: Annotated[str | None, Option(metavar="CSV", help="Boxes and texts of plates to read.")] = None,
    recogniser: Annotated[
        str | None, Option(metavar="ONNX", help="A PaddleOCR recogniser for plates in another script.")
    ] = None,
    boxes: Annotated[
        str | None,
        Option(metavar="CSV", help="Boxes and labels of things to classify, such as crop or weed."),
    ] = None,
    train_images: Annotated[
        str | None, Option(metavar="FOLDER", help="Sharp photos to fit the classifier on.")
    ] = None,
    train_boxes: Annotated[
        str | None, Option(metavar="CSV", help="Boxes and labels in those photos.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    report: Annotated[
        str | None, Option(metavar="FILE", help="Also write a self-contained HTML page.")
    ] = None,
    cases: Annotated[int, Option(min=0, metavar="N", help="Worst cases of each model in the report.")] = 10,
    device: Device = None,
) -> None:
    """Compare models, baselines and other tools' outputs with the untouched input."""
    if any([boxes, train_images, train_boxes]) and not all([boxes, train_images, train_boxes]):
        raise ClearwayError("Classifying needs all of --boxes, --train-images and --train-boxes")
    if recogniser and not plates:
        raise ClearwayError("--recogniser has no use without --plates")
    if motion and not {"wiener", "wiener-linear"} & set(model or []):
        raise ClearwayError("--motion has no use without --model wiener")

    from clearway.evaluation.candidates import Stored, candidate
    from clearway.evaluation.comparison import compare
    from clearway.evaluation.pairing import pair_up
    from clearway.evaluation.report import Report
    from clearway.evaluation.summary import print_summary
    from clearway.evaluation.task import Task
    from clearway.media.storage import Location
    from clearway.media.tables import read_boxes
    from clearway.restoring.parsing import parse_motion

    page = Location.of(report) if report else None
    if page and page.suffix not in (".html", ".htm"):
        raise ClearwayError(f"--report must name an .html file, not {report}")
    known = parse_motion(motion) if motion else None
    candidates = [candidate(name, known, device) for name in dict.fromkeys(model or ["deblur"])]
    outputs = [each.source for each in candidates if isinstance(each, Stored)]
    source = pair_up(Location.of(inputs), Location.of(targets), outputs, every)
    tasks: list[Task] = []
    if plates:
        from clearway.evaluation.plates import PlateTask
        from clearway.evaluation.reader import PlateReader

        reader = PlateReader(Location.of(recogniser) if recogniser else None)
        tasks.append(PlateTask(read_boxes(Location.of(plates)), reader))
    if boxes and train_images and train_boxes:
        from clearway.evaluation.classifier import ClassTask

        tests, examples = read_boxes(Location.of(boxes)), read_boxes(Location.of(train_boxes))
        source.boxes(tests)  # a wrong name fails before the slow fit
        tasks.append(ClassTask(tests, examples, Location.of(train_images), device))

    gallery = Report(cases)
    result = compare(source, candidates, tasks, luma, gallery.observe if page else None)
    if as_json:
        print(json.dumps(result.as_json(), indent=2, allow_nan=False))
    else:
        print_summary(result)
    if page:
        page.write_bytes(gallery.html(result, inputs, targets).encode())
    if result.failures:
        raise Exit(1)
