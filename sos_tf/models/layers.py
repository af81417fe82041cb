"""Weightless layers, written so that they train under XLA and convert to TFLite builtins."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from sos_tf.core.geometry import cubic

Tensor = Any
Tensors = dict[str, Tensor]
register = keras.saving.register_keras_serializable("sos_tf")


def _bicubic_matrix(old: Tensor, new: Tensor) -> Tensor:
    """[new, old] weights of Keys's kernel (a = -0.5), widened when shrinking, as Pillow's is."""
    scale = ops.cast(old, "float32") / ops.cast(new, "float32")
    centres = (ops.cast(ops.arange(new, dtype="int32"), "float32") + 0.5) * scale
    sources = ops.cast(ops.arange(old, dtype="int32"), "float32") + 0.5
    offsets = ops.reshape(centres, (-1, 1)) - ops.reshape(sources, (1, -1))
    weights = cubic(ops.minimum(ops.abs(offsets) / ops.maximum(scale, 1.0), 2.0))
    return weights / ops.sum(weights, axis=1, keepdims=True)


def resize_bicubic(maps: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """Resizes [batch, rows, columns] maps as two matrix products. The result can overshoot.

    TensorFlow's own bicubic op has no XLA, GPU or TFLite kernel and no half-precision gradient.
    """
    _, rows, columns = ops.shape(maps)
    tall = ops.matmul(ops.expand_dims(_bicubic_matrix(rows, height), 0), maps)
    return ops.matmul(tall, ops.expand_dims(ops.transpose(_bicubic_matrix(columns, width)), 0))


@register
class SizeRestoration(keras.layers.Layer):
    """Xi et al.'s last layer: a [batch, rows, columns, 1] map, bicubic, at the image's size."""

    def call(self, coarse: Tensor, image: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(image)
        return resize_bicubic(ops.cast(ops.squeeze(coarse, -1), "float32"), height, width)

    def compute_output_spec(self, coarse: Tensor, image: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor(image.shape[:3], "float32")


@register
class Dropout(keras.layers.Dropout):
    """Draws for the global batch and takes its replica's part, so that devices change no result."""

    replica: Tensor = 0
    replicas = 1

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate):
            return x
        shape = (self.replicas, *ops.shape(x))
        draws = keras.random.uniform(shape, dtype="float32", seed=self.seed_generator)
        kept = ops.take(draws, self.replica, axis=0) >= self.rate
        return x * ops.cast(kept, x.dtype) * (1 / (1 - self.rate))


@register
class Normalize(keras.layers.Layer):
    """(x - mean) / deviation, per channel."""

    def __init__(self, mean: Sequence[float], deviation: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean, self.deviation = list(mean), list(deviation)

    def call(self, x: Tensor) -> Tensor:
        mean = ops.convert_to_tensor(self.mean, x.dtype)
        return (x - mean) * ops.convert_to_tensor([1 / d for d in self.deviation], x.dtype)


def imagenet_normalize(image: Tensor) -> Tensor:
    """0..255 RGB, scaled as the timm and DINOv2 weights expect."""
    return Normalize((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))(image)


def halved(image: Tensor) -> Tensor:
    """The image at half its height and width."""
    return keras.layers.AveragePooling2D(2, dtype="float32")(image)


@register
class LocalResponseNorm(keras.layers.Layer):
    """GoogLeNet's LRN. The sum over five channels is a matrix product, as XNNPACK has no LRN."""

    def call(self, x: Tensor) -> Tensor:
        channel = np.arange(x.shape[-1])
        band = 2e-5 * (abs(channel[:, None] - channel) <= 2)
        root = ops.rsqrt(1 + ops.conv(x * x, ops.convert_to_tensor(band[None, None], x.dtype)))
        return x * root * ops.sqrt(root)


@register
class RmsNorm(keras.layers.Layer):
    """Scales each token to a root mean square of one."""

    def call(self, x: Tensor) -> Tensor:
        return x * ops.rsqrt(ops.mean(x * x, axis=-1, keepdims=True) + 1e-6)


@register
class Attention(keras.layers.Layer):
    """Multi-head attention over projected tokens. The query projection holds the scale."""

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def call(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        _, tokens, width = query.shape

        def split(x: Tensor, order: Sequence[int]) -> Tensor:
            x = ops.reshape(x, (-1, x.shape[1], self.heads, width // self.heads))
            return ops.transpose(x, order)

        weights = ops.softmax(ops.matmul(split(query, (0, 2, 1, 3)), split(key, (0, 2, 3, 1))))
        mixed = ops.matmul(weights, split(value, (0, 2, 1, 3)))
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, tokens, width))


@register
class PixelShuffle(keras.layers.Layer):
    """Trades channels for `factor` times the height and width."""

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x: Tensor) -> Tensor:
        _, rows, columns, channels = x.shape
        f = self.factor
        x = ops.transpose(ops.reshape(x, (-1, columns, f, channels // f)), (0, 2, 1, 3))
        return ops.reshape(x, (-1, rows * f, columns * f, channels // f**2))
