"""Keeps logos and cartoons whole."""

import tensorflow as tf

from sos_tf.cutout import drawings
from sos_tf.exporting.cutout.planes import (
    floats,
    greatest,
    greatest_in_cross,
    labelled,
    on_border,
    sums,
    whole,
)
from sos_tf.exporting.decoding import sampled
from sos_tf.exporting.restoring import resized


def _is_flat(colours: tf.Tensor) -> tf.Tensor:
    """Whether a few exact colours make up most of uint8 [..., 3]."""
    codes = tf.reshape(tf.reduce_sum(whole(colours) * (1, 2**8, 2**16), -1), [-1])
    counts = tf.unique_with_counts(codes).count
    commonest = tf.math.top_k(counts, tf.minimum(drawings.INKS, tf.size(counts))).values
    return floats(tf.reduce_sum(commonest)) >= drawings.FLAT * floats(tf.size(codes))


def is_logo(shown: tf.Tensor, opacity: tf.Tensor) -> tf.Tensor:
    """Whether uint8 RGB with a uint8 [height, width] opacity is flat colours on transparency."""
    levels = sampled(opacity[..., None], drawings.SIDE)[..., 0]
    clear = tf.reduce_mean(floats(levels == 0))
    solid = sampled(shown, drawings.SIDE)[levels == tf.reduce_max(levels)]
    return (clear >= drawings.CLEAR) & (clear < 1) & _is_flat(solid)


def with_insides(small: tf.Tensor, shown: tf.Tensor) -> tf.Tensor:
    """The map, with the paper that only an outline parts from the outside, if it is a cartoon's."""
    is_flat = _is_flat(tf.image.resize(shown, drawings.THUMBNAIL, "nearest"))
    return tf.cond(is_flat, lambda: tf.maximum(small, _insides(small, shown)), lambda: small)


def _insides(small: tf.Tensor, shown: tf.Tensor) -> tf.Tensor:
    pixels = sampled(shown, drawings.SIDE)
    found = resized(small, tf.shape(pixels)[:2]) > 0.5
    paper = tf.reduce_min(pixels, -1) > drawings.PAPER
    ink = tf.reduce_max(pixels, -1) < drawings.INK
    border = on_border(paper)
    fill = greatest_in_cross(floats(~found | paper | ink)) == 0
    fill = ~border & (greatest_in_cross(floats(~fill | border)) == 0)
    sheets = labelled(paper, False)
    figure = ~paper | (tf.gather(sums(border, sheets), sheets) == 0)
    shallow = greatest(~figure, 2 * drawings.LINE + 1)
    holes = sheets * whole(figure)
    walls = whole(greatest(floats(holes), 5)) * whole(~paper)
    outline = greatest(ink, 3) & greatest(found, 5) & shallow
    outlined = sums(outline, walls) > 0.6 * sums(walls > 0, walls)
    inside = greatest(tf.gather(outlined, holes) & (holes > 0), 5) & figure
    is_cartoon = tf.reduce_any(fill) & _is_flat(pixels[fill])
    return resized(floats(inside & is_cartoon), tf.shape(small), True)
