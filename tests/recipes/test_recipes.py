import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clearway import ClearwayError
from clearway.recipes import lasting, read_recipe


def test_wgan_deblur_defaults_are_the_papers():
    recipe = read_recipe("wgan-deblur")
    phase = recipe.phases["adversarial"]
    assert (recipe.steps, phase.batch, recipe.crops.size_px, recipe.checkpoint_every) == (1000, 50, 256, 5)
    assert phase.optimiser == recipe.adversary.optimiser
    assert (phase.optimiser.kind, phase.optimiser.lr, phase.optimiser.betas) == ("adam", 1e-4, (0, 0.9))
    assert phase.loss.model_dump(exclude_defaults=True) == {
        "adversarial": 1,
        "vgg": 100,
        "gradient_penalty": 10,
    }
    assert (recipe.vgg.depth, recipe.adversary.game) == (19, "wasserstein")


def test_srn_deblur_defaults_are_the_papers():
    recipe = read_recipe("srn-deblur")
    phase = recipe.phases["adversarial"]
    assert (recipe.steps, phase.optimiser.betas, recipe.crops.size_px) == (200_000, (0.9, 0.999), 256)
    assert phase.loss.model_dump(exclude_defaults=True) == {"l2": 1, "adversarial": 1e-4}
    assert (recipe.degradation.length_px, recipe.degradation.angle_deg, recipe.crops.flips) == (9, 0, True)


def test_edge_srgan_defaults_are_the_papers():
    recipe = read_recipe("edge-srgan")
    phase = recipe.phases["adversarial"]
    assert (phase.steps, phase.optimiser.lr, recipe.crops.rotations) == (50_000, 1e-4, True)
    assert (phase.loss.vgg, phase.loss.adversarial, phase.loss.edge) == (1, 1e-4, 3e-4)
    assert not recipe.generator.over_bicubic


def test_changes_apply_over_small():
    changes = ["generator.width=12", "vgg.layer=relu2_2", "phases.warmup.optimiser.kind = adam", "name=7up"]
    recipe = read_recipe("srn-deblur", small=True, changes=changes)
    assert (recipe.generator.width, recipe.generator.blocks, recipe.vgg.layer) == (12, 1, "relu2_2")
    assert (recipe.phases["warmup"].optimiser.kind, recipe.phases["warmup"].optimiser.lr) == ("adam", 2e-3)


def test_another_kind_of_network_drops_the_old_ones_settings():
    recipe = read_recipe("srn-deblur", changes=["generator.kind=recursive", "generator.paths=5"])
    assert (recipe.generator.kind, recipe.generator.paths) == ("recursive", 5)


def test_a_file_saved_on_windows_extends_a_shipped_recipe(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes('\ufeffextends = "deblur"\r\n[phases.refine]\r\nbatch = 3\r\n'.encode())
    assert read_recipe(str(file)) == read_recipe("deblur", changes=["phases.refine.batch=3"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("generator.widht=8", "unknown setting 'widht'; the nearest is 'width'"),
        ("phases.refine.loss.adversarail=1", "the nearest is 'adversarial'"),
        ("phases.refnie.steps=1", "no phase 'refnie'; the phases are estimate, refine, video, adversarial"),
        ("phases.refine.batch=0", "phases.refine.batch: Input should be greater than 0"),
        ("phases.refine.loss.l2=nan", "finite"),
        ("phases.refine.loss.log_mse=0", "needs a loss on images"),
        ("phases.refine.optimiser.betas=[1, 0.5]", "less than 1"),
        ("degradation.length_px=[20, 5]", "from low to high"),
        ("seed", "--set takes key=value"),
    ],
)
def test_a_wrong_setting_is_named(change, message):
    with pytest.raises(ClearwayError, match=message):
        read_recipe("deblur", changes=[change])


@settings(derandomize=True, deadline=None)
@given(st.integers(4, 10**6))
def test_steps_keep_every_phase_and_the_proportions(total):
    recipe = read_recipe("deblur")
    for name, phase in lasting(recipe, total).phases.items():
        assert phase.steps >= 1
        assert phase.steps == pytest.approx(total * recipe.phases[name].steps / recipe.steps, abs=3)
    assert lasting(recipe, total).steps == total
