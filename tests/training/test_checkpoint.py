import json

import keras
import numpy as np
import pytest

from sos_tf.core.errors import DataError, UsageError
from sos_tf.models.networks import Architecture
from sos_tf.models.weights import named_weights
from sos_tf.training.checkpoint import named_state, numbered_names
from sos_tf.training.optimizers import make_optimizer
from sos_tf.training.recipe import Recipe
from sos_tf.training.run_folder import RunFolder
from tests.support import ROOT

# The weights of format versions 1 and 2 in their order, as 0465f70 and dbe3353 listed them.
ORDERS = json.loads((ROOT / "tests" / "released" / "checkpoint_order.json").read_text())


def state_of(network, optimizer="adamw", scaled=False):
    made = make_optimizer(Recipe(optimizer=optimizer), network, [])
    made = keras.optimizers.LossScaleOptimizer(made) if scaled else made
    made.build(network.trainable_variables)
    return named_state(network, made), [*network.trainable_variables, *made.variables]


def chain(*names):
    def part(name, layers):
        x = first = keras.Input([2])
        for layer in layers:
            x = keras.layers.Dense(2, name=layer)(x)
        return keras.Model(first, {"scores": x}, name=name)

    x = keras.Input([2])
    return keras.Model(x, part("heads", names)(part("backbone", ["a"])(x)["scores"]), name="chain")


def numbered(state):
    return {
        name: np.full(x.shape, number, x.dtype) for number, (name, x) in enumerate(state.items())
    }


@pytest.mark.parametrize(
    ("model", "backbone"), [("glance", "tiny"), ("glance_fine", "tiny_two_sizes")]
)
def test_the_numbered_formats_keep_their_order(model, backbone):
    network = Architecture.of(model, backbone, 64).build()
    if model == "glance_fine":  # As when a recipe trains both sets of heads.
        network.get_layer("heads").get_layer("coarse_heads").trainable = True
    state = named_weights(network)
    for version, order in ORDERS[model].items():
        names = numbered_names(network, state, int(version))
        assert [state[name].path for name in names] == order.split()


@pytest.mark.parametrize(
    ("optimizer", "scaled"), [("adamw", True), ("muon", False), ("sgd", False)]
)
def test_a_numbered_checkpoint_restores_every_variable(optimizer, scaled, tmp_path):
    folder, network = RunFolder(Recipe(workdir=str(tmp_path))), chain("a", "b")
    state, variables = state_of(network, optimizer, scaled)
    arrays = [np.full(x.shape, number, x.dtype) for number, x in enumerate(variables)]
    np.savez(tmp_path / "checkpoint.npz", *arrays, step=1, best=0, format_version=2)
    folder.restore(network, state)
    np.testing.assert_equal([x.numpy() for x in variables], arrays)


def test_a_checkpoint_goes_by_name_and_drops_nothing(tmp_path):
    folder = RunFolder(Recipe(workdir=str(tmp_path)))
    stored = numbered(state_of(chain("a", "b"), scaled=True)[0])
    folder.save_checkpoint(stored, 1, 0)
    grown, shrunk = chain("new", "b", "a"), chain("a")
    folder.restore(grown, state := state_of(grown)[0])
    for name in ("backbone/a/kernel", "heads/a/kernel/velocity", "optimizer/iteration"):
        np.testing.assert_equal(state[name].numpy(), stored[name])
    assert not state["heads/new/kernel/momentum"].numpy().any()
    with pytest.raises(DataError, match="holds heads/b/kernel, which chain lacks"):
        folder.restore(shrunk, state_of(shrunk)[0])


def test_a_run_that_named_its_mask_model_goes_on_with_sam(tmp_path):
    stored = {"format_version": 2, "recipe": {"mask_model": "first/glance.tflite"}, "data": "same"}
    (tmp_path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(UsageError, match="--mask_model=sam"):
        RunFolder(Recipe(workdir=str(tmp_path)))
    RunFolder(Recipe(workdir=str(tmp_path), mask_model="sam")).claim("same")
    assert json.loads((tmp_path / "run.json").read_text())["recipe"]["mask_model"] == "sam"
