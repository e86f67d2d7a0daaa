#!/usr/bin/env python3
"""Trains `upscale` or a --recipe: `ray job submit -- jobs/train_upscale.py --data URI --out URI`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))
from clearway.cli.job import run_job

run_job("train", "upscale")
