#!/usr/bin/env python3
"""Searches loss weights: `ray job submit -- jobs/tune_loss_weights.py --recipe R --data URI --out URI`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))
from clearway.cli.job import run_job

run_job("tune", "deblur")
