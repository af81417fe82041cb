"""The optimisers that a recipe can name."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from sos_tf.models.layers import Tensor
from sos_tf.training.recipe import Recipe

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.99, 1e-7  # Adam's.
_MUON_MOMENTUM = 0.95


def _key(variable: Any) -> int:
    """The same for a Keras variable, its TensorFlow variable, and each replica's copy of that."""
    value = variable.value if isinstance(variable, keras.Variable) else variable
    return id(tf.distribute.get_strategy().extended.value_container(value))


class _Paced(keras.Optimizer):
    """Gives some variables, by `_key`, a share of the learning rate."""

    shares: Mapping[int, float]
    slots: dict[int, tuple[int, str]]  # By a moment's id, that of its weight, and its kind.

    def add_variable_from_reference(
        self, reference_variable: keras.Variable, name: str, initializer: str = "zeros"
    ) -> keras.Variable:
        slot = super().add_variable_from_reference(reference_variable, name, initializer)
        self.slots[id(slot)] = id(reference_variable), name
        return slot

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        super().update_step(gradient, variable, self.shares.get(_key(variable), 1) * learning_rate)


def _is_hidden_kernel(variable: keras.Variable) -> bool:
    return bool(variable.name == "kernel" and variable.shape[-1] > 16)


def _orthogonalized(x: Tensor) -> Tensor:
    """A matrix with its singular values brought near 1, by Jordan et al.'s Newton-Schulz steps."""
    if x.shape[0] > x.shape[1]:
        return ops.transpose(_orthogonalized(ops.transpose(x)))
    x /= ops.norm(x, axis=(0, 1)) + 1e-7
    for _ in range(5):
        gram = x @ ops.transpose(x)
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


class Muon(keras.Optimizer):
    """Muon for hidden kernels and Adam for the rest. Keras's own leaves convolutions to Adam."""

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._moments = {}
        for variable in variables:
            names = ["momentum"] if _is_hidden_kernel(variable) else ["momentum", "velocity"]
            made = [self.add_variable_from_reference(variable, name) for name in names]
            self._moments[_key(variable)] = made

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        moments = self._moments[_key(variable)]
        update = (self._muon if len(moments) == 1 else self._adam)(gradient, *moments)
        self.assign_sub(variable, learning_rate * update)

    def _muon(self, gradient: Tensor, momentum: keras.Variable) -> Tensor:
        self.assign(momentum, _MUON_MOMENTUM * momentum + gradient)
        matrix = ops.reshape(gradient + _MUON_MOMENTUM * momentum, (-1, momentum.shape[-1]))
        scale = 0.2 * max(matrix.shape) ** 0.5  # As large as Adam's update.
        return scale * ops.reshape(_orthogonalized(matrix), momentum.shape)

    def _adam(self, gradient: Tensor, momentum: keras.Variable, velocity: keras.Variable) -> Tensor:
        self.assign_add(momentum, (1 - _BETA_1) * (gradient - momentum))
        self.assign_add(velocity, (1 - _BETA_2) * (gradient * gradient - velocity))
        step = ops.cast(self.iterations + 1, "float32")
        unbiased = ops.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        return unbiased * momentum / (ops.sqrt(velocity) + _EPSILON)


class PacedSgd(_Paced, keras.optimizers.SGD):
    """SGD, paced."""


class PacedAdamW(_Paced, keras.optimizers.AdamW):
    """AdamW, paced."""


class PacedMuon(_Paced, Muon):
    """Muon, paced."""


def make_optimizer(
    recipe: Recipe, network: keras.Model, published: Sequence[keras.Variable]
) -> keras.Optimizer:
    """The recipe's optimiser, which trains the `published` weights at --backbone_rate.

    SGD's weight decay is a term of the loss, as in Caffe.
    """
    rate, decay = recipe.learning_rate, recipe.weight_decay
    slowed = published if recipe.backbone_rate != 1 else []
    undecayed = list(slowed)  # Decay would outrun their learning.
    optimizer: _Paced
    if recipe.optimizer == "sgd":
        optimizer = PacedSgd(rate, momentum=0.9)
    elif recipe.optimizer == "muon":
        optimizer = PacedMuon(rate, weight_decay=decay)
        undecayed += [x for x in network.trainable_variables if not _is_hidden_kernel(x)]
    else:
        optimizer = PacedAdamW(rate, decay, _BETA_1, _BETA_2, _EPSILON)
    optimizer.exclude_from_weight_decay(undecayed, var_names=["bias", "table"])
    optimizer.shares = dict.fromkeys(map(_key, slowed), recipe.backbone_rate)
    optimizer.slots = {}
    return optimizer
