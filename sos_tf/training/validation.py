"""Scores a network in training on its held-out photos, at the network's own resolution."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import special

from sos_tf.data.pipeline import Example
from sos_tf.evaluation.boxes import Comparison, box_metrics
from sos_tf.evaluation.counts import count_metrics
from sos_tf.evaluation.maps import MapMetrics
from sos_tf.geometry import area
from sos_tf.objects import Objects
from sos_tf.training import calibration


@dataclasses.dataclass(frozen=True)
class Validation:
    """The figures, and the calibration under which the counts' were taken."""

    figures: dict[str, Any]
    calibration: tuple[float, np.ndarray] | None

    @property
    def score(self) -> float:
        """What picks the best model. Max F has a tenth of mAP's spread, so it weighs more."""
        weights = {"mean_ap": 1, "max_f": 5, "box_f": 1}
        return float(sum(weight * self.figures.get(name, 0) for name, weight in weights.items()))


def validate(
    forward: Callable[[Example], Example], batches: Iterable[Example], calibrate: bool
) -> Validation:
    """Runs `forward` on every batch and scores whichever outputs have labels."""
    maps, rows = MapMetrics(), []
    for batch in batches:
        arrays = {name: np.asarray(x) for name, x in (batch | forward(batch)).items()}
        for i in range(len(arrays["counts"])):
            if "saliency" in arrays and arrays["mask"][i].any():
                maps.add(arrays["saliency"][i], arrays["mask"][i] > 127)
            small = ("counts", "count_logits", "count_shift", "boxes", "has_boxes", "proposals")
            rows.append({name: arrays[name][i].copy() for name in small if name in arrays})

    figures: dict[str, Any] = {}
    fitted = None
    if maps.photos:
        figures |= {name: maps.result()[name] for name in ("max_f", "mae")}
    if rows and "count_logits" in rows[0]:
        logits, allowed = (np.stack([r[name] for r in rows]) for name in ("count_logits", "counts"))
        exact = allowed.sum(axis=1) == 1
        if calibrate and exact.any():
            fitted = calibration.fit(logits, allowed)
            logits = fitted[0] * logits + fitted[1]
        logits = logits + np.stack([row.get("count_shift", np.zeros(1)) for row in rows])
        scores, counts = special.softmax(logits, axis=1), logits.argmax(axis=1)
        if exact.any():
            counted = count_metrics(scores[exact], allowed[exact].argmax(axis=1), resamples=200)
            figures |= {k: counted[k] for k in ("mean_ap", "mean_ap_interval", "ap", "recall")}
        if not exact.all():
            figures["called_empty"] = float(np.mean(counts[~exact] == 0))
        found = [
            Comparison(
                Objects.from_proposals(row["proposals"]),
                int(count),
                Objects(row["boxes"][area(row["boxes"]) > 0]),
            )
            for row, count in zip(rows, counts, strict=True)
            if "proposals" in row and row["has_boxes"]
        ]
        if any(len(photo.truth) for photo in found):
            figures["box_f"] = box_metrics(found)["all"]["predicted_count"]["f"]
    return Validation(figures, fitted)
