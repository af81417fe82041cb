"""Box geometry inside a network: a box for every grid cell, reduced to a few proposals."""

import keras
import numpy as np
from keras import ops

from sos_tf.core.outputs import MAX_BOXES
from sos_tf.models.layers import Tensor, register


def cell_centres(cells: int) -> np.ndarray:
    """[cells, 2] x, y in 0..1 of a square grid, row by row."""
    side = round(cells**0.5)
    line = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.stack(np.meshgrid(line, line), axis=-1).reshape(cells, 2)


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of [..., 4] boxes, as [..., 1]."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = ops.relu(high - low)
        return sides[..., :1] * sides[..., 1:]

    low, high = first[..., :2], first[..., 2:]
    other_low, other_high = second[..., :2], second[..., 2:]
    shared = area(ops.maximum(low, other_low), ops.minimum(high, other_high))
    return shared / (area(low, high) + area(other_low, other_high) - shared + 1e-6)


@register
class CellBoxes(keras.layers.Layer):
    """[batch, cells, 4] logits of the distances to a box's sides, as boxes in 0..1."""

    def call(self, logits: Tensor) -> Tensor:
        centres = ops.convert_to_tensor(np.tile(cell_centres(logits.shape[1]), 2), logits.dtype)
        signs = ops.convert_to_tensor([-1, -1, 1, 1], logits.dtype)
        return centres + signs * ops.sigmoid(logits - 1.5)


@register
class Proposals(keras.layers.Layer):
    """Soft non-maximum suppression with box voting: [batch, MAX_BOXES, 5], best first.

    It is unrolled into arithmetic, with no sorting or indexing, so every runtime accelerates it.
    """

    def call(self, boxes: Tensor, scores: Tensor) -> Tensor:
        boxes, scores = ops.stop_gradient(ops.clip(boxes, 0, 1)), ops.stop_gradient(scores)

        def average(weights: Tensor) -> Tensor:
            total = ops.sum(weights, axis=1, keepdims=True) + 1e-12
            return ops.sum(boxes * weights, axis=1, keepdims=True) / total

        proposals = []
        for _ in range(MAX_BOXES):
            best = ops.max(scores, axis=1, keepdims=True)
            shared = overlap(boxes, average(ops.relu(1 + (scores - best) * 1e5)))
            proposals.append(ops.concatenate([average(scores * ops.relu(shared - 0.6)), best], -1))
            scores *= ops.clip((0.6 - shared) * 4, 0, 1)
        return ops.concatenate(proposals, axis=1)
