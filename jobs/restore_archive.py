#!/usr/bin/env python3
"""`clearway restore` on the cluster: ray job submit -- jobs/restore_archive.py SRC DST [options]"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))

from clearway.cli import main

main(["restore", "--address", os.environ.get("RAY_ADDRESS", "auto"), *sys.argv[1:]])
