"""The predictor's resizing in TensorFlow ops, for training and for serving alike."""

import tensorflow as tf

from sos_tf.core.outputs import MAX_SIDE
from sos_tf.images import Size


def network_shape(shape: tf.Tensor, input_size: Size | None) -> tf.Tensor:
    """`ModelInfo.network_size` for a tensor of height and width."""
    if input_size:
        return tf.constant(input_size[::-1])
    sides = tf.cast(shape, tf.float64)
    scale = tf.minimum(MAX_SIDE / tf.reduce_max(sides), 1)
    return tf.maximum(tf.cast(sides * scale + 0.5, tf.int32), 1)


def to_uint8(levels: tf.Tensor) -> tf.Tensor:
    """Rounds levels in 0..255 to uint8."""
    return tf.cast(levels + 0.5, tf.uint8)


def resize(images: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """Resizes uint8 images as Pillow's bilinear filter does, to within a level."""
    resized = tf.cond(
        tf.reduce_all(tf.shape(images)[-3:-1] == shape),
        lambda: images,
        lambda: to_uint8(tf.image.resize(images, shape, antialias=True)),
    )
    known = tf.get_static_value(shape)
    return tf.ensure_shape(
        resized, [*images.shape[:-3], *([None] * 2 if known is None else known), 3]
    )
