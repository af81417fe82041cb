import json
import re
import subprocess
import sys
import time
from itertools import compress

import numpy as np
import pytest
import tensorflow as tf
from absl import flags

import sos_tf
from sos_tf.cli.recipes import parse_recipe
from sos_tf.core.errors import DataError, UsageError
from sos_tf.models.networks import PRESETS, Architecture
from sos_tf.models.saved import load_network
from sos_tf.training.cluster import Cluster
from sos_tf.training.feed import Feed
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from sos_tf.training.step import Stepper
from sos_tf.training.tasks import SyntheticTask, task_of
from tests.support import FINE, ROOT, TINY, checkpoint, write_photo

SMALL = ["--backbone=tiny", "--input_size=32", "--batch_size=4", "--validation_size=5"]


@pytest.mark.parametrize(
    ("model", "figure", "least"),
    [("inception_v1", "mean_ap", 0.6), ("vgg16_fcn", "max_f", 0.7), ("glance", "max_f", 0.7)],
)
def test_every_model_learns(model, figure, least, tiny_run):
    assert json.loads((tiny_run(model) / "validation.json").read_text())[figure] > least
    assert list((tiny_run(model) / "tensorboard").glob("events.*"))


def test_a_killed_run_resumes_to_the_same_weights(cli, tmp_path):
    stages = ["--masks=shapes", "--backgrounds=shapes", "--pretrain_share=0.5", "--steps=60"]
    recipe = [*SMALL, *stages, "--settle_share=0.1", "--accumulate=2", "--checkpoint_seconds=0"]
    assert cli("train", *recipe, f"--workdir={tmp_path / 'whole'}")[0] == 0

    killed = tmp_path / "killed"
    process = subprocess.Popen(
        [sys.executable, ROOT / "train_main.py", *recipe, f"--workdir={killed}"]
    )
    while not (killed / "checkpoint.npz").exists():
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert checkpoint(killed)["step"] < 60
    assert cli("train", *recipe, f"--workdir={killed}")[0] == 0
    np.testing.assert_equal(checkpoint(killed), checkpoint(tmp_path / "whole"))


def test_a_used_folder_is_not_overwritten(cli, tiny_run, tmp_path):
    folder = tiny_run("inception_v1")
    before = (folder / "model.keras").read_bytes()
    status, _, error = cli("train", *TINY["inception_v1"], "--seed=1", f"--workdir={folder}")
    assert (status, "--seed=0" in error) == (2, True)
    assert cli("train", *TINY["inception_v1"], f"--workdir={folder}")[0] == 0
    assert (folder / "model.keras").read_bytes() == before
    (tmp_path / "notes.txt").touch()
    assert cli("train", f"--workdir={tmp_path}")[0] == 2


def test_changed_photos_do_not_resume_a_run(cli, tmp_path):
    for name in ("0/a.jpg", "1/b.jpg", "1/c.jpg"):
        write_photo(tmp_path / "data" / name)
    arguments = [
        *SMALL,
        "--steps=1",
        f"--dataset={tmp_path / 'data'}",
        f"--workdir={tmp_path / 'run'}",
    ]
    assert cli("train", *arguments)[0] == 0
    write_photo(tmp_path / "data" / "2" / "d.jpg")
    assert "have changed" in cli("train", *arguments)[2]
    assert (
        "needs masks"
        in cli("train", *arguments[:-1], "--model=vgg16_fcn", f"--workdir={tmp_path / 'b'}")[2]
    )


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(cli, tmp_path):
    wild = ["--optimizer=sgd", "--weight_decay=1e12", "--checkpoint_seconds=0", "--steps=20"]
    status, _, error = cli("train", *SMALL, *wild, f"--workdir={tmp_path}")
    assert (status, "is kept" in error) == (1, True)
    assert all(np.isfinite(x).all() for name, x in checkpoint(tmp_path).items() if name != "best")


def test_heads_train_from_cached_features(cli, tiny_run, tmp_path):
    start = tiny_run("glance")
    cached = ["--freeze=backbone", "--cached_examples=48", f"--init={start}", "--steps=10"]
    more = ["--mix=dataset:5,blanks:1", "--learning_rate=1e-4", f"--workdir={tmp_path}"]
    status, _, log = cli("train", *TINY["glance"], *cached, *more)
    started, tuned = (json.loads((x / "validation.json").read_text()) for x in (start, tmp_path))
    before, after = tuned["before"]["max_f"], tuned["max_f"]
    assert (status, after > 0.7) == (0, True)
    assert before == pytest.approx(started["max_f"], abs=0.01)
    assert f"max_f: {before:.3f} before, {after:.3f} at step 10" in log
    assert "Too few validation photos to trust these figures: 16 with masks, 20 with counts" in log
    assert "mean_ap_interval" not in tuned
    assert not (tmp_path / "features").exists()


def test_the_fine_model_starts_from_glance_and_keeps_its_heads(cli, tiny_run, tmp_path):
    start = tiny_run("glance")
    flags = [*FINE, "--freeze=backbone", "--steps=20", "--batch_size=4", "--learning_rate=3e-4"]
    assert "needs --nocalibrate" in cli("train", *flags, f"--workdir={tmp_path}")[2]
    flags += [f"--init={start}", "--noimitate", "--nocalibrate", f"--workdir={tmp_path}"]
    status, _, log = cli("train", *flags, "--validation_size=10")
    assert status == 0
    assert set(re.findall(r"heads/(\w+)", log)) == {"gates2", "fine3", "fine4"}
    before, after = (load_network(str(run)).get_layer("heads") for run in (start, tmp_path))
    kept, own, trained = (
        heads.get_layer("cells").get_weights()[0]
        for heads in (after.get_layer("coarse_heads"), before, after)
    )
    np.testing.assert_array_equal(kept, own)
    assert 0 < np.abs(trained - own).max() < 0.02
    assert json.loads((tmp_path / "validation.json").read_text())["max_f"] > 0.6


@pytest.mark.parametrize("cached", [0, 64])
def test_the_finishing_stage_keeps_exact_counts_for_the_dataset_alone(cached, tmp_path):
    recipe = Recipe(
        workdir=str(tmp_path), masks="shapes", mix="masks:7,dataset:1", steps=4, finish_share=0.5,
        batch_size=64, freeze="backbone", cached_examples=cached,
    )  # fmt: skip
    network = Architecture.of(recipe.model, "tiny", 32).build()
    feed = Feed(
        recipe,
        Sources(recipe),
        task_of(recipe),
        network,
        Hardware.choose(recipe, Cluster().strategy, False),
    )
    before, during = (next(feed.training(stage, 0))["counts"].numpy() for stage in (0, 1))
    assert (before.sum(axis=1) == 1).all()
    some = during[during[:, 0] == 0].sum(axis=1)
    assert set(some) == {1, 4}
    assert np.mean(some == 1) == pytest.approx(0.5, abs=0.2)
    assert recipe.rate_at(2) == pytest.approx(recipe.rate_at(0) / 10)


def stepped(recipe, batches):
    """The weights of a tiny model, with no dropout, after one step on `batches`."""
    import keras

    architecture = Architecture.of(recipe.model, "tiny", recipe.input_size)
    hardware = Hardware.choose(recipe, Cluster().strategy, False)
    keras.utils.set_random_seed(0)
    with hardware.scope():
        network = architecture.build()
    for layer in network.get_layer("heads").layers:
        layer.rate = 0
    before = network.get_weights()
    stepper = Stepper(network, recipe, task_of(recipe), hardware)
    assert np.isfinite(sum(stepper(0, iter(batches)).values()))
    return np.concatenate(
        [np.ravel(a - b) for a, b in zip(network.get_weights(), before, strict=True)]
    )


def photos(size):
    from sos_tf.data import pipeline

    return pipeline.in_order(Sources(Recipe()).samples("dataset"), size)


def test_accumulation_equals_a_larger_batch():
    common = {"input_size": 32, "optimizer": "sgd", "weight_decay": 0.1, "learning_rate": 1.0}
    whole = stepped(Recipe(batch_size=8, **common), photos(32).batch(8))
    halves = stepped(Recipe(batch_size=4, accumulate=2, **common), photos(32).batch(4))
    assert np.abs(whole).max() > 1e-3
    np.testing.assert_allclose(halves, whole, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "size", "precision"),
    [
        ("inception_v1", 32, "mixed_bfloat16"),
        ("vgg16_fcn", 0, "mixed_float16"),
        ("glance", 32, "mixed_bfloat16"),
    ],
)
def test_steps_compile_under_xla_in_mixed_precision(model, size, precision):
    recipe = Recipe(model=model, input_size=size, batch_size=2, xla="on", precision=precision)
    assert np.abs(stepped(recipe, photos(size or None).batch(2))).max() > 0


@pytest.mark.parametrize("model", PRESETS)
def test_every_real_network_lowers_to_xla_in_mixed_precision(model):
    """Lowering finds any op with no XLA kernel. Code for the CPU would take minutes to make."""
    recipe = Recipe(model=model, batch_size=2, xla="on", precision="mixed_float16", calibrate=False)
    if isinstance(task_of(recipe), SyntheticTask):
        pytest.skip("It does not train on photos")
    architecture = Architecture.of(model)
    hardware = Hardware.choose(recipe, Cluster().strategy, False)
    with hardware.scope():
        network = architecture.build()
    stepper = Stepper(network, recipe, task_of(recipe), hardware)
    batch = next(iter(photos(architecture.input_size).batch(2)))
    lowered = stepper.gradients.experimental_get_compiler_ir(batch, tf.constant(0), True)
    assert "f16[" in lowered("hlo")


def test_no_source_holds_an_excluded_or_held_out_photo(tmp_path):
    (tmp_path / "names.txt").write_text("train_1.png\nVOC_train_2.jpg\n")
    sources = Sources(
        Recipe(masks="shapes", backgrounds="shapes", exclude=str(tmp_path / "names.txt"))
    )
    barred = {"train_1.png", "train_2.png"} | {s.record.name for s in sources.validation("dataset")}
    for source in ("dataset", "masks", "composites", "backgrounds"):
        names = {sample.record.name for sample in sources.samples(source)}
        assert not names & barred
        assert all(name.startswith("train") for name in names)


def test_a_count_model_keeps_the_cutouts_that_it_is_sure_of(tiny_run):
    sets, model = {"masks": "shapes"}, str(tiny_run("inception_v1"))
    records = [sample.record for sample in Sources(Recipe(**sets)).samples("composites")]
    found = sos_tf.load(model).predict_many(record.image() for record in records)
    scores = np.array([prediction.scores[1] for prediction in found])
    least = float(np.mean(np.sort(scores)[9:11]))
    vetted = Sources(Recipe(**sets, filter_model=model, filter_score=least)).samples("composites")
    assert [s.record.name for s in vetted] == [r.name for r in compress(records, scores > least)]
    assert len(vetted) == len(records) - 10
    with pytest.raises(DataError, match="no photos"):
        Sources(Recipe(**sets, filter_model=model, filter_score=1)).samples("composites")


def parse(*arguments):
    return parse_recipe(list(arguments), "", flags.FlagValues())


@pytest.mark.parametrize("file", sorted((ROOT / "configs").glob("*.flags")), ids=lambda f: f.stem)
def test_recipes_are_valid_and_found_by_name(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = parse("--seed=3", f"--flagfile={file.stem}")
    assert recipe == parse(f"--flagfile={file}", "--seed=3")
    assert recipe.workdir == f"runs/{file.stem}"
    Architecture.of(recipe.model, recipe.backbone, recipe.input_size, recipe.map_loss)


def test_each_bundled_recipe_needs_only_the_models_before_it():
    order = "glance_filter glance glance_heads glance_heads_all glance_fine outline glance_mobile"
    order += " glance_mobile_heads matting_refiner matting_base"
    made = {""}
    for name in order.split():
        recipe = parse(f"--flagfile={name}")
        models = [
            recipe.init,
            recipe.filter_model,
            recipe.teacher,
            recipe.head_model,
            *recipe.coarse_models.split(","),
        ]
        needed = {model.rpartition("/")[2] for model in models}
        assert needed | {"outline" * (recipe.teacher == "glance_fine")} <= made
        made.add(name)


@pytest.mark.parametrize(
    "flag", ["--stepz=1", "--steps=-1", "--mix=dogs:1", "--learning_rate=nan", "--flagfile=no"]
)
def test_wrong_flags(flag):
    with pytest.raises(UsageError):
        parse(flag)


def test_a_flagfile_includes_a_recipe_by_name_or_a_file_beside_it(tmp_path):
    (tmp_path / "base.flags").write_text("--flagfile=experiments/cnn_syn_ft\n--seed=4\n--steps=7")
    text = "\ufeff--steps=8\r\n# A note\r\n--flagfile=base.flags\r\n--dataset=my photos\r\n"
    (tmp_path / "mine.flags").write_text(text)
    own = ["--seed=4", "--steps=8", "--dataset=my photos", "--workdir=runs/mine"]
    assert parse("--flagfile", f"{tmp_path}/mine.flags") == parse(
        "--flagfile=experiments/cnn_syn_ft", *own
    )
    (tmp_path / "base.flags").write_text("--flagfile=mine.flags")
    with pytest.raises(UsageError, match="includes itself"):
        parse(f"--flagfile={tmp_path}/mine.flags")


def test_each_stage_has_its_own_schedule():
    recipe = Recipe(pretrain_share=0.5, steps=8, decay_every=2, learning_rate=1)
    assert [recipe.rate_at(step) for step in range(8)] == [1, 1, 0.1, 0.1] * 2
    recipe = Recipe(settle_share=0.25, steps=4, decay_every=2, learning_rate=1)
    assert [recipe.rate_at(step) for step in range(4)] == [1, 1, 0.1, 0.3]
    with pytest.raises(UsageError, match="leave steps"):
        Recipe(pretrain_share=0.7, settle_share=0.7)


def test_dropout_ends_where_settling_begins():
    recipe = Recipe(input_size=32, batch_size=4, steps=4, settle_share=0.5, learning_rate=0.0)
    architecture = Architecture.of(recipe.model, "tiny", recipe.input_size)
    network, rng = architecture.build(), np.random.default_rng(0)
    network.set_weights([rng.normal(0, 0.1, w.shape) for w in network.get_weights()])
    stepper = Stepper(
        network, recipe, task_of(recipe), Hardware.choose(recipe, Cluster().strategy, False)
    )
    batch = photos(32).batch(4).take(1)
    losses = [stepper(step, iter(batch))["count"] for step in range(4)]
    assert losses[0] != losses[1] != losses[2] == losses[3]


def test_a_run_on_counts_alone_logs_no_error_and_no_box_figure(counted, tmp_path):
    flags = ["--model=glance", "--precision=mixed_bfloat16", "--steps=1", f"--dataset={counted}"]
    command = [sys.executable, ROOT / "train_main.py", *SMALL, *flags, f"--workdir={tmp_path}"]
    log = subprocess.run(
        [*command, "--folds=2", "--validation_size=25"], capture_output=True
    ).stderr
    assert re.search(rb"Step 1: mean_ap [\d.]+\n", log), log
    assert b"failed" not in log
