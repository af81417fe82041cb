"""The optimisers that a recipe can name."""

import math

import keras
from keras import ops

from sos_tf.models.layers import Tensor
from sos_tf.training.recipe import Recipe


class ConvolutionMuon(keras.optimizers.Muon):
    """Muon for convolutions too, which Keras leaves to Adam. Output layers stay with Adam."""

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return bool(variable.name != "kernel" or variable.shape[-1] <= 16)

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        matrix = (math.prod(x.shape[:-1]), x.shape[-1])
        update = super().zeropower_via_newtonschulz5(ops.reshape(x, matrix), steps)
        return ops.reshape(update, x.shape) * 0.2 * max(matrix) ** 0.5  # As large as Adam's.


def make_optimizer(recipe: Recipe) -> keras.Optimizer:
    """The recipe's optimiser. SGD's weight decay is a term of the loss, as in Caffe."""
    rate, decay = recipe.learning_rate, recipe.weight_decay
    if recipe.optimizer == "sgd":
        return keras.optimizers.SGD(rate, momentum=0.9)
    if recipe.optimizer == "muon":
        return ConvolutionMuon(
            rate, weight_decay=decay, adam_weight_decay=0, adam_beta_2=0.99, rms_rate=None
        )
    optimizer = keras.optimizers.AdamW(rate, weight_decay=decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "table"])
    return optimizer
