"""Moves a small map's edges onto those of the full-size photo, coarse to fine."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from sos_tf.cutout import matting
from sos_tf.cutout.matting import CLEAR, CORE, HALO, SOLID
from sos_tf.data.resizing import resize, to_uint8
from sos_tf.exporting.restoring import floats, ints, restored_levels
from sos_tf.exporting.rewrites import leaves, with_constants
from sos_tf.models.saved import load_network
from sos_tf.selecting.subject import extent

# From uint8 [batch, rows, columns, 4] of RGB and a coarse alpha to uint8 [batch, rows, columns].
Matte = Callable[[tf.Tensor], tf.Tensor]

_TILE = CORE + 2 * HALO
_BATCH = 32
_IMAGE = tf.TensorShape([None, None, 3])


def bundled_matte(name: str) -> Matte:
    """A matting network, with its few weights as constants."""
    network = load_network(name)
    run = with_constants(network, leaves(network))
    # Without a known rank, Keras would call on XLA.
    return lambda x: to_uint8(run(floats(tf.ensure_shape(x, (None, None, None, 4))))["alpha"] * 255)


def matted(small: tf.Tensor, image: tf.Tensor, base: Matte | None, refiner: Matte) -> tf.Tensor:
    """uint8 [height, width] alpha of a uint8 RGB image, from a [rows, columns] map in 0..1."""
    shape, (levels, pyramid) = tf.shape(image)[:2], _pyramid(image)
    side, coarse = floats(tf.reduce_max(shape)), to_uint8(small * 255)
    is_small = side <= matting.NATIVE_SIDES[1]
    if base:
        scale = tf.where(
            is_small & (side >= matting.NATIVE_SIDES[0]), 1.0, matting.BASE_SIDE / side
        )
        base_shape = tf.maximum(ints(tf.round(floats(shape) * scale)), 1)
        first = resize(pyramid.read(levels - 1), base_shape)
        coarse = _base_alpha(first, restored_levels(small, base_shape), base)

    def climb() -> tf.Tensor:
        blurred = tf.nn.avg_pool2d(floats(coarse)[None, ..., None], 2 * matting.BAND + 1, 1, "SAME")
        refined = functools.partial(_refined, refiner, blurred[0, ..., 0])
        return tf.while_loop(
            lambda level, _: level >= 0,
            lambda level, alpha: (level - 1, refined(alpha, pyramid.read(level))),
            (levels - 1, tf.ensure_shape(coarse, (None, None))),
            shape_invariants=(tf.TensorShape([]), _IMAGE[:2]),
            parallel_iterations=1,
        )[1]

    alpha = tf.cond(is_small, lambda: _bilinear(coarse, shape), climb)
    # A faint or tiny subject must not leave the mask empty.
    return tf.cond(tf.reduce_max(alpha) > 127, lambda: alpha, lambda: _hardened(small, shape))


def _hardened(small: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    levels = floats(restored_levels(small, shape))
    return to_uint8(
        tf.clip_by_value(levels / tf.maximum(tf.reduce_max(levels), 1) * 3 - 1, 0, 1) * 255
    )


def _bilinear(alpha: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    return restored_levels(floats(alpha) / 255, shape, linear=True)


def _padded(image: tf.Tensor, multiple: tf.Tensor | int) -> tf.Tensor:
    """[rows, columns, channels], with its last row and column repeated up to a multiple."""
    down, across = tf.unstack(-tf.shape(image)[:2] % multiple)
    image = tf.concat([image, tf.tile(image[:, -1:], [1, across, 1])], 1)
    return tf.concat([image, tf.tile(image[-1:], [down, 1, 1])], 0)


def _pyramid(image: tf.Tensor) -> tuple[tf.Tensor, tf.TensorArray]:
    """The number of sizes at which the refiner runs, and the image at each, largest first."""

    def side(level: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.shape(level)[:2])

    def reduce(number: tf.Tensor, level: tf.Tensor, levels: tf.TensorArray) -> tuple[object, ...]:
        factor = tf.where(side(level) >= matting.THIRDS_FROM, 3, 2)
        level = _padded(level, factor)
        level = to_uint8(tf.image.resize(level, tf.shape(level)[:2] // factor, "area"))
        return number + 1, tf.ensure_shape(level, _IMAGE), levels.write(number, level)

    levels = tf.TensorArray(tf.uint8, 1, True, False, infer_shape=False, element_shape=_IMAGE)
    number, _, levels = tf.while_loop(
        lambda _, level, __: side(level) > matting.FIRST_SIDE,
        reduce,
        (1, image, levels.write(0, image)),
    )
    return number, levels


def _base_alpha(image: tf.Tensor, coarse: tf.Tensor, base: Matte) -> tf.Tensor:
    """The base network's alpha around the subject, and 0 elsewhere."""
    height, width = tf.unstack(tf.shape(coarse))
    near = tf.nn.max_pool2d(floats(coarse)[None, ..., None], 2 * matting.REACH + 1, 1, "SAME")
    coarse *= tf.cast(near[0, ..., 0] > 127, tf.uint8)
    box = tf.reshape(extent(keras.ops, floats(coarse), CLEAR - 1), (2, 2))
    low, high = tf.unstack(ints(tf.round(box * floats([width, height]))))

    def run() -> tf.Tensor:
        left, top = tf.unstack(tf.maximum(low - matting.BASE_MARGIN, 0))
        right, bottom = tf.unstack(tf.minimum(high + matting.BASE_MARGIN, [width, height]))
        part = tf.concat([image, coarse[..., None]], -1)[top:bottom, left:right]
        alpha = base(_padded(part, matting.MULTIPLE)[None])[0, : bottom - top, : right - left]
        return tf.pad(alpha, [[top, height - bottom], [left, width - right]])

    return tf.cond(high[0] > 0, run, lambda: tf.zeros_like(coarse))


def _by_tile(extreme: Callable[..., tf.Tensor], coarse: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """[tile rows, tile columns]: `extreme` of `coarse` under each tile of an image of `shape`."""
    for axis in (0, 1):
        length = tf.shape(coarse)[axis]
        scale = length / shape[axis]
        starts = tf.cast(tf.range(0, shape[axis], CORE)[:, None], tf.float64)
        low = ints(tf.maximum(starts - HALO, 0) * scale)
        high = tf.minimum(ints(tf.math.ceil((starts + CORE + HALO) * scale)), length)
        places = tf.minimum(low + tf.range(tf.reduce_max(high - low)), high - 1)
        coarse = extreme(tf.gather(coarse, places, axis=axis), axis + 1)
    return coarse


def _refined(refiner: Matte, blurred: tf.Tensor, coarse: tf.Tensor, image: tf.Tensor) -> tf.Tensor:
    """The alpha at the image's size. Tiles that hold no edge are filled, and the rest refined."""
    shape = tf.shape(image)[:2]
    lowest, highest = (_by_tile(x, coarse, shape) for x in (tf.reduce_min, tf.reduce_max))
    edges = ints(tf.where((highest >= CLEAR) & (lowest < SOLID)))
    # A tile at the photo's border is moved into it, so that the network sees no padding.
    origins = tf.maximum(tf.minimum(edges * CORE - HALO, shape - _TILE), 0)
    lines = tf.minimum(origins[..., None] + tf.range(_TILE), shape[:, None] - 1)
    places = lines[:, 0, :, None] * shape[1] + lines[:, 1, None]  # [tiles, rows, columns]
    tables = tf.reshape(image, (-1, 3)), tf.reshape(_bilinear(coarse, shape), (-1, 1))

    def refine(start: tf.Tensor, tiles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        own = places[start : start + _BATCH]
        alpha = refiner(tf.concat([tf.gather(table, own) for table in tables], -1))
        numbers = start + tf.range(tf.shape(own)[0])[:, None]
        return start + _BATCH, tf.tensor_scatter_nd_update(tiles, numbers, alpha)

    _, tiles = tf.while_loop(
        lambda start, _: start < tf.shape(edges)[0],
        refine,
        (0, tf.zeros_like(places, tf.uint8)),
        parallel_iterations=2,
    )
    near = floats(tf.gather(tf.reshape(_bilinear(blurred, shape), [-1]), places))
    tiles = tf.clip_by_value(floats(tiles), *matting.trimap(near, tf.clip_by_value))
    rows, columns = (tf.range(side) // CORE for side in tf.unstack(shape))
    solid = tf.cast(lowest >= SOLID, tf.uint8) * 255
    return _pasted(tiles, places, tf.gather(tf.gather(solid, columns, axis=1), rows))


def _pasted(tiles: tf.Tensor, places: tf.Tensor, alpha: tf.Tensor) -> tf.Tensor:
    """`alpha` with tiles at their flat `places`. Where they overlap, one fades into the other."""
    fade = matting.FADE[:, 0]
    line = np.concatenate([fade, np.ones(_TILE - 2 * len(fade), np.float32), fade[::-1]])
    weights = tf.broadcast_to(np.outer(line, line), tf.shape(tiles))
    total, weight = (
        tf.gather(tf.math.unsorted_segment_sum(x, places, tf.size(alpha)), places)
        for x in (floats(tiles) * weights, weights)
    )
    levels = tf.reshape(to_uint8(total / weight), [-1])
    flat = tf.tensor_scatter_nd_update(tf.reshape(alpha, [-1]), tf.reshape(places, (-1, 1)), levels)
    return tf.reshape(flat, tf.shape(alpha))
