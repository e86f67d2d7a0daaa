"""`clearway train` and `clearway tune` as Ray jobs, which need no arguments."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from clearway.catalogue import SHIPPED
from clearway.cli import main

ON_SAMPLES = {"train": ["--steps", "40"], "tune": ["--steps", "12", "--trials", "3"]}


def run_job(command: str, default_recipe: str) -> None:
    epilog = f"It also takes every option of `clearway {command}`."
    parser = argparse.ArgumentParser(epilog=epilog, allow_abbrev=False)
    parser.add_argument("--recipe", default=default_recipe, help="a shipped recipe or a TOML file")
    parser.add_argument("--data", help="the default is a short run on rendered sample photos")
    parser.add_argument("--out", help="the default is a new folder in ~/clearway-runs")
    job, options = parser.parse_known_args()
    # Not the working folder: Ray deletes that when a job with --working-dir ends.
    out = job.out or str(Path.home() / "clearway-runs" / time.strftime(f"{command}-%Y%m%d-%H%M%S"))
    if job.data:
        return main([command, job.recipe, "--data", job.data, "--out", out, *options])

    from clearway.media.storage import Location
    from clearway.samples.traffic import write_photos

    # A few steps from nothing would make a useless model, so a shipped one is fine-tuned where it exists.
    short = [*ON_SAMPLES[command], *(["--init", job.recipe] if job.recipe in SHIPPED else ["--small"])]
    print(f"No --data was given, so this runs on sample photos, with {' '.join(short)}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        photos = Location.of(folder) / "samples"
        write_photos(photos)
        main([command, job.recipe, "--data", photos.uri, "--out", out, *short, *options])
