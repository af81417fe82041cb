"""`sos_tf.core.restoring` in TensorFlow ops: resizing, a band of rows at a time."""

import tensorflow as tf

from sos_tf.core.geometry import cubic

_RUN = 64  # New rows in one matrix product, which reads only the old rows near them.


def floats(values: tf.Tensor) -> tf.Tensor:
    """As float32."""
    return tf.cast(values, tf.float32)


def ints(values: tf.Tensor) -> tf.Tensor:
    """As int32, rounded towards 0."""
    return tf.cast(values, tf.int32)


def _to_height(plane: tf.Tensor, height: tf.Tensor, linear: tf.Tensor) -> tf.Tensor:
    rows, columns = tf.unstack(tf.shape(plane))
    old, new = tf.cast(rows, tf.float32), tf.cast(height, tf.float32)
    scale = old / new
    reach = 2 * tf.maximum(scale, 1)
    taps = tf.minimum(tf.math.ceil(_RUN * scale + 2 * reach) + 1, old)
    places = tf.minimum(tf.range(tf.math.ceil(new / _RUN) * _RUN), new - 1)
    centres = tf.reshape((places + 0.5) * scale - 0.5, (-1, _RUN, 1))
    sources = tf.clip_by_value(tf.math.ceil(centres[:, :1] - reach), 0, old - taps) + tf.range(taps)
    distances = tf.minimum(tf.abs(centres - sources) * (2 / reach), 2)
    weights = tf.where(linear, tf.nn.relu(1 - distances), cubic(distances))
    weights /= tf.reduce_sum(weights, axis=-1, keepdims=True)
    bands = tf.matmul(weights, tf.gather(plane, tf.cast(sources[:, 0], tf.int32)))
    return tf.reshape(bands, (-1, columns))[:height]


@tf.function(
    input_signature=[
        tf.TensorSpec((None, None)),
        tf.TensorSpec([2], tf.int32),
        tf.TensorSpec([], tf.bool),
    ],
    autograph=False,
)
def resized(plane: tf.Tensor, shape: tf.Tensor, linear: tf.Tensor | bool = False) -> tf.Tensor:
    """Pillow's bicubic or bilinear resizing of a [rows, columns] plane to a height and width."""
    wide = tf.transpose(_to_height(tf.transpose(plane), shape[1], linear))
    return _to_height(wide, shape[0], linear)


def restored_levels(small: tf.Tensor, shape: tf.Tensor, linear: bool = False) -> tf.Tensor:
    """uint8 [height, width] of a map in 0..1. It is scaled while it is small."""
    return tf.cast(tf.clip_by_value(resized(small * 255 + 0.5, shape, linear), 0, 255), tf.uint8)


@tf.function(
    input_signature=[tf.TensorSpec([None] * 3), tf.TensorSpec([2], tf.int32)], autograph=False
)
def owners(claims: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """uint8 [height, width]: which of [objects, rows, columns] claims is highest at each pixel."""
    objects, first = tf.shape(claims)[0], tf.zeros(shape, tf.uint8)

    def challenge(number: tf.Tensor, owner: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        own = resized(claims[number], shape)
        owner = tf.where(own > best, tf.cast(number, tf.uint8), owner)
        return [number + 1, owner, tf.maximum(best, own)]

    def contest() -> tf.Tensor:
        start = [1, first, resized(claims[0], shape)]
        return tf.while_loop(lambda n, *_: n < objects, challenge, start, parallel_iterations=1)[1]

    return tf.cond(objects > 1, contest, lambda: first)
