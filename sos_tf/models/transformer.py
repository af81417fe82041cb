"""The transformer parts that the DINOv2 backbone and glance's heads share."""

import keras
from keras import layers

from sos_tf.models.layers import Attention, RmsNorm, Tensor, register


@register
class Positions(keras.layers.Layer):
    """Adds a learned vector to each token."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        start = keras.initializers.RandomNormal(stddev=0.2)
        self.table = self.add_weight(name="table", shape=(1, *input_shape[1:]), initializer=start)

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.table


def transformer_block(
    x: Tensor, name: str, *, heads: int, hidden: int, activation: str, first_only: bool = False
) -> Tensor:
    """A pre-norm block. With `first_only`, only the first token is computed and returned."""
    width = x.shape[-1]

    def dense(part: str, units: int = width, gain: float = 1.0) -> layers.Dense:
        start = keras.initializers.VarianceScaling(gain**2)
        return layers.Dense(units, kernel_initializer=start, name=f"{name}_{part}")

    asked = normed = RmsNorm()(x)
    if first_only:
        x, asked = x[:, :1], normed[:, :1]
    query = dense("query", gain=(width / heads) ** -0.5)(asked)
    mixed = Attention(heads)(query, dense("key")(normed), dense("value")(normed))
    x = layers.Add()([x, dense("mix", gain=0.3)(mixed)])
    expanded = layers.Activation(activation)(dense("expand", hidden)(RmsNorm()(x)))
    return layers.Add()([x, dense("reduce", gain=0.3)(expanded)])
