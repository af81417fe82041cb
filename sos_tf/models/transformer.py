"""The transformer parts that the DINOv2 backbone and glance's heads share."""

import keras
import numpy as np
from keras import layers

from sos_tf.models.boxes import cell_centres
from sos_tf.models.layers import Attention, RmsNorm, Tensor, register


def _waves(shape: tuple[int, int, int], dtype: str) -> np.ndarray:
    """Slow sines and cosines of x and y, from which attention can read places at once."""
    _, tokens, width = shape
    angles = (cell_centres(tokens - 1) - 0.5)[..., None] * np.geomspace(2, 16, width // 4)
    waves = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, width)
    return np.pad(waves, [(0, 0), (1, 0), (0, 0)]).astype(dtype)


@register
class Positions(keras.layers.Layer):
    """Adds a learned vector to each token: one extra token, then a square grid's cells."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.table = self.add_weight(name="table", shape=(1, *input_shape[1:]), initializer=_waves)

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
