"""Trains each recipe at --small for the same time, and compares them with the baselines and shipped models.

    CLEARWAY_DATA=... python benchmarks/methods.py [--minutes 8] [--out runs/methods]

The budget is processor time on one thread, so other work on the machine does not change it. Finished
runs in --out are kept, so an interrupted benchmark goes on where it was.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import cv2
import harness
import torch

from clearway.data.prepare import Preparation
from clearway.data.shards import MANIFEST
from clearway.media.storage import Location
from clearway.training.loop import Trainer, chunks_left, train_here
from clearway.training.run import Run
from clearway.training.step import Step
from clearway.weights import RUN_MODEL, read_model

DATA = harness.data()
ADVERSARIAL_SHARE = 0.2
NO_EDGE = [f"phases.adversarial.loss.{term}=0" for term in ("edge", "edge_real", "edge_fake")]


def dataset(folder: Path, sources: list[str], boxes: str | None = None) -> str:
    if not (folder / MANIFEST).exists():
        train = Location.of(DATA / "train")
        table = train / boxes if boxes else None
        Preparation.plan([train / source for source in sources], Location.of(folder), boxes=table).write()
    return str(folder)


def seconds_per_step(run: Run) -> dict[str, float]:
    """Of each phase, drawing its batch included."""
    trainer, costs = Trainer(run, torch.device("cpu")), {}
    for chunks in chunks_left(run, 0, 1):
        started = time.process_time()
        rows = chunks[0]
        drawing = (time.process_time() - started) * chunks.rows_per_step / len(rows["degraded"])
        batch = {column: torch.from_numpy(values[: chunks.rows_per_step]) for column, values in rows.items()}
        step = Step(run.recipe, run.recipe.phases[chunks.phase], trainer.generator, trainer.discriminator)
        times = []
        for index in range(12):
            started = time.process_time()
            trainer.advance(step, batch, index)
            times.append(time.process_time() - started)
        costs[chunks.phase] = drawing + statistics.median(times)
    return costs


def train(
    recipe: str, data: str, out: Path, steps: dict[str, int], *changes: str, init: Path | None = None
) -> Path:
    if not (out / RUN_MODEL).exists():
        settings = [f"phases.{name}.steps={count}" for name, count in steps.items()]
        settings += ["validate_every=1000000", "checkpoint_every=1000000", *changes]
        train_here(
            Run.plan(recipe, data, str(out), small=True, init=str(init) if init else None, changes=settings),
            "cpu",
        )
    return out


def train_for(recipe: str, data: str, out: Path, budget_s: float) -> list[Path]:
    """The model after its warm-up, and after its adversarial phase if it has one."""
    plan = out / f"{recipe}-steps.json"
    if not plan.exists():
        run = Run.plan(recipe, data, str(out / "unused"), small=True)
        costs = seconds_per_step(run)
        game = {
            name: ADVERSARIAL_SHARE * budget_s / costs.pop(name) for name in costs.keys() & {"adversarial"}
        }
        usual_s = sum(run.recipe.phases[name].steps * cost for name, cost in costs.items())
        stretch = budget_s * (1 - ADVERSARIAL_SHARE * len(game)) / usual_s
        steps = {name: run.recipe.phases[name].steps * stretch for name in costs} | game
        plan.write_text(json.dumps({name: max(round(count), 1) for name, count in steps.items()}))
    counts = json.loads(plan.read_text())
    if "adversarial" not in counts:
        return [train(recipe, data, out / recipe, counts)]
    warm = train(recipe, data, out / f"{recipe}-warm-up", counts | {"adversarial": 0})
    game_only = dict.fromkeys(counts, 0) | {"adversarial": counts["adversarial"]}
    models = [warm, train(recipe, data, out / recipe, game_only, init=warm)]
    if recipe == "edge-srgan":
        models.append(train(recipe, data, out / "srgan-without-edges", game_only, *NO_EDGE, init=warm))
    return models


def compare(title: str, folders: tuple[Path, Path], models: list[Path | str], *options: Path | str) -> None:
    choices = [word for model in models for word in ("--model", model)]
    rows = json.loads(harness.command("evaluate", *folders, *choices, *options, "--json").stdout)
    columns = [name for name, value in rows[-1].items() if isinstance(value, float)]
    print(f"\n{title}\n\n| model | steps | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 2)}")
    for row in rows:
        steps = read_model(row["model"]).card.steps if Path(row["model"]) in models else ""
        cells = ["" if row.get(name) is None else f"{row[name]:.3f}" for name in columns]
        print(f"| {Path(row['model']).name} | {steps} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=8, help="for each recipe")
    parser.add_argument("--out", type=Path, default=Path("runs/methods"))
    arguments = parser.parse_args()
    out, budget_s = arguments.out, 60 * arguments.minutes
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    photos = dataset(out / "photos", ["vehicles", "general"], "vehicles-plate-boxes.csv")
    upscalers = train_for("edge-srgan", dataset(out / "fields", ["fields"]), out, budget_s)
    recipes = ("wgan-deblur", "srn-deblur", "cnn15", "deblur")
    deblurrers = [model for recipe in recipes for model in train_for(recipe, photos, out, budget_s)]

    fields, vehicles = DATA / "bench/fields", DATA / "bench/vehicles"
    classes: list[Path | str] = ["--boxes", fields / "boxes.csv", "--train-images", DATA / "train/fields"]
    classes += ["--train-boxes", DATA / "train/fields-boxes.csv"]
    compare(
        "fields, ×4, luma", (fields / "x4", fields / "sharp"), ["bicubic", *upscalers], "--luma", *classes
    )
    motion9, plates = (vehicles / "motion9", vehicles / "sharp"), vehicles / "plates.csv"
    compare(
        "motion9", motion9, [*deblurrers, "wiener", "l0", "deblur"], "--plates", plates, "--motion", "9,0"
    )


if __name__ == "__main__":
    main()
