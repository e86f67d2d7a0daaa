import cv2
import pytest
import safetensors.torch
import torch

import clearway
from clearway import ClearwayError
from clearway.training import loop
from clearway.training.run import Run
from clearway.weights import read_model

TINY = {
    "deblur": [
        "phases.estimate={steps=3, batch=2}",
        "phases.refine={steps=1, batch=1}",
        "phases.video={steps=3, batch=1}",
        "phases.adversarial={steps=3, batch=1}",
    ],
    "wgan-deblur": [
        "phases.warmup.steps=3",
        "phases.adversarial.steps=7",
        "crops.size_px=32",
        "vgg.layer=relu1_2",
    ],
    "edge-srgan": [
        "phases.warmup.steps=3",
        "phases.adversarial.steps=7",
        "crops.size_px=32",
        "vgg.layer=relu1_2",
    ],
}


def tiny(recipe, dataset, out, *changes):
    return Run.plan(
        recipe, dataset, str(out), small=True, changes=[*TINY[recipe], "checkpoint_every=2", *changes]
    )


def last_state(out):
    return safetensors.torch.load_file(sorted((out / "checkpoints").iterdir())[-1])


def train_until(run, last_step, monkeypatch):
    advance = loop.Trainer.advance

    def dying(self, *arguments):
        if self.step == last_step:
            raise KeyboardInterrupt
        return advance(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "advance", dying)
        loop.train_here(run)


@pytest.mark.parametrize("recipe", TINY)
def test_a_resumed_run_ends_as_an_unbroken_one(recipe, dataset, tmp_path, monkeypatch):
    loop.train_here(tiny(recipe, dataset, tmp_path / "unbroken"))
    run = tiny(recipe, dataset, tmp_path / "broken")
    for last_step in (3, 5, 9):
        train_until(run, last_step, monkeypatch)
    (tmp_path / "broken/checkpoints/.step-000000009.partial").write_bytes(b"half")
    loop.train_here(run)
    (tmp_path / "broken/checkpoints/.step-000000009.partial").unlink()
    torch.testing.assert_close(
        last_state(tmp_path / "broken"), last_state(tmp_path / "unbroken"), rtol=0, atol=0
    )
    assert len(list((tmp_path / "broken/checkpoints").iterdir())) == 2


def test_a_changed_recipe_is_applied_or_refused_by_name(dataset, tmp_path, monkeypatch):
    train_until(tiny("edge-srgan", dataset, tmp_path), 3, monkeypatch)
    with pytest.raises(ClearwayError, match=r"phases.adversarial.loss.edge was 0.0003 and is 0.5"):
        loop.train_here(tiny("edge-srgan", dataset, tmp_path, "phases.adversarial.loss.edge=0.5"))
    loop.train_here(tiny("edge-srgan", dataset, tmp_path, "validate_every=7"))
    assert (tmp_path / "samples/step-000000007.png").exists()


def test_a_diverging_run_names_the_term_and_keeps_a_good_checkpoint(dataset, tmp_path):
    run = tiny(
        "wgan-deblur", dataset, tmp_path, "phases.adversarial.optimiser.lr=1e30", "checkpoint_every=100"
    )
    with pytest.raises(ClearwayError, match=r"The vgg loss is (nan|inf) at step 5"):
        loop.train_here(run)
    assert all(tensor.isfinite().all() for tensor in last_state(tmp_path).values())
    assert not (tmp_path / "model.safetensors").exists()


def test_a_run_leaves_a_model_its_card_curves_and_pictures(cli, photos, tmp_path):
    result = cli(
        "train", "srn-deblur", "--small", "--workers=0", "--steps=3", "--data", photos, "--out", tmp_path
    )
    assert result.out == f"{tmp_path}/model.safetensors\n"
    card = read_model(str(tmp_path)).card
    assert (card.steps, card.recipe.generator.width, card.data_sources) == (3, 8, [photos.name])
    assert card.validation.keys() >= {"psnr", "ssim", "input_psnr"}
    events = b"".join(file.read_bytes() for file in (tmp_path / "tensorboard").iterdir())
    assert all(tag in events for tag in (b"loss/discriminator", b"loss/l2", b"validation/psnr", b"samples"))
    assert cv2.imread(str(tmp_path / "samples/step-000000003.png")).std() > 10

    model = (tmp_path / "model.safetensors").read_bytes()
    assert cli("train", "srn-deblur", "--small", "--steps=3", "--data", photos, "--out", tmp_path).status == 0
    assert (tmp_path / "model.safetensors").read_bytes() == model


def test_fine_tuning_on_small_real_pairs_leaves_the_estimator_alone(cli, photos, tmp_path):
    for file in sorted(photos.iterdir())[:4]:
        sharp = cv2.imread(str(file))[:50, :90]
        for half, image in (("sharp", sharp), ("blurred", cv2.blur(sharp, (7, 1)))):
            (tmp_path / "pairs" / half).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / "pairs" / half / file.name), image)
    command = [
        "train",
        "deblur",
        "--workers=0",
        "--steps=3",
        "--data",
        tmp_path / "pairs",
        "--out",
        tmp_path / "run",
    ]
    assert "--init deblur" in cli(*command).err
    assert cli(*command, "--init=deblur").status == 0
    old, new = read_model("deblur"), read_model(str(tmp_path / "run"))
    torch.testing.assert_close(new.generator.estimator.state_dict(), old.generator.estimator.state_dict())
    for is_tracked in (False, True):
        before, after = (model.generator.refiners(is_tracked)[0].head.weight for model in (old, new))
        assert not torch.equal(before, after)
    assert new.card.init_sha256 == old.sha256


@pytest.mark.parametrize(
    ("recipe", "size_px"), [("deblur", 128), ("srn-deblur", 32), ("edge-srgan", 32), ("cnn15", 32)]
)
def test_every_loss_term_works_with_every_generator(recipe, size_px, dataset, tmp_path):
    terms = "log_mse l2 vgg edge adversarial gradient_penalty edge_real edge_fake".split()  # noqa: SIM905
    weights = ", ".join(f"{term}=0.1" for term in terms)
    names = Run.plan(recipe, dataset, str(tmp_path), small=True).recipe.phases
    changes = [f"phases.{name}.steps=0" for name in names] + [
        f"phases.all={{steps=1, batch=2, loss={{{weights}}}}}"
    ]
    changes += ["adversary.network.kind=patches", f"crops.size_px={size_px}", "vgg.layer=relu1_2"]
    run = Run.plan(recipe, dataset, str(tmp_path), small=True, changes=changes)
    loop.train_here(run)
    untrained = run.networks()[0].state_dict()
    trained = clearway.load(tmp_path).generator.state_dict()
    assert any(
        not torch.equal(trained[name], weight.half().to(weight.dtype)) for name, weight in untrained.items()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["deblur", "--data=/no/such/folder"], "/no/such/folder does not exist"),
        (["debluur"], "No recipe 'debluur'"),
        (["deblur", "--set=sede=1"], "unknown setting 'sede'; the nearest is 'seed'"),
        (["deblur", "--init=nothing"], "No model 'nothing'"),
        (["srn-deblur", "--init=deblur"], "--init has another generator"),
        (["srn-deblur", "--set=crops.size_px=50"], "multiple of 16"),
        (["srn-deblur", "--set=degradation.kind=reduction"], "scales by 1"),
        (["deblur", "--set=degradation.kind=random-paths"], "needs motion labels"),
        (["wgan-deblur", "--small", "--set=vgg.layer=relu3_4"], "VGG16 has no relu3_4"),
        (["deblur", "--device=abacus"], "Cannot use device 'abacus'"),
    ],
)
def test_a_wrong_call_gives_one_line(cli, dataset, tmp_path, arguments, message):
    result = cli("train", "--workers=0", "--data", dataset, "--out", tmp_path, *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
