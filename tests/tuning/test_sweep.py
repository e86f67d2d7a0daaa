import cv2
import pytest

from clearway import ClearwayError
from clearway.data.prepare import Preparation
from clearway.media.images import encode_png
from clearway.media.storage import Location
from clearway.recipes import read_recipe
from clearway.samples.traffic import Traffic
from clearway.training.run import Run
from clearway.training.validation import Validator
from clearway.tuning.results import plots, table
from clearway.tuning.space import clipped, every_point, own_value, read_space
from clearway.tuning.sweep import Sweep

LOSS = "phases.adversarial.loss"


def sweep_of(dataset, out, *searches, objective="psnr", changes=()):
    run = Run.plan("srn-deblur", dataset, str(out), small=True, changes=list(changes))
    return Sweep.open(run, read_space("srn-deblur", run.recipe, list(searches)), objective)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("wgan-deblur", {"gradient_penalty", "vgg"}),
        ("srn-deblur", {"adversarial", "l2_coarse", "l2_middle", "l2_fine"}),
        ("edge-srgan", {"adversarial", "edge", "edge_real", "edge_fake"}),
        ("deblur", {"adversarial"}),
    ],
)
def test_each_recipe_brings_a_space_around_its_own_weights(name, weights):
    recipe = read_recipe(name)
    space = read_space(name, recipe, [])
    assert space.keys() == {f"{LOSS}.{weight}" for weight in weights}
    own = {key: own_value(recipe, key) for key in space}
    assert clipped(own, space) == own


def test_trials_are_judged_alike_and_only_once_they_differ(dataset, tmp_path):
    base = sweep_of(dataset, tmp_path).base
    assert [step for step in range(1, 3501) if base.validates_at(step)] == [3000, 3125, 3250, 3375, 3500]
    sweep = sweep_of(dataset, tmp_path, "degradation.noise_levels=0,20")
    assert every_point(sweep.space, 2) is None
    clean, noisy = (Validator(sweep.run_of(point)).pairs[0] for point in every_point(sweep.space, 3)[1:])
    assert (clean.degraded == noisy.degraded).all()


def test_any_setting_can_be_searched(dataset, tmp_path):
    searches = [
        "generator.width=4:16",
        "crops.flips=false,true",
        f"{LOSS}.edge=0:1",
        "generator.kernel_size=3,7",
    ]
    sweep = sweep_of(dataset, tmp_path, *searches)
    width, flips, edge, size = sweep.space.values()
    assert (width.step, width.log, flips.choices, edge.log, size.choices) == (
        1,
        True,
        (False, True),
        False,
        (5, 3, 7),
    )
    assert sweep.run_of(sweep.own_values | {"generator.width": 12}).recipe.generator.width == 12


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("generator.widht=1:2", "no setting 'generator.widht'"),
        (f"{LOSS}.l2=5:1", "give LOW:HIGH"),
        ("name=1:2", "give LOW:HIGH"),
        (f"{LOSS}.l2=-1:1", "greater than or equal to 0"),
        ("phases.warmup.loss.l2=1:2", "would change nothing"),
    ],
)
def test_a_wrong_search_is_refused(dataset, tmp_path, search, message):
    with pytest.raises(ClearwayError, match=message):
        sweep_of(dataset, tmp_path, search, changes=["phases.warmup.steps=0"])


def test_trials_are_ranked_and_the_record_belongs_to_one_sweep(dataset, tmp_path):
    key = f"{LOSS}.l2"
    sweep = sweep_of(dataset, tmp_path, f"{key}=0.1:9", objective="perceptual")
    sweep.note({key: 4.0}, state="diverged", fault="The l2 loss is nan")
    for value, state, distance in ((1.0, "finished", 0.5), (2.0, "stopped", 0.1), (3.0, "finished", 0.4)):
        sweep.note({key: value}, state=state, scores={"perceptual": distance, "psnr": 30, "ssim": 0.9})
    again = sweep_of(dataset, tmp_path, f"{key}=0.1:9", objective="perceptual")
    assert [trial.values[key] for trial in again.ranked().values()] == [3, 1, 2, 4]
    assert table(again).splitlines()[3].startswith("| recipe ") and plots(again).startswith(b"\x89PNG")
    with pytest.raises(ClearwayError, match="--objective is not the same"):
        sweep_of(dataset, tmp_path, f"{key}=0.1:9")
    with pytest.raises(ClearwayError, match="seed was 0 and is 1"):
        sweep_of(dataset, tmp_path, f"{key}=0.1:9", objective="perceptual", changes=["seed=1"])


def test_a_plan_has_only_what_is_left(dataset, tmp_path):
    key = f"{LOSS}.l2"
    sweep = sweep_of(dataset, tmp_path, f"{key}=2:9")
    assert sweep.values_at({key: 2.0}) == {key: 1.0}  # the recipe's, which lies outside the range
    sweep.note({key: 3.0}, state="stopped"), sweep.note({key: 4.0}, state="running")
    plan = sweep.plan(5)
    assert (plan.count, plan.first, plan.may_repeat) == (4, [{key: 2.0}, {key: 4.0}], False)
    sweep.note({key: 1.0}, state="finished")
    assert (sweep.plan(5).first, sweep.plan(1).count) == ([{key: 4.0}], 0)

    few = sweep_of(dataset, tmp_path / "few", f"{key}=2,3")
    few.note({key: 2}, state="diverged")
    assert (few.plan(12).count, few.plan(12).first) == (2, [{key: 1}, {key: 3}])
    assert few.plan(2).may_repeat and not few.plan(3).may_repeat


def test_a_plate_that_is_sharp_and_wrong_ranks_below_a_blurred_one(tmp_path):
    rows, plates = ["file,x,y,w,h"], {}
    (tmp_path / "photos").mkdir()
    for seed in (1, 2):
        traffic = Traffic(seed)
        frame, (x, y, w, h) = traffic.frame(8, blurred=False), traffic.journeys[0].plate(8)
        (tmp_path / f"photos/{seed}.png").write_bytes(encode_png(frame))
        rows.append(f"{seed}.png,{x},{y},{w},{h}")
        plates[traffic.journeys[0].car.text] = frame[y : y + h, x : x + w]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    folder = Location.of(tmp_path)
    Preparation.plan([folder / "photos"], folder / "data", boxes=folder / "boxes.csv").write()
    sweep = sweep_of(
        str(folder / "data"), tmp_path / "out", objective="plates", changes=["degradation.length_px=21"]
    )
    validator = Validator(sweep.base)
    ((box, text),) = validator.plates.values()
    assert text in plates
    sharp = validator.pairs[0].sharp
    forged, (other,) = sharp.copy(), [pixels for written, pixels in plates.items() if written != text]
    forged[box] = cv2.resize(other, forged[box].shape[1::-1])
    results = [validator(restore).scores for restore in (lambda _: sharp, lambda x: x, lambda _: forged)]
    assert [(scores["plates"], scores["confident_wrong"]) for scores in results] == [(1, 0), (0, 0), (0, 1)]
    assert results[0]["perceptual"] == 0 and results[1]["perceptual"] > 0.1

    key = f"{LOSS}.adversarial"
    for value, scores in enumerate(results):  # the forgery is given the best fidelity, which breaks ties
        sweep.note(sweep.own_values | {key: value}, state="finished", scores=scores | {"psnr": 20 + value})
    older = {"plates": 0.5, "psnr": 20, "ssim": 0.9, "perceptual": 0.1}
    sweep.note(sweep.own_values | {key: 3}, state="finished", scores=older)
    assert [trial.values[key] for trial in sweep.ranked().values()] == [0, 3, 1, 2]
    assert "| plates_net | plates | confident_wrong |" in table(sweep) and plots(sweep).startswith(b"\x89PNG")
