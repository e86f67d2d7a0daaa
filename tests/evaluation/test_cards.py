import json
import shutil

import pytest

from clearway.media.storage import Location
from clearway.weights import SHIPPED, read_model, write_model
from clearway.weights.notes import notes_on


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_models_notes_are_of_these_very_weights(name, cli):
    sha256 = read_model(name).sha256
    notes = notes_on(sha256)
    assert notes, f"Measure the new weights, and put their figures and {sha256} in weights/{name}.toml"
    text = cli("models").out
    assert all(part in text for part in [notes.cost, *notes.failures, *(data.terms for data in notes.data)])
    assert all(f"{track.after['psnr']:g} dB" in text for track in notes.scores.values())


def test_notes_follow_a_copy_but_not_a_fine_tuned_model(cli, tmp_path):
    copy, shipped = shutil.copy(SHIPPED["deblur"], tmp_path / "copy"), read_model("deblur")
    news = {"data_sources": ["[gate] 7"], "training_s": 90, "init_sha256": shipped.sha256, "validation": {}}
    write_model(
        Location.of(tmp_path / "model.safetensors"), shipped.generator, shipped.card.model_copy(update=news)
    )
    same, tuned = json.loads(cli("models", copy, tmp_path, "--json").out)
    assert same["notes"]["failures"] and same["sha256"] == shipped.sha256
    assert (tuned["notes"], tuned["data_sources"], tuned["recipe"]["name"]) == (None, ["[gate] 7"], "deblur")
    text = cli("models", tmp_path).out
    assert "[gate] 7" in text and "1.5 minutes" in text and "dB" not in text
    assert f"Before fine-tuning: {same['notes']['data'][0]['what']}" in text


def test_an_unknown_model_prints_no_card(cli):
    outcome = cli("models", "deblur", "debluur")
    assert (outcome.status, outcome.out) == (2, "") and "No model 'debluur'" in outcome.err
