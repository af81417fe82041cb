"""Makes the count and the objects agree, in Python and in every export.

The count is the surer of the two, so it takes as many proposals as it needs, even doubtful ones.
It yields only where too few of them are more than specks. `ops` is as in `subject`.
"""

from typing import Any

import numpy as np

from sos_tf.core.outputs import MANY, kept_boxes
from sos_tf.core.selection import SPECK
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.subject import Array, mask_areas

_ROUNDS = 2  # The proposal that takes a speck's place has to be measured too.
_LEAD = 1.1  # The score of a count that is forced, over that of the network's choice.


def agreed(ops: Any, outputs: dict[str, Array]) -> dict[str, Array]:
    """A batch of outputs, whose likeliest count keeps just that many proposals, or 4 or more.

    Specks go to the end of `proposals` and `object_logits`, with a score of 0. If that leaves too
    few, the number that is left gets just the highest of the `scores`, which so shows the doubt.
    """
    if "proposals" not in outputs or "scores" not in outputs:
        return outputs
    scores, proposals = outputs["scores"], outputs["proposals"]
    logits = outputs.get("object_logits")
    best, counts = ops.max(scores, axis=1, keepdims=True), np.arange(MANY + 1, dtype=np.float32)
    count = MANY - ops.max(_number(ops, scores >= best) * (MANY - counts), axis=1, keepdims=True)
    ranks = np.arange(proposals.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        own_scores = ops.max(proposals[:, :, 4:], axis=2)
        kept = _number(ops, kept_boxes(count, ranks, own_scores))
        if logits is None:  # The first exports have none.
            break
        claims = ops.transpose(logits, (0, 3, 1, 2))
        areas = mask_areas(ops, outputs["saliency"], proposals, own_scores * kept, claims)
        specks = kept * _number(ops, areas < SPECK)
        kept = kept - specks
        proposals, logits = _moved_last(ops, specks, proposals, logits)
        outputs = outputs | {"proposals": proposals, "object_logits": logits}
        if ops is np and not specks.any():
            break

    found = ops.sum(kept, axis=1, keepdims=True)
    yields_to = _number(ops, (found < count) & ops.equal(found, counts))
    gained = yields_to * (_LEAD * best - scores)
    return outputs | {"scores": (scores + gained) / (1 + ops.sum(gained, axis=1, keepdims=True))}


def agreed_photo(outputs: Arrays) -> Arrays:
    """`agreed` for one photo. What agrees already stays as it is."""
    batch = agreed(np, {name: x[None] for name, x in outputs.items()})
    return {name: x[0] for name, x in batch.items()}


def _number(ops: Any, truth: Array) -> Array:
    return ops.where(truth, np.float32(1), np.float32(0))


def _moved_last(ops: Any, specks: Array, proposals: Array, logits: Array) -> tuple[Array, Array]:
    """By a product with a permutation matrix, which every runtime accelerates."""
    _, rows, columns, number = logits.shape
    ranks = np.arange(number, dtype=np.float32)
    before = ops.matmul(specks, np.float32(ranks[:, None] < ranks))
    places = (1 - specks) * (ranks - before) + specks * (number - 1 - before)
    order = ops.maximum(1 - ops.abs(ops.expand_dims(places, 2) - ranks), 0)  # [batch, from, to]
    proposals = proposals * (1 - ops.expand_dims(specks, 2) * np.array([0, 0, 0, 0, 1], "f"))
    logits = ops.matmul(ops.reshape(logits, (-1, rows * columns, number)), order)
    proposals = ops.matmul(ops.transpose(order, (0, 2, 1)), proposals)
    return proposals, ops.reshape(logits, (-1, rows, columns, number))
