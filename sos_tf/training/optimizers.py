"""The optimisers that a recipe can name."""

import math

import keras
from keras import ops

from sos_tf.models.layers import Tensor
from sos_tf.training.recipe import Recipe


class _Paced(keras.Optimizer):
    """Gives each variable its own share of the learning rate."""

    shares: tuple[float, ...] = ()

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        share = self.shares[self._get_variable_index(variable)]
        super().update_step(gradient, variable, share * learning_rate)


class PacedSgd(_Paced, keras.optimizers.SGD):
    """SGD, paced."""


class PacedAdamW(_Paced, keras.optimizers.AdamW):
    """AdamW, paced."""


class PacedMuon(_Paced, keras.optimizers.Muon):
    """Muon for convolutions too, which Keras leaves to Adam. Output layers stay with Adam."""

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return bool(variable.name != "kernel" or variable.shape[-1] <= 16)

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        matrix = (math.prod(x.shape[:-1]), x.shape[-1])
        update = super().zeropower_via_newtonschulz5(ops.reshape(x, matrix), steps)
        return ops.reshape(update, x.shape) * 0.2 * max(matrix) ** 0.5  # As large as Adam's.


def make_optimizer(recipe: Recipe, network: keras.Model) -> keras.Optimizer:
    """The recipe's optimiser. SGD's weight decay is a term of the loss, as in Caffe."""
    rate, decay = recipe.learning_rate, recipe.weight_decay
    optimizer: _Paced
    if recipe.optimizer == "sgd":
        optimizer = PacedSgd(rate, momentum=0.9)
    elif recipe.optimizer == "muon":
        optimizer = PacedMuon(
            rate, weight_decay=decay, adam_weight_decay=0, adam_beta_2=0.99, rms_rate=None
        )
    else:
        optimizer = PacedAdamW(rate, weight_decay=decay, beta_2=0.99)
    backbone = network.get_layer("backbone").trainable_variables
    slowed = backbone if recipe.backbone_rate != 1 else []  # Decay would outrun their learning.
    optimizer.exclude_from_weight_decay(slowed, var_names=["bias", "table"])
    slow = set(map(id, slowed))
    optimizer.shares = tuple(
        recipe.backbone_rate if id(weight) in slow else 1.0
        for weight in network.trainable_variables
    )
    return optimizer
