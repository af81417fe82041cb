"""What version 1 of the formats stored must still open.

The archive was written by commit 0465f70: a run of glance on the tiny backbone that stopped after
two steps of four, both its exports, its outputs for one photo, and a prepared data set. Its
weights repeat, so that it is small, and its learning rate is 0.
"""

import hashlib
import json
import shutil
import tarfile

import numpy as np
import pytest
import tensorflow_datasets as tfds

import sos_tf
from sos_tf.data.catalog import prepare
from sos_tf.data.records import list_records
from tests.support import ROOT, checkpoint, decoded


@pytest.fixture
def released(tmp_path):
    with tarfile.open(ROOT / "tests" / "released" / "models_v1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_same_answer(model, released):
    prediction = sos_tf.load(released / model).predict(released / "photo.png")
    for name, expected in np.load(released / "outputs.npz").items():
        np.testing.assert_allclose(prediction.outputs[name], expected, atol=2e-3, err_msg=name)
    assert prediction.objects
    np.testing.assert_array_equal(sum(each.mask for each in prediction.objects), prediction.mask)


@pytest.mark.parametrize("model", ["run", "run/model.keras", "tflite", "saved_model"])
def test_models_give_the_answer_that_they_gave(model, released):
    assert_same_answer(model, released)


def test_a_stopped_run_resumes_with_every_weight_in_its_place(cli, released):
    run = released / "run"
    recipe = json.loads((run / "run.json").read_text())["recipe"]
    (run / "model.keras").unlink()
    stored = checkpoint(run) | {"best": -np.inf}
    np.savez(run / "checkpoint.npz", **stored)
    status, _, log = cli("train", *(f"--{k}={x}" for k, x in recipe.items()), f"--workdir={run}")
    assert (status, "Resuming after step 2" in log) == (0, True)
    assert_same_answer("run", released)


def test_a_run_is_a_start_for_a_new_one(cli, released):
    flags = ["--model=glance", "--backbone=tiny", "--input_size=32", "--learning_rate=0"]
    flags += ["--steps=1", "--batch_size=2", "--nocalibrate", f"--init={released / 'run'}"]
    assert cli("train", *flags, f"--workdir={released / 'new'}")[0] == 0
    assert_same_answer("new", released)


@pytest.mark.parametrize(
    ("name", "kind", "within"),
    [("{}", "folder", "photos"), ("mso:{}", "public", "mso"), ("mso", "", "mso")],
)
def test_prepared_data_opens_though_its_source_is_gone(released, monkeypatch, name, kind, within):
    source, root = released.resolve() / "gone", released / "tfds"
    monkeypatch.setenv("TFDS_DATA_DIR", str(root))
    key = hashlib.sha256(bytes(source)).hexdigest()[:16]
    folder = (root / "sos_tf" / f"{kind}-{key}" / "edition" if kind else root) / within / "1.0.0"
    shutil.copytree(released / "prepared", folder)
    (shard,), info = folder.glob("*.tfrecord*"), folder / "dataset_info.json"
    shard.rename(shard.with_name(shard.name.replace("photos", within)))
    info.write_text(info.read_text().replace('"photos"', f'"{within}"'))
    (stored,) = tfds.builder_from_directory(released / "prepared").as_dataset(split="train")
    for _ in range(2):  # The first time makes the index.
        builder = prepare(name.format(source))
        (record,) = list_records(builder)
        assert (record.count, record.objects.categories) == (1, ("dog",))
        np.testing.assert_allclose(decoded(record.image()), stored["image"], atol=2)
    assert len(list(builder.as_dataset(split="train"))) == 1


def test_prepared_data_keeps_its_labels(released):
    (record,) = list_records(tfds.builder_from_directory(released / "prepared"))
    assert (record.count, record.objects.categories) == (1, ("dog",))
    assert record.objects.boxes.tolist() == [[0.25, 0.25, 0.5, 1]]
