"""Metrics of detection: Table 7 of Zhang et al."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sos_tf.core.geometry import iou
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY, kept_boxes


class Comparison(NamedTuple):
    """One photo's proposals (scored, best first), its predicted count and its true objects."""

    proposals: Objects
    predicted_count: int | None
    truth: Objects

    def hits(self) -> np.ndarray:
        """Which proposals are right: IoU above 0.5 with a true box that no better one took."""
        overlaps = iou(self.proposals.boxes, self.truth.boxes)
        hits = np.zeros(len(overlaps), bool)
        for rank, row in enumerate(overlaps):
            if row.max(initial=0) > 0.5:
                hits[rank] = True
                overlaps[:, row.argmax()] = 0
        return hits


def _operating_point(hits: float, found: float, wanted: int) -> dict[str, float]:
    return {
        "precision": hits / max(found, 1),
        "recall": hits / max(wanted, 1),
        "f": 2 * hits / max(found + wanted, 1),
    }


def _table(photos: Sequence[Comparison]) -> dict[str, Any]:
    hits = np.concatenate([photo.hits() for photo in photos])
    scores = np.concatenate([np.asarray(photo.proposals.scores) for photo in photos])
    ranks = np.concatenate([np.arange(len(photo.proposals)) for photo in photos])
    wanted = sum(len(photo.truth) for photo in photos)

    def cued(counts: list[Any]) -> dict[str, float]:
        kept = kept_boxes(np.repeat(counts, [len(p.proposals) for p in photos]), ranks, scores)
        return _operating_point(int(hits[kept].sum()), int(kept.sum()), wanted)

    ranked = np.cumsum(hits[np.argsort(-scores, kind="stable")]).tolist()
    curve = [_operating_point(right, n, wanted) for n, right in enumerate(ranked, 1)]
    table = {
        "photos": len(photos),
        "no_cue": max(curve, key=lambda point: point["f"], default=_operating_point(0, 0, wanted)),
        "true_count": cued([min(len(photo.truth), MANY) for photo in photos]),
        "pr_curve": {name: [point[name] for point in curve] for name in ("recall", "precision")},
    }
    if all(photo.predicted_count is not None for photo in photos):
        table["predicted_count"] = cued([photo.predicted_count for photo in photos])
    return table


def box_metrics(photos: Sequence[Comparison]) -> dict[str, Any]:
    """Precision, recall and F by cue. With no cue, the threshold is the one with the best F."""
    groups = {"all": photos, "with_objects": [photo for photo in photos if len(photo.truth)]}
    return {name: _table(group) for name, group in groups.items() if group}
