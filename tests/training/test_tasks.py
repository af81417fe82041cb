import json
import sys
import types

import keras
import numpy as np
import pytest
from keras import ops

from sos_tf.errors import UsageError
from sos_tf.models.networks import NO_BACKBONE, PRESETS, Architecture, Preset
from sos_tf.models.saved import load_network
from sos_tf.training.recipe import Recipe
from sos_tf.training.start import starting_network
from sos_tf.training.tasks import SyntheticTask, Validation, task_of

USED = {}  # The photos offered for validation (True) and for training.


class Copying(SyntheticTask):
    """The fourth channel in, the same out."""

    def score(self, figures):
        return -figures["error"]

    def example(self, seed, masks, backgrounds):
        USED[seed < 5] = {record.name for record in masks}
        image = np.random.default_rng(seed).random((6, 8, 4), np.float32)
        return {"image": image, "alpha": image[..., 3:]}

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
    flags = ["--model=copy", "--masks=shapes", "--backgrounds=shapes", "--validation_size=5"]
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


@pytest.mark.parametrize(("freeze", "both"), [("backbone", False), ("", True)])
def test_the_half_size_heads_train_when_the_backbone_does(freeze, both):
    recipe = Recipe(model="glance_fine", init="glance", freeze=freeze, calibrate=False)
    network = Architecture.of(recipe.model, "tiny_two_sizes", 64).build()
    task_of(recipe).prepare(network)
    assert bool(network.get_layer("heads").get_layer("coarse_heads").trainable_weights) == both
