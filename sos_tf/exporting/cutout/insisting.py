"""The best subject that a map offers, in a photo that was counted as empty."""

import tensorflow as tf

from sos_tf.core.outputs import MAX_BOXES, kept_boxes
from sos_tf.exporting.cutout.ownership import regions
from sos_tf.exporting.cutout.planes import extent, floats, labelled, sums
from sos_tf.exporting.decoding import swapped
from sos_tf.exporting.signatures import Tensors
from sos_tf.selecting.insisting import offers_subject


def _from_map(saliency: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The [n, 4] boxes and [n] scores of `proposals.from_map`, for a map with a peak of 1."""
    shape, blobs = tf.shape(saliency), labelled(saliency >= 0.5, True)
    sizes, labels = tf.math.top_k(sums(blobs > 0, blobs), MAX_BOXES)
    labels = labels[(sizes >= 0.02 * sizes[0]) & (sizes > 0)]
    low, high = extent(blobs == labels[:, None, None])
    parts = saliency * floats(regions(low, high, shape))
    mass = tf.reduce_sum(parts, (1, 2))
    scores = tf.reduce_max(parts, (1, 2)) * tf.sqrt(mass / tf.reduce_max(mass))
    scores, order = tf.math.top_k(scores, tf.size(scores))
    boxes = floats(tf.concat([low, high], 1)) / floats(tf.tile(swapped(shape), [2]))
    return tf.gather(boxes, order), scores


def insisting(outputs: Tensors) -> Tensors:
    """The map, and as far as `outputs` have them the count and boxes, with 0 objects ruled out.

    If there is truly no subject, the map is 0 all over, and so is the count.
    """
    peak, scores = tf.reduce_max(outputs["saliency"]), outputs.get("scores")
    saliency = outputs["saliency"] / tf.maximum(peak, 1e-6)
    share = tf.reduce_mean(floats(saliency > 0.5))
    offers = offers_subject(peak, share, tf.constant(0.0) if scores is None else scores[0])
    result = {"saliency": saliency * floats(offers)}
    if scores is None:
        return result
    count = tf.where(offers, tf.argmax(scores[1:], output_type=tf.int32) + 1, 0)
    boxes, box_scores = _from_map(saliency)
    rows = tf.concat([boxes, box_scores[:, None]], 1)
    rows = rows[kept_boxes(count, tf.range(tf.size(box_scores)), box_scores)]
    rows = tf.ensure_shape(
        tf.pad(rows, [[0, MAX_BOXES - tf.shape(rows)[0]], [0, 0]]), (MAX_BOXES, 5)
    )
    return result | {"count": count, "boxes": rows[:, :4], "box_scores": rows[:, 4]}
