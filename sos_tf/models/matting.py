"""The matting networks: small U-Nets from RGB and a coarse alpha to a better alpha.

They take any height and width that are multiples of 16. Nearly all their work is in plain
convolutions, which LiteRT runs fastest.
"""

import keras
from keras import layers, ops

from sos_tf.models.layers import Tensor, Tensors, register

# The base network's levels that become 0 and 1. Below the first lies the haze that it leaves where
# it is unsure. A lower second one would make mixed pixels opaque, and leave a rim of background.
_CLEAR, _SOLID = 0.2, 0.97


@register
class ColourModel(keras.layers.Layer):
    """At 1/4 of the resolution, how the subject's colour nearby differs from the background's.

    It ends with the alpha that a straight line between those two colours gives. A small network
    is slow to learn such divisions by itself.
    """

    def call(self, x: Tensor) -> Tensor:
        cells = ops.average_pool(x, 4, 4)
        colours, alpha = cells[..., :3], cells[..., 3:] * 0.25 + 0.5

        def mean_colour(share: Tensor) -> Tensor:
            weight = ops.square(ops.square(share))
            sums = ops.average_pool(ops.concatenate([colours * weight, weight], -1), 7, 1, "same")
            return sums[..., :3] / (sums[..., 3:] + 0.01)

        front, back = mean_colour(alpha), mean_colour(1 - alpha)
        apart, middle = front - back, (front + back) * 0.5
        slope = apart / (ops.sum(apart * apart, -1, keepdims=True) + 0.1)
        offset, level = (ops.sum(slope * y, -1, keepdims=True) for y in (middle, colours))
        return ops.concatenate([apart, slope, middle, offset, level - offset], -1)


def _conv(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1) -> Tensor:
    options = {"activation": "relu", "kernel_initializer": "he_uniform"}
    return layers.Conv2D(filters, size, stride, "same", name=name, **options)(x)


def _doubled(x: Tensor, filters: int, name: str, **initializers: str) -> Tensor:
    return ops.depth_to_space(layers.Conv2D(4 * filters, 1, name=name, **initializers)(x), 2)


def _unclipped(inputs: Tensors, stages: list[tuple[int, int]]) -> Tensor:
    """`stages` are the channels and residual blocks at 1/2, 1/4, 1/8... of the resolution."""
    image = inputs["image"]
    x = pixels = layers.Rescaling(1 / 64, -2)(image)
    skips = []
    for stage, (filters, blocks) in enumerate(stages):
        x = _conv(x, filters, f"down{stage}", 3 if stage else 4, 2)
        if stage == 1:
            x += _conv(ColourModel()(pixels), filters, "colours", 1)
        for block in range(blocks):
            x += _conv(x, filters, f"block{stage}_{block}")
        skips.append(x)
    for stage, skip in reversed(list(enumerate(skips[:-1]))):
        filters = skip.shape[-1]
        if not stage:  # A product lets the context say which of the finest edges are the subject's.
            skip *= _doubled(
                x, filters, "gates", kernel_initializer="zeros", bias_initializer="ones"
            )
        x = skip + _doubled(x, filters, f"up{stage}")
        x += _conv(x, filters, f"merge{stage}")
    change = _doubled(x, 1, "change", kernel_initializer="zeros")
    return ops.squeeze(0.5 * ops.cast(change, "float32") + image[..., 3:] * (1 / 255), -1)


def base(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """[batch, height, width] `alpha` in 0..1, and the `unclipped` value that the loss takes."""
    unclipped = _unclipped(inputs, [(16, 0), (32, 0), (48, 2), (64, 2)])
    alpha = ops.clip((unclipped - _CLEAR) * (1 / (_SOLID - _CLEAR)), 0, 1)
    return {"unclipped": unclipped, "alpha": alpha}


def refiner(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """The same outputs as `base`, from a shallower network."""
    unclipped = _unclipped(inputs, [(16, 0), (32, 0), (48, 2)])
    return {"unclipped": unclipped, "alpha": ops.clip(unclipped, 0, 1)}
