import pickle
import time
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.torch
import torch

import clearway
from clearway.cluster.session import connect
from clearway.media.images import read_rgb
from clearway.media.storage import Location
from clearway.recipes import SHIPPED, read_recipe
from clearway.restoring.restorer import Restorer
from clearway.training.batches import local_batches
from clearway.training.loop import Trainer, chunks_left
from clearway.training.run import Run
from clearway.training.step import Step
from clearway.weights import read_model


@pytest.fixture(autouse=True)
def impatient_ray(ray_cluster, monkeypatch):
    """Stands for work that outlasts Ray Data's half hour, which must not end a command."""
    connect(ray_cluster.address)
    from ray.data import DataContext

    monkeypatch.setattr(DataContext.get_current(), "execution_no_progress_timeout_s", 0.01)


def on_two_workers(work, folder):
    import ray.train.torch

    ray.train.torch.TorchTrainer(
        lambda: work(ray.train.get_context().get_world_rank()),
        scaling_config=ray.train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": 0.5}),
        run_config=ray.train.RunConfig(storage_path=str(folder)),
    ).fit()


def test_two_workers_give_the_gradients_of_one_on_the_whole_batch(dataset, tmp_path):
    cases = {
        "deblur": (True, "deblur", [f"phases.{name}.steps=0" for name in ("estimate", "refine", "video")]),
        "wgan-deblur": (True, None, ["phases.warmup.steps=0", "crops.size_px=32"]),
    }
    runs = [
        # Three rows split unevenly between two workers.
        Run.plan(
            name,
            dataset,
            str(tmp_path),
            None,
            small,
            init,
            [*changes, "phases.adversarial={steps=1, batch=3}"],
        )
        for name, (small, init, changes) in cases.items()
    ]

    def gradients(rank, workers):
        # In bf16, the halves of a discriminator's gradient cancel to mere rounding.
        with patch("torch.cpu._is_avx512_bf16_supported", return_value=False):
            return exact_gradients(rank, workers)

    def exact_gradients(rank, workers):
        found = {}
        for run in runs:
            trainer = Trainer(run, torch.device("cpu"))
            step = Step(
                run.recipe, run.recipe.phases["adversarial"], trainer.generator, trainer.discriminator
            )
            for index, batch in enumerate(local_batches(chunks_left(run, 0, 1)[0], step.device)):
                trainer.advance(step, {column: rows[rank::workers] for column, rows in batch.items()}, index)
            for name, learner in step.learners.items():
                found[f"{run.recipe.name} {name}"] = torch.cat(
                    [w.grad.flatten() for w in learner.weights.values()]
                )
        return found

    def work(rank):
        safetensors.torch.save_file(gradients(rank, 2), tmp_path / f"{rank}.safetensors")

    on_two_workers(work, tmp_path)
    whole = gradients(0, 1)
    assert len(whole) == 4
    tolerance = 0.1 if torch.cpu._is_avx512_bf16_supported() else 2e-3  # bf16 keeps 8 bits
    for rank in (0, 1):
        for name, gradient in safetensors.torch.load_file(tmp_path / f"{rank}.safetensors").items():
            assert (gradient - whole[name]).norm() < tolerance * whole[name].norm(), name


def test_training_from_s3_to_s3_improves_held_out_psnr(cli, ray_cluster, photos, bucket):
    for file in photos.iterdir():
        (Location.of(bucket) / f"photos/{file.name}").write_bytes(file.read_bytes())
    on_ray = ["--address", ray_cluster.address]
    prepared = cli("prepare", f"{bucket}/photos", f"{bucket}/data", *on_ray)
    assert prepared.out == f"{bucket}/data: 19 sharp images to train on and 1 to validate on\n"
    options = [
        "--small",
        "--steps=70",
        "--set=crops.size_px=32",
        "--data",
        f"{bucket}/data",
        "--out",
        f"{bucket}/run",
    ]
    assert cli("train", "srn-deblur", *options, *on_ray).status == 0
    scores = read_model(f"{bucket}/run").card.validation
    assert scores["psnr"] > scores["input_psnr"] + 0.3
    assert any("tfevents" in file.name for file in Location.of(f"{bucket}/run/tensorboard").files())


def two_steps_a_phase(recipe):
    return [f"phases.{name}={{steps=2, batch=2}}" for name in read_recipe(recipe, small=True).phases]


def test_the_commands_train_on_two_workers_and_restore(cli, ray_cluster, dataset, photos, tmp_path):
    changes, on_ray = two_steps_a_phase("deblur"), ["--address", ray_cluster.address]
    options = ["--small", "--workers=2", "--data", dataset, "--out", tmp_path / "run"]
    result = cli("train", "deblur", *options, *on_ray, *(f"--set={change}" for change in changes))
    assert result.status == 0, result.err
    assert read_model(str(tmp_path / "run")).card.steps == 2 * len(changes)

    source, output = photos / "00.png", tmp_path / "00.png"
    assert cli("restore", source, output, "--model", tmp_path / "run", *on_ray).status == 0
    expected = clearway.load(tmp_path / "run")(read_rgb(Location.of(source)))
    np.testing.assert_allclose(read_rgb(Location.of(output)), expected / 1, atol=1)


@pytest.mark.slow
def test_every_recipe_trains_on_two_workers_and_restores(dataset, photos, tmp_path):
    """In one pair of workers, since starting them takes far longer than these steps."""
    runs = [
        Run.plan(name, dataset, str(tmp_path / name), small=True, changes=two_steps_a_phase(name))
        for name in SHIPPED
    ]

    def work(rank):
        def feed(chunks):
            for batch in local_batches(chunks, torch.device("cpu")):
                yield {column: rows[rank::2] for column, rows in batch.items()}

        for run in runs:
            Trainer(run, torch.device("cpu")).train(feed)

    on_two_workers(work, tmp_path)
    photo = read_rgb(Location.of(photos / "00.png"))
    for run in runs:
        model = read_model(run.out.uri)
        assert model.card.steps == 2 * len(run.recipe.phases)
        sent = pickle.loads(pickle.dumps(model.generator))  # as it goes to the actors of a restore
        restored = Restorer(sent, model.name)(photo)
        assert restored.shape == (160 * sent.scale, 192 * sent.scale, 3)
        np.testing.assert_array_equal(restored, clearway.load(run.out.uri)(photo))


def test_too_many_workers_are_refused_in_one_line(cli, ray_cluster, dataset, tmp_path):
    options = ["--data", dataset, "--out", tmp_path, "--address", ray_cluster.address]
    result = cli("train", "deblur", "--workers=3", *options)
    assert result.status == 2
    assert result.err.splitlines()[-1].startswith("Error: The cluster has 2 CPUs, which can place 2 workers")


def test_an_unreadable_photo_is_named_without_a_traceback(cli, ray_cluster, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/broken.jpg").write_bytes(b"not a photo")
    result = cli("prepare", tmp_path / "photos", tmp_path / "data", "--address", ray_cluster.address)
    assert result.status == 2
    assert "broken.jpg" in result.err.splitlines()[-1] and "Traceback" not in result.err


def test_a_dataset_that_is_ahead_of_its_reader_rests():
    import ray.data

    from clearway.cluster.mapping import REST_S, Rest, patient

    turns = []

    class Count(Rest.__base__):
        def on_execution_step(self, executor):
            turns.append(time.monotonic())

    rows = patient(ray.data.range_tensor(50, shape=(100_000,), override_num_blocks=50))
    rows.context.custom_execution_callback_classes.append(Count)
    rows.context.execution_options.resource_limits = ray.data.ExecutionResources(object_store_memory=1e6)
    batches = iter(rows.iter_batches(batch_size=None, prefetch_batches=0))
    next(batches)
    time.sleep(2)
    batches.close()
    assert 0 < len(turns) <= 2 + (turns[-1] - turns[0]) / REST_S
