"""What NumPy and SciPy's ndimage do to [rows, columns] planes, in TensorFlow ops."""

import tensorflow as tf

_JUMPS = 4  # Each halves the way from a run to its blob's last, so even a spiral merges quickly.


def floats(values: tf.Tensor) -> tf.Tensor:
    """As float32."""
    return tf.cast(values, tf.float32)


def whole(values: tf.Tensor) -> tf.Tensor:
    """As int32, rounded towards 0."""
    return tf.cast(values, tf.int32)


def greatest(plane: tf.Tensor, window: int | tuple[int, int]) -> tf.Tensor:
    """The maximum in a window around each pixel, of a bool or float32 plane."""
    pooled = tf.nn.max_pool2d(floats(plane)[None, ..., None], window, 1, "SAME")
    return tf.cast(pooled[0, ..., 0], plane.dtype)


def greatest_in_cross(plane: tf.Tensor) -> tf.Tensor:
    """The maximum of each float32 pixel and its four neighbours."""
    return tf.maximum(greatest(plane, (1, 3)), greatest(plane, (3, 1)))


def on_border(plane: tf.Tensor) -> tf.Tensor:
    """bool: whether a pixel is in the plane's first or last row or column."""
    rows, columns = (tf.range(side) for side in tf.unstack(tf.shape(plane)))
    return ((rows == 0) | (rows == rows[-1]))[:, None] | (columns == 0) | (columns == columns[-1])


def sums(values: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """float32 [pixels + 1]: the sum of `values` under each of `labelled`'s labels."""
    return tf.math.unsorted_segment_sum(floats(values), labels, tf.size(labels) + 1)


def labelled(mask: tf.Tensor, diagonals: bool) -> tf.Tensor:
    """int32: 0 outside the mask, and a number of its own on each blob.

    Each run of pixels along a row gets a number, and runs that touch are then merged.
    """
    starts = mask & ~tf.pad(mask, [[0, 0], [1, 0]])[:, :-1]
    numbers = tf.cumsum(whole(tf.reshape(starts, [-1])))
    runs = tf.reshape(numbers, tf.shape(mask)) * whole(mask)
    above, below = runs[:-1], runs[1:]
    neighbours = [(above, below, starts[:-1] | starts[1:])]
    if diagonals:
        neighbours += [(above[:, 1:], below[:, :-1], starts[:-1, 1:])]
        neighbours += [(above[:, :-1], below[:, 1:], starts[1:, 1:])]
    places = [tf.where(is_new & (first > 0) & (second > 0)) for first, second, is_new in neighbours]
    pairs = [
        tf.stack([tf.gather_nd(first, at), tf.gather_nd(second, at)])
        for (first, second, _), at in zip(neighbours, places, strict=True)
    ]
    return tf.gather(_merged(tf.concat(pairs, 1), numbers[-1] + 1), runs)


def _merged(pairs: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
    """For each number below `number`, the highest that the [2, n] `pairs` link it to."""

    def merge(labels: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ends = tf.gather(labels, pairs)
        highest = tf.math.unsorted_segment_max(tf.reverse(ends, [0]), ends, number)
        highest = tf.maximum(highest, tf.range(number))
        for _ in range(_JUMPS):
            highest = tf.gather(highest, highest)
        merged = tf.gather(highest, labels)
        return merged, tf.reduce_any(merged != labels)

    return tf.while_loop(lambda _, changed: changed, merge, (tf.range(number), True))[0]


def extent(mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[..., 2] x, y of the first pixel of [..., rows, columns] masks, and of that past the last."""
    lines = [tf.reduce_any(mask, axis) for axis in (-2, -1)]
    places = [tf.range(tf.shape(line)[-1]) for line in lines]
    pairs = list(zip(lines, places, strict=True))
    low = [tf.reduce_min(tf.where(line, at, tf.size(at)), -1) for line, at in pairs]
    high = [tf.reduce_max(tf.where(line, at + 1, 0), -1) for line, at in pairs]
    return tf.stack(low, -1), tf.stack(high, -1)
