"""Takes the old background's colour out of a subject's soft edge."""

import keras
import tensorflow as tf

from sos_tf.cutout import foreground
from sos_tf.exporting.decoding import sampled
from sos_tf.exporting.restoring import floats, ints


def estimate_foreground(pixels: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """uint8 RGBA with `alpha`, from RGB or RGBA. A soft pixel has the subject's own colour."""
    height, width = tf.unstack(tf.shape(alpha))
    small, share = (floats(sampled(x, foreground.SIDE)) for x in (pixels, alpha[..., None]))
    small = tf.pad(small, [[0, 0], [0, 0], [0, 1]], constant_values=255)[..., :4]  # As RGBA.
    sides = tf.transpose(foreground.nearby_colours(keras.ops, small, share[..., 0]), (1, 2, 0, 3))
    scale = floats(tf.shape(sides)[:2]) / floats(tf.shape(alpha))

    def finish(top: tf.Tensor) -> tf.Tensor:
        strip, levels = (x[top : top + foreground.ROWS] for x in (pixels, alpha))
        places = tf.where((levels > 0) & (levels < 255))
        mixed = floats(tf.gather_nd(strip, places))
        share = floats(tf.gather_nd(levels, places))[:, None] / 255
        cells = ints((floats(places) + floats([top, 0]) + 0.5) * scale)
        near = tf.gather_nd(sides, tf.minimum(cells, tf.shape(sides)[:2] - 1))
        own = foreground.own_colours(mixed[:, :3], share, near[:, 0], near[:, 1], tf.clip_by_value)
        own = tf.where(tf.reduce_any(mixed[:, 3:] < 255, 1, keepdims=True), mixed[:, :3], own)
        colours = tf.tensor_scatter_nd_update(strip[..., :3], places, tf.cast(own, tf.uint8))
        rgba = tf.concat([colours, levels[..., None]], -1)
        # What is cut away is blanked, not just hidden. As one int32, a pixel is quicker to blank.
        words = tf.bitcast(rgba, tf.int32) * ints(levels > 0)
        return tf.pad(words, [[0, foreground.ROWS - tf.shape(words)[0]], [0, 0]])

    strips = tf.map_fn(finish, tf.range(0, height, foreground.ROWS), parallel_iterations=2)
    return tf.bitcast(tf.reshape(strips, (-1, width))[:height], tf.uint8)
