"""A photo's objects, and the map made to agree with them."""

import tensorflow as tf

from sos_tf.core.outputs import MANY
from sos_tf.exporting.cutout.planes import floats, labelled, sums, whole
from sos_tf.exporting.decoding import swapped
from sos_tf.exporting.restoring import resized, restored_levels
from sos_tf.selecting import ownership


def box_logits(boxes: tf.Tensor) -> tf.Tensor:
    """[objects, rows, columns] claims for objects that have none but their boxes."""
    line = (tf.range(ownership.SIDE, dtype=tf.float32) + 0.5) / ownership.SIDE
    low, high = boxes[:, :2, None], boxes[:, 2:, None]
    outside = tf.nn.relu(tf.maximum(low - line, line - high))
    costs = 30 * outside + tf.abs(line - (low + high) / 2) / (high - low + 0.1)
    return -costs[:, 0, None, :] - costs[:, 1, :, None]


@tf.function(
    input_signature=[tf.TensorSpec([None] * 3), tf.TensorSpec([2], tf.int32)], autograph=False
)
def owners(logits: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """uint8 [height, width]: which of [objects, rows, columns] logits is highest at each pixel."""
    objects, first = tf.shape(logits)[0], tf.zeros(shape, tf.uint8)

    def challenge(number: tf.Tensor, owner: tf.Tensor, best: tf.Tensor) -> list[tf.Tensor]:
        own = resized(logits[number], shape)
        owner = tf.where(own > best, tf.cast(number, tf.uint8), owner)
        return [number + 1, owner, tf.maximum(best, own)]

    def contest() -> tf.Tensor:
        start = [1, first, resized(logits[0], shape)]
        return tf.while_loop(lambda n, *_: n < objects, challenge, start, parallel_iterations=1)[1]

    return tf.cond(objects > 1, contest, lambda: first)


def regions(low: tf.Tensor, high: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """bool [n, rows, columns] of n boxes, given as int32 [n, 2] x, y corners."""
    places = (tf.range(shape[1]), tf.range(shape[0]))
    across, down = (
        (at >= low[:, i, None]) & (at < high[:, i, None]) for i, at in enumerate(places)
    )
    return down[:, :, None] & across[:, None]


def _boxed(boxes: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """The regions of `Objects.pixel_boxes`."""
    sides = swapped(shape)
    low, high = (whole(tf.round(x * floats(sides))) for x in (boxes[:, :2], boxes[:, 2:]))
    low = tf.minimum(low, sides - 1)
    return regions(low, tf.maximum(high, low + 1), shape)


def _owned(logits: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """bool [objects, rows, columns]."""
    return whole(owners(logits, shape)) == tf.range(tf.shape(logits)[0])[:, None, None]


def subject(
    saliency: tf.Tensor, count: tf.Tensor, boxes: tf.Tensor, logits: tf.Tensor
) -> tf.Tensor:
    """`Prediction.subject` for a count above 0: each object at a peak of 1, and no strays.

    The kept objects have [objects, 4] `boxes` in 0..1 and [objects, rows, columns] `logits`.
    """
    shape, saliency = tf.shape(saliency), saliency / tf.maximum(tf.reduce_max(saliency), 1e-6)
    boxed = _boxed(boxes, shape)
    own = floats(boxed & _owned(logits, shape))
    peaks = tf.maximum(tf.reduce_max(own * saliency, (1, 2), keepdims=True), 1e-6)
    levelled = saliency / (tf.reduce_sum(own * peaks, 0) + (1 - tf.reduce_sum(own, 0)))
    outside = (levelled > ownership.FAINT) & ~tf.reduce_any(boxed, 0)
    has_strays = (count < MANY) & (tf.size(boxes) > 0) & tf.reduce_any(outside)
    return tf.cond(has_strays, lambda: _without_strays(levelled, boxed), lambda: levelled)


def _without_strays(saliency: tf.Tensor, boxed: tf.Tensor) -> tf.Tensor:
    blobs = labelled(saliency > ownership.FAINT, False)
    stray = sums(tf.reduce_any(boxed, 0), blobs) < ownership.INSIDE * sums(blobs > 0, blobs)
    within = tf.reshape(tf.where(boxed, saliency, -1.0), (-1, tf.size(saliency)))
    brightest = tf.gather(tf.reshape(blobs, [-1]), tf.argmax(within, axis=1))
    spared = (blobs == 0) | tf.reduce_any(blobs == brightest[:, None, None], 0)
    return tf.where(tf.gather(stray, blobs) & ~spared, 0.0, saliency)


def with_lost(alpha: tf.Tensor, subject: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """uint8 `alpha`, with the coarse mask of each object that refining has all but smoothed out."""
    shape = tf.shape(subject)
    masks = _owned(logits, shape) & (subject > 0.5)
    found = tf.image.resize(alpha[..., None], shape, "nearest")[..., 0] > 127
    left, before = (tf.reduce_sum(floats(x), (1, 2), keepdims=True) for x in (masks & found, masks))
    lost = tf.reduce_any(masks & (left < 0.2 * before), 0)
    return tf.cond(
        (tf.shape(masks)[0] > 1) & tf.reduce_any(lost),
        lambda: tf.maximum(alpha, restored_levels(floats(lost), tf.shape(alpha), linear=True)),
        lambda: alpha,
    )
