import json

import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes images below the test's own working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, pixels):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)

    return write


@pytest.fixture
def plate():
    def draw(text):
        image = np.full((48, 192, 3), 230, np.uint8)
        return cv2.putText(image, text, (10, 36), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (20, 20, 20), 2, cv2.LINE_AA)

    return draw


@pytest.fixture
def evaluate(cli):
    """The rows of `clearway evaluate --json`, by model."""

    def run(*arguments, status=0):
        outcome = cli("evaluate", *arguments, "--json")
        assert outcome.status == status, outcome.err
        return {row["model"]: row for row in json.loads(outcome.out, parse_constant=pytest.fail)}

    return run
