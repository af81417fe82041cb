import keras
import numpy as np
import pytest
import tensorflow as tf

from sos_tf.models.networks import Architecture
from sos_tf.training.optimizers import Muon, make_optimizer
from sos_tf.training.recipe import Recipe


def stepped(optimizer, variables, steps=3):
    rng, before = np.random.default_rng(0), [variable.numpy() for variable in variables]
    for _ in range(steps):
        gradients = [keras.ops.array(rng.normal(size=x.shape), "float32") for x in variables]
        optimizer.apply(gradients, variables)
    return [variable.numpy() - old for variable, old in zip(variables, before, strict=True)]


def test_muon_is_kerass_on_a_matrix_and_treats_a_convolution_as_one():
    def variables(*shape):
        return [
            keras.Variable(np.zeros(x, "f4"), name=k) for k, x in [("kernel", shape), ("bias", 20)]
        ]

    expected = stepped(
        keras.optimizers.Muon(0.1, weight_decay=None, adam_weight_decay=0, adam_beta_2=0.99),
        variables(36, 20),
    )
    for found, wanted in zip(stepped(Muon(0.1), variables(3, 3, 4, 20)), expected, strict=True):
        np.testing.assert_allclose(found.reshape(wanted.shape), wanted, atol=1e-5)


def test_muon_takes_a_gradient_whose_shape_is_known_only_at_run_time():
    kernel, muon = keras.Variable(np.zeros((4, 20), "f4"), name="kernel"), Muon(0.1)
    muon.build([kernel])
    spec = [tf.TensorSpec((None, 20))]
    tf.function(lambda gradient: muon.apply([gradient], [kernel]), spec)(tf.ones((4, 20)))
    assert (kernel.numpy() < 0).all()


@pytest.mark.parametrize("optimizer", ["sgd", "adamw", "muon"])
def test_the_backbone_moves_at_its_share_of_the_rate(optimizer):
    network = Architecture.of("inception_v1", "tiny", 32).build()
    recipes = (Recipe(optimizer=optimizer, learning_rate=0.1, backbone_rate=x) for x in (1, 0.25))
    published = network.get_layer("backbone").trainable_variables
    full, slow = (
        stepped(make_optimizer(r, network, published), network.trainable_variables, 1)
        for r in recipes
    )
    shares = [np.abs(a).sum() / np.abs(b).sum() for a, b in zip(slow, full, strict=True)]
    np.testing.assert_allclose(shares, [0.25] * 8 + [1] * 2, rtol=1e-3)
