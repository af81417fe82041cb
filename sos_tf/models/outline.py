"""The outline model's heads: SAM's decoder, and two small stages that add detail up to 512 px.

It redraws a `prior` mask along the photo's own outlines, picks the thing in a box, and obeys
clicks. See `sos_tf.core.prompts`.
"""

import keras
import numpy as np
from keras import layers, ops

from sos_tf.core.prompts import DROP, KEEP, PRIOR_SIDE, SIDE
from sos_tf.models.layers import Tensor, Tensors, register
from sos_tf.models.mask_decoder import decode

PROMPTS: dict[str, tuple[int | None, ...]] = {
    "prior": (PRIOR_SIDE, PRIOR_SIDE),
    "points": (None, 3),
}
_SPOT_RADII = (0.012, 0.05)  # As shares of the side.


@register
class ClickSpots(layers.Layer):
    """Planes with a small and a large spot on each click, at 1/4 of the resolution.

    The decoder's tokens place a click to 16 px or so, which is too coarse for a gap or a strap.
    """

    def call(self, points: Tensor) -> Tensor:
        line = (np.arange(SIDE // 4, dtype=np.float32) + 0.5) / (SIDE // 4)
        planes = []
        for radius in _SPOT_RADII:
            across, down = (
                ops.exp(-ops.square((points[..., i : i + 1] - line) / radius)) for i in (0, 1)
            )
            for label in (KEEP, DROP):
                is_own = ops.relu(1 - ops.abs(points[..., 2:] - label))
                planes.append(ops.matmul(ops.transpose(down * is_own, (0, 2, 1)), across))
        return 4 * ops.minimum(ops.stack(planes, -1), 1)


def _conv(x: Tensor, filters: int, name: str) -> Tensor:
    options = {"activation": "relu", "kernel_initializer": "he_uniform"}
    return layers.Conv2D(filters, 3, 1, "same", name=name, **options)(x)


def _doubled(x: Tensor, filters: int, name: str) -> Tensor:
    start = keras.initializers.RandomNormal(stddev=0.01)
    return ops.depth_to_space(layers.Dense(4 * filters, kernel_initializer=start, name=name)(x), 2)


def _enlarged(x: Tensor) -> Tensor:
    return layers.UpSampling2D(2, interpolation="bilinear")(x)


def heads(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """[batch, SIDE, SIDE] `logits` of the mask, and its [batch] `quality`, the predicted IoU."""
    prior = ops.expand_dims(inputs["prior"], -1)
    small = layers.AveragePooling2D(2)(prior)
    given = {name: x for name, x in inputs.items() if name != "image"} | {"prior": small}
    own = {name: keras.Input(x.shape[1:], name=name) for name, x in given.items()}
    decoded = keras.Model(own, decode(own), name="decoder")(given)

    spots = ClickSpots(dtype="float32")(inputs["points"])
    x = layers.Concatenate()([decoded["cells"], decoded["logits"] / 4, small / 4, spots])
    x = _conv(x, 32, "middle")
    halves = keras.initializers.Constant(0.5)
    blend = layers.Dense(1, use_bias=False, kernel_initializer=halves, name="blend")
    coarse = blend(layers.Concatenate()([_enlarged(decoded["logits"]), prior]))
    coarse += 4 * _doubled(x, 1, "middle_change")
    pixels = ops.space_to_depth(layers.Rescaling(1 / 64, -2)(inputs["image"]), 2)
    levels = [ops.tanh(coarse / 4), ops.sigmoid(coarse), ops.sigmoid(prior)]
    x = layers.Concatenate()([_doubled(x, 9, "middle_out"), pixels, *levels])
    x = _conv(_conv(x, 16, "fine1"), 16, "fine2")
    logits = ops.cast(_enlarged(coarse) + 4 * _doubled(x, 1, "fine_change"), "float32")
    quality = ops.cast(decoded["quality"], "float32")
    return {"logits": ops.squeeze(logits, -1), "quality": ops.squeeze(quality, -1)}
