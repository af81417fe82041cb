"""Which object each pixel belongs to: a rule on boxes, and a learned kernel for each object.

The kernels are as in CondInst and SOLOv2, but only share the map's pixels out. They start at zero,
which leaves the rule.
"""

from keras import layers, ops

from sos_tf.models.boxes import overlap
from sos_tf.models.layers import Tensor, Tensors, register

_DEPTH = 16  # Of a kernel.
_AGREEMENT, _DISTANCE = 6.0, 30.0


def object_logits(boxes: Tensor, parts: Tensors, rule_share: float = 1.0) -> Tensor:
    """[batch, rows, columns, objects] logits for the objects in [batch, objects, 4] boxes."""
    _, rows, columns, _ = parts["pixel_features"].shape
    objects, side = boxes.shape[1], round(parts["cell_boxes"].shape[1] ** 0.5)
    cell_boxes = ops.clip(ops.stop_gradient(parts["cell_boxes"]), 0, 1)
    shared = overlap(ops.expand_dims(cell_boxes, 2), ops.expand_dims(boxes, 1))
    shared = ops.reshape(shared, (-1, side * side, objects))

    # An object's kernel is the mean of those of the confident cells that see the same box.
    votes = ops.square(ops.square(shared)) * ops.sigmoid(ops.stop_gradient(parts["cell_logits"]))
    votes /= ops.sum(votes, axis=1, keepdims=True) + 1e-9
    kernels = ops.matmul(ops.transpose(parts["cell_kernels"], (0, 2, 1)), votes)
    pixels = ops.reshape(parts["pixel_features"], (-1, rows * columns, _DEPTH))
    learned = ops.reshape(ops.matmul(pixels, kernels), (-1, rows, columns, objects))

    def outside(length: int, axis: int) -> Tensor:
        line = ops.reshape((ops.arange(length, dtype="float32") + 0.5) / length, (1, length, 1))
        low, high = (ops.reshape(boxes[..., i : i + 1], (-1, 1, objects)) for i in (axis, axis + 2))
        return ops.expand_dims(_DISTANCE * ops.relu(ops.maximum(low - line, line - high)), 1 + axis)

    agreement = ops.reshape(_AGREEMENT * (shared - 0.5), (-1, side, side, objects))
    rule = ops.image.resize(agreement, (rows, columns)) - outside(columns, 0) - outside(rows, 1)
    return learned + (rule if rule_share == 1 else rule_share * rule)


@register
class ObjectLogits(layers.Layer):
    """`object_logits` of the proposals."""

    def call(self, proposals: Tensor, parts: Tensors) -> Tensor:
        return object_logits(proposals[..., :4], parts)


def kernels_and_pixels(hidden: Tensor, grid: Tensor, decoded: Tensor) -> Tensors:
    """A kernel for each cell, and what it is applied to at each of the decoder's pixels."""
    kernels = layers.Dense(
        _DEPTH, kernel_initializer="zeros", dtype="float32", name="object_kernels"
    )(hidden)
    coarse = layers.Conv2D(_DEPTH, 1, name="object_cells")(grid)
    # In float32, as XLA cannot compile this layer's gradient in half precision.
    coarse = layers.Resizing(*decoded.shape[1:3], dtype="float32")(coarse)
    both = layers.Concatenate()([coarse, decoded])
    mixed = layers.Conv2D(_DEPTH, 3, padding="same", activation="relu", name="object_edges")(both)
    fine = layers.Conv2D(_DEPTH, 1, name="object_pixels")(mixed)
    return {"cell_kernels": kernels, "pixel_features": layers.Add(dtype="float32")([coarse, fine])}
