"""The transformer parts that the DINOv2 backbone and glance's heads share."""

import keras
import numpy as np
from keras import layers
from PIL import Image

from sos_tf.models.boxes import cell_centres
from sos_tf.models.layers import Attention, RmsNorm, Tensor, register


def _waves(shape: tuple[int, int, int], dtype: str) -> np.ndarray:
    """Slow sines and cosines of x and y, from which attention can read places at once."""
    _, tokens, width = shape
    angles = (cell_centres(tokens - 1) - 0.5)[..., None] * np.geomspace(2, 16, width // 4)
    waves = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, width)
    return np.pad(waves, [(0, 0), (1, 0), (0, 0)]).astype(dtype)


def resized_positions(table: np.ndarray, tokens: int) -> np.ndarray:
    """A [1, tokens, width] position table for another grid, resized bicubically."""
    old, new = (round((number - 1) ** 0.5) for number in (table.shape[1], tokens))
    planes = (Image.fromarray(plane) for plane in table[0, 1:].T.reshape(-1, old, old))
    grid = [
        np.array(plane.resize((new, new), Image.Resampling.BICUBIC)).ravel() for plane in planes
    ]
    return np.concatenate([table[:, :1], np.stack(grid, axis=1)[None]], axis=1)


@register
class Positions(keras.layers.Layer):
    """Adds a learned vector to each token: one extra token, then a square grid's cells."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.table = self.add_weight(name="table", shape=(1, *input_shape[1:]), initializer=_waves)

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.table


def _pooled(tokens: Tensor) -> Tensor:
    """The extra token, and the mean of each two by two cells."""
    _, number, width = tokens.shape
    side = round((number - 1) ** 0.5)
    grid = layers.AveragePooling2D(2)(layers.Reshape((side, side, width))(tokens[:, 1:]))
    return layers.Concatenate(axis=1)([tokens[:, :1], layers.Reshape((-1, width))(grid)])


def transformer_block(
    x: Tensor,
    name: str,
    *,
    heads: int,
    hidden: int,
    activation: str,
    first_only: bool = False,
    pool_keys: bool = False,
    shared: dict[str, layers.Layer] | None = None,
) -> Tensor:
    """A pre-norm block.

    Args:
        first_only: Compute and return the first token alone.
        pool_keys: Attend to a grid of half the side, at a quarter of the cost.
        shared: Layers by name. Those in it are used again, and new ones are added to it.
    """
    width, made = x.shape[-1], {} if shared is None else shared

    def dense(part: str, units: int = width, gain: float = 1.0) -> layers.Dense:
        start = keras.initializers.VarianceScaling(gain**2)
        layer = layers.Dense(units, kernel_initializer=start, name=f"{name}_{part}")
        return made.setdefault(layer.name, layer)

    asked = normed = RmsNorm()(x)
    if first_only:
        x, asked = x[:, :1], normed[:, :1]
    if pool_keys:
        normed = _pooled(normed)
    query = dense("query", gain=(width / heads) ** -0.5)(asked)
    mixed = Attention(heads)(query, dense("key")(normed), dense("value")(normed))
    x = layers.Add()([x, dense("mix", gain=0.3)(mixed)])
    expanded = layers.Activation(activation)(dense("expand", hidden)(RmsNorm()(x)))
    return layers.Add()([x, dense("reduce", gain=0.3)(expanded)])
