import json
import sys
import types

import keras
import numpy as np
import pytest
from keras import ops

from sos_tf.core.errors import UsageError
from sos_tf.data import pipeline
from sos_tf.models.networks import NO_BACKBONE, PRESETS, Architecture, Preset
from sos_tf.models.object_masks import object_logits
from sos_tf.models.saved import bundled_part, load_network
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from sos_tf.training.start import starting_network
from sos_tf.training.tasks import SyntheticTask, Validation, task_of
from sos_tf.training.tasks.counting import validate_counts
from tests.support import write_photo

USED = {}  # The photos offered for validation (True) and for training.


class Copying(SyntheticTask):
    """The fourth channel in, the same out."""

    def score(self, figures):
        return -figures["error"]

    def examples(self, masks, dataset):
        def example(seed):
            USED[seed < 5] = {record.name for record in masks}
            image = np.random.default_rng(seed).random((6, 8, 4), np.float32)
            return {"image": image, "alpha": image[..., 3:]}

        return example

    def losses(self, outputs, batch):
        return {"alpha": ops.mean(ops.square(outputs["alpha"] - batch["alpha"]), (1, 2, 3))}

    def validate(self, results):
        errors = [np.abs(outputs["alpha"] - labels["alpha"]).mean() for outputs, labels in results]
        return Validation({"error": float(np.mean(errors))})


def test_a_new_model_is_a_preset_and_a_task(cli, monkeypatch, tmp_path):
    def heads(inputs, map_is_logits):
        return {"alpha": keras.layers.Conv2D(1, 1)(inputs["image"])}

    preset = Preset(heads, ("image",), "copying", NO_BACKBONE, None, channels=4)
    monkeypatch.setitem(PRESETS, "copy", preset)
    module = types.SimpleNamespace(TASK=Copying)
    monkeypatch.setitem(sys.modules, "sos_tf.training.tasks.copying", module)
    flags = ["--model=copy", "--masks=shapes", "--validation_size=5"]
    flags += ["--steps=150", "--batch_size=2", "--learning_rate=0.2", f"--workdir={tmp_path}"]
    assert cli("train", *flags)[0] == 0
    assert 0 < json.loads((tmp_path / "validation.json").read_text())["error"] < 0.02
    assert load_network(str(tmp_path)).input_shape == (None, None, None, 4)
    assert USED[True]
    assert not USED[True] & USED[False]


def started(model, backbone, init):
    recipe = Recipe(model=model, init=str(init))
    return starting_network(recipe, Architecture.of(model, backbone, 32))


def test_init_loads_what_matches_and_names_the_rest(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("sos_tf.training.start._log.handlers", [caplog.handler])
    source = Architecture.of("vgg16_fcn", "tiny").build()
    source.save(tmp_path / "map.keras")
    network, is_trained = started("inception_v1", "tiny", tmp_path / "map.keras")
    np.testing.assert_equal(*(x.get_layer("backbone").get_weights() for x in (network, source)))
    assert (caplog.messages[-1], is_trained) == (
        "Not in --init, so untrained: heads/count_logits",
        False,
    )
    assert started("vgg16_fcn", "tiny", tmp_path / "map.keras").is_trained
    with pytest.raises(UsageError, match="No layer of"):
        started("inception_v1", "mobilenet_v3", tmp_path / "map.keras")


def test_the_half_size_heads_train_when_the_backbone_does():
    network = Architecture.of("glance_fine", "tiny_two_sizes", 64).build()
    heads = network.get_layer("heads").get_layer("coarse_heads")
    for freeze, trains in ("", True), ("backbone", False):
        recipe = Recipe(model="glance_fine", init="glance", freeze=freeze, calibrate=False)
        task_of(recipe).prepare(network)
        assert bool(heads.trainable_weights) == trains


def glance_outputs(seed):
    """Random outputs for one photo of 16x16 pixels, with two confident proposals."""
    rng = np.random.default_rng(seed)
    shapes = {
        "count_logits": (5,), "map_scores": (16, 16), "side_map": (4, 4), "cell_logits": (4, 1),
        "cell_kernels": (4, 16), "pixel_features": (4, 4, 16),
    }  # fmt: skip
    outputs = {name: rng.normal(size=(1, *shape)).astype("f4") for name, shape in shapes.items()}
    boxes = np.float32(rng.uniform(0, 0.3, (1, 4, 4)) + np.array([0, 0, 0.6, 0.6]))
    proposals = np.concatenate([boxes, np.float32([[[0.9], [0.8], [0], [0]]])], axis=-1)
    outputs |= {"cell_boxes": boxes, "proposals": proposals}
    saliency = ops.sigmoid(outputs["map_scores"])
    return outputs | {"saliency": saliency, "object_logits": object_logits(boxes, outputs)}


UNLABELLED = {
    "counts": np.ones((1, 5), "f4"),
    "mask": np.zeros((1, 16, 16), np.uint8),
    "extent": np.int32([[16, 16]]),
    "boxes": np.float32([[[0, 0, 0.5, 0.5]]]),
    "ids": np.zeros((1, 4, 4), np.uint8),
    "has_mask": np.zeros(1, "f4"),
    "has_boxes": np.zeros(1, "f4"),
}


@pytest.mark.parametrize(
    ("loss", "output", "label"),
    [
        ("count_imitation", "count_logits", {"counts": np.eye(5, dtype="f4")[:1]}),
        ("map_imitation", "map_scores", {"has_mask": np.ones(1, "f4")}),
        ("box_imitation", "cell_logits", {"has_boxes": np.ones(1, "f4")}),
        ("box_imitation", "cell_boxes", {"has_boxes": np.ones(1, "f4")}),
        ("object_imitation", "cell_kernels", {"ids": np.ones((1, 4, 4), np.uint8)}),
    ],
)
def test_imitation_holds_an_output_until_it_has_a_label(loss, output, label):
    task, start = task_of(Recipe(model="glance")), glance_outputs(0)
    drifted = start | {output: glance_outputs(1)[output]}
    kept, moved = (float(task.imitation(x, start, UNLABELLED)[loss][0]) for x in (start, drifted))
    assert moved > kept + 0.02
    labelled = task.imitation(drifted, start, UNLABELLED | label)
    assert [name for name, value in labelled.items() if value[0] == 0] == [loss]


def test_boxes_train_the_side_map_only_where_there_is_no_mask():
    task, outputs = task_of(Recipe(model="glance")), glance_outputs(0)
    brighter = outputs | {"side_map": outputs["side_map"] + 5}

    def change(**has):
        batch = UNLABELLED | {name: np.float32([value]) for name, value in has.items()}
        return float(task.losses(brighter, batch)["map"][0] - task.losses(outputs, batch)["map"][0])

    assert change(has_boxes=1) > 1
    assert change() == change(has_boxes=1, has_mask=1) == 0


@pytest.mark.parametrize(
    ("photos", "noise", "has_interval"), [(10, 1, False), (60, 0, False), (60, 1, True)]
)
def test_an_interval_needs_enough_photos_and_a_mistake(photos, noise, has_interval):
    allowed = np.eye(5)[np.arange(photos) % 5]
    logits = allowed + noise * np.random.default_rng(0).normal(size=allowed.shape)
    result, _ = validate_counts(logits, allowed, calibrate=False)
    assert ("mean_ap_interval" in result.figures) == has_interval


@pytest.mark.parametrize("segmented", [False, True])
def test_the_chosen_categories_reach_the_examples(segmented, tmp_path):
    write_photo(tmp_path / "a.png", (40, 40))
    objects = [
        {"id": x, "image_id": 1, "category_id": kind, "bbox": [x, 0, 10, 20]}
        | ({"segmentation": [[x, 0, x + 10, 0, x + 10, 20, x, 20]]} if segmented else {})
        for x, kind in [(0, 1), (10, 2), (30, 3)]
    ]
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 40}],
        "categories": [{"id": n, "name": x} for n, x in enumerate(["cup", "dog", "wine glass"], 1)],
        "annotations": objects,
    }
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    recipe = Recipe(dataset=str(tmp_path), categories="Cup, wine glass", fold=9)
    samples = Sources(recipe).samples("dataset")
    (example,) = pipeline.in_order(samples, 40).as_numpy_iterator()
    assert example["counts"].tolist() == [0, 0, 1, 0, 0]
    np.testing.assert_allclose(example["boxes"][:2], [[0, 0, 0.25, 0.5], [0.75, 0, 1, 0.5]])
    assert (example["has_boxes"], example["has_mask"]) == (1, segmented)
    assert example["ids"][2, [1, 4, 8]].tolist() == [segmented, 0, 2 * segmented]


def test_a_backbone_of_its_own_is_not_dropped_from_a_bundle(monkeypatch):
    published, trained = (Architecture.of("glance", "tiny", 32).build() for _ in range(2))
    monkeypatch.setattr("sos_tf.models.saved._untrained", lambda name: published)
    assert bundled_part(published).name == "heads"
    with pytest.raises(UsageError, match="backbone of its own"):
        bundled_part(trained)
