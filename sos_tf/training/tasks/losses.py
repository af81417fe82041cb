"""Losses, one value for each example. An example adds nothing for a label that it lacks."""

from keras import ops

from sos_tf.models.boxes import cell_centres, overlap
from sos_tf.models.layers import Tensor

_PIXELS = (1, 2)
_SPREAD = 0.17  # The deviation of a box's bell curve, as a share of its size.


def count_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy against a set of counts: one for a label, several for "at least one"."""
    return ops.logsumexp(logits, axis=-1) - ops.logsumexp(logits - 1e4 * (1 - allowed), axis=-1)


def weighted_smooth_l1(scores: Tensor, mask: Tensor, valid: Tensor, beta: float) -> Tensor:
    """Xi et al.: (sum over all pixels + beta * N- / N+ * sum over salient pixels) / N."""
    error = ops.abs(scores - mask)
    each = ops.where(error < 1, 0.5 * error**2, error - 0.5) * valid
    pixels, salient = ops.sum(valid, _PIXELS), ops.sum(mask * valid, _PIXELS)
    extra = (pixels - salient) / ops.maximum(salient, 1) * ops.sum(each * mask, _PIXELS)
    return (ops.sum(each, _PIXELS) + beta * extra) / pixels


def map_loss(kind: str, scores: Tensor, mask: Tensor, valid: Tensor, beta: float) -> Tensor:
    """The loss of [batch, height, width] scores over the pixels that are not padding."""
    if kind == "smooth_l1":
        return weighted_smooth_l1(scores, mask, valid, beta)
    each = 0.5 * (scores - mask) ** 2 if kind == "euclidean" else cross_entropy(scores, mask)
    loss = ops.sum(each * valid, _PIXELS) / ops.sum(valid, _PIXELS)
    return loss + iou_loss(scores, mask, valid) if kind == "cross_entropy_iou" else loss


def iou_loss(logits: Tensor, mask: Tensor, valid: Tensor) -> Tensor:
    """1 - the soft IoU over the valid pixels, or 0 for an empty mask."""
    found, salient = ops.sigmoid(logits) * valid, ops.sum(mask, _PIXELS)
    shared = ops.sum(found * mask, _PIXELS)
    union = ops.sum(found, _PIXELS) + salient - shared
    return ops.minimum(salient, 1) * (1 - shared / (union + 1))


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Binary cross-entropy, element by element."""
    return ops.relu(logits) - logits * target + ops.log(1 + ops.exp(-ops.abs(logits)))


def map_within_boxes(logits: Tensor, boxes: Tensor) -> Tensor:
    """What boxes say of a map: nothing outside them, something on each line that crosses one.

    Dots or stripes satisfy this too, so it trains a side output and never the map itself.
    """
    _, rows, columns = logits.shape

    def crossing(cells: int, axis: int) -> Tensor:
        line = (ops.arange(cells, dtype="float32") + 0.5) / cells
        inside = (line > boxes[..., axis : axis + 1]) & (line < boxes[..., axis + 2 : axis + 3])
        return ops.cast(inside, "float32")

    xs, ys = crossing(columns, 0), crossing(rows, 1)
    inside = ops.minimum(ops.matmul(ops.transpose(ys, (0, 2, 1)), xs), 1)
    loss = ops.mean((1 - inside) * cross_entropy(logits, 0.0), _PIXELS)
    for axis, lines in ((1, xs), (2, ys)):
        peaks = ops.max(logits - 30 * (1 - inside), axis=axis)
        loss += 0.25 * ops.mean(ops.max(lines, axis=1) * cross_entropy(peaks, 1.0), axis=1)
    return loss


def box_loss(cell_boxes: Tensor, cell_logits: Tensor, boxes: Tensor, salient: Tensor) -> Tensor:
    """Each cell learns the box whose bell curve is highest there, and that height as its score.

    `boxes` is [batch, boxes, 4], padded with empty ones. Scores are learned only where `salient`
    is 1, that is, where the boxes are known to be exactly the salient objects'.
    """
    cells = cell_boxes.shape[1]
    truth = ops.expand_dims(boxes, 1)
    size = truth[..., 2:] - truth[..., :2]
    offsets = cell_centres(cells)[:, None] - (truth[..., :2] + size / 2)
    distances = ops.sum((offsets / ops.maximum(_SPREAD * size, 0.5 * cells**-0.5)) ** 2, axis=-1)
    real = ops.cast(ops.min(size, axis=-1) > 0, "float32")
    bells = real * ops.exp((ops.min(distances, axis=1, keepdims=True) - distances) / 2)
    target = ops.max(bells, axis=2, keepdims=True)
    owned = bells * ops.cast(bells >= target, "float32")

    misses = (ops.sigmoid(cell_logits) - target) ** 2 * cross_entropy(cell_logits, target)
    scoring = salient * ops.sum(misses, _PIXELS) / (ops.sum(target, _PIXELS) + 4)
    wanted = ops.matmul(owned, boxes) / (ops.sum(owned, axis=2, keepdims=True) + 1e-30)
    errors = 1 - overlap(cell_boxes, wanted) + ops.sum(ops.abs(cell_boxes - wanted), -1, True)
    weights = ops.sum(owned / (ops.sum(owned, axis=1, keepdims=True) + 1e-6), 2, keepdims=True)
    return 2 * scoring + ops.sum(weights * errors, _PIXELS) / ops.maximum(ops.sum(real, _PIXELS), 1)


def object_loss(logits: Tensor, boxes: Tensor, ids: Tensor) -> Tensor:
    """Cross-entropy among a photo's objects, at each pixel whose object is known.

    Each object weighs the same, whatever its size. `logits` is [batch, rows, columns, boxes].
    """
    real = ops.cast(ops.min(boxes[..., 2:] - boxes[..., :2], axis=-1) > 0, "float32")
    real = real[:, None, None]
    owned = real * ops.one_hot(ops.cast(ids, "int32") - 1, boxes.shape[1], dtype="float32")
    misses = -ops.sum(owned * ops.log_softmax(logits - 1e4 * (1 - real)), _PIXELS)
    each = misses / (ops.sum(owned, _PIXELS) + 10)
    return ops.sum(each, axis=-1) / ops.maximum(ops.sum(real, (1, 2, 3)), 1)
