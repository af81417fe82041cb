"""`Outliner.redrawn` in TensorFlow ops."""

import functools

import keras
import tensorflow as tf

from sos_tf.core.prompts import ABSENT, BOTTOM_RIGHT, OUTSIDE, PRIOR_SIDE, SIDE, TOP_LEFT
from sos_tf.exporting.rewrites import is_convolution, leaves, with_constants
from sos_tf.exporting.signatures import Tensors
from sos_tf.selecting.subject import close_up, mask_of, prior_of


def redrawn(network: keras.Model, found: Tensors, image: tf.Tensor) -> Tensors:
    """The `subject`, its `quality` and, with objects, their `claims`, from uint8 RGB."""
    parts = map(network.get_layer, ("backbone", "heads"))
    encode, decode = (with_constants(x, [*filter(is_convolution, leaves(x))]) for x in parts)
    size, corner = close_up(keras.ops, found["subject"])

    def view(planes: tf.Tensor, side: int) -> tf.Tensor:
        scale = size[::-1] / tf.cast(tf.shape(planes)[:2], tf.float32) * (side / SIDE)
        shift = -corner[::-1] * (side / SIDE)
        return tf.raw_ops.ScaleAndTranslate(
            images=planes[None],
            size=[side, side],
            scale=scale,
            translation=shift,
            kernel_type="triangle",
        )

    pixels = tf.ensure_shape(view(image, SIDE), (1, SIDE, SIDE, 3))
    encoding = encode(pixels) | {"image": pixels}
    before, after = (tf.cast(x[::-1], tf.int32) for x in (corner, size - corner - SIDE))

    def draw(prior: tf.Tensor, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        prior = tf.reshape(prior, (1, PRIOR_SIDE, PRIOR_SIDE))
        drawn = decode(encoding | {"prior": prior, "points": points[None]})
        logits = tf.pad(drawn["logits"][0], tf.stack([before, after], 1), constant_values=OUTSIDE)
        return logits, drawn["quality"][0]

    def claim(box: tf.Tensor) -> tf.Tensor:
        corners = tf.clip_by_value((tf.reshape(box, (2, 2)) * size - corner) / SIDE, 0, 1)
        points = tf.concat([corners, [[TOP_LEFT], [BOTTOM_RIGHT]]], 1)
        return draw(tf.zeros(PRIOR_SIDE**2), points)[0]

    prior = prior_of(keras.ops, view(found["subject"][..., None], PRIOR_SIDE))
    logits, quality = draw(prior, tf.constant([[0, 0, ABSENT]], tf.float32))
    result = {"quality": quality}
    if "claims" in found:
        boxes = found["boxes"][found["box_scores"] > 0]
        result["claims"] = tf.cond(
            tf.shape(boxes)[0] > 1, lambda: tf.map_fn(claim, boxes), lambda: logits[None]
        )
        logits = tf.maximum(logits, tf.reduce_max(result["claims"], 0))
    drawn = functools.partial(mask_of, keras.ops, logits)
    return result | {"subject": tf.cond(tf.reduce_max(logits) > 0, drawn, lambda: found["subject"])}
