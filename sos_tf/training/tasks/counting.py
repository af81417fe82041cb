"""Subitizing: a count alone."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from sos_tf.evaluation.counts import count_metrics
from sos_tf.models.layers import Tensors
from sos_tf.training.summary import FEW_PHOTOS
from sos_tf.training.tasks import calibration
from sos_tf.training.tasks.base import LabelledOutputs, Task, Validation
from sos_tf.training.tasks.losses import count_loss


def validate_counts(
    logits: np.ndarray, allowed: np.ndarray, calibrate: bool, shift: np.ndarray | float = 0.0
) -> tuple[Validation, np.ndarray]:
    """The figures of [photos, 5] logits against the allowed counts, and the [photos] counts called.

    `shift` is added to the logits after they are calibrated.
    """
    exact, fold_in = allowed.sum(axis=1) == 1, None
    if calibrate and exact.any():
        scale, biases = calibration.fit(logits, allowed)
        logits = scale * logits + biases
        fold_in = functools.partial(calibration.apply, scale=scale, biases=biases)
    scores = special.softmax(logits + shift, axis=1)
    called, figures = scores.argmax(axis=1), dict[str, Any]()
    if exact.any():
        metrics = count_metrics(scores[exact], allowed[exact].argmax(axis=1), resamples=200)
        figures |= {k: metrics[k] for k in ("mean_ap", "ap", "recall")}
        low, high = metrics["mean_ap_interval"]
        # Resampling a few photos, or photos with no mistake among them, shows no uncertainty.
        if exact.sum() >= FEW_PHOTOS and low < high:
            figures["mean_ap_interval"] = [low, high]
    if not exact.all():
        figures["called_empty"] = float(np.mean(called[~exact] == 0))
    return Validation(figures, {"counts": int(exact.sum())}, fold_in), called


class Counting(Task):
    """Cross-entropy on `count_logits`. The best step has the highest mAP."""

    labels = ("counts", "boxes")  # A count follows from boxes.

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        return {"count": count_loss(outputs["count_logits"], batch["counts"])}

    def validate(self, results: LabelledOutputs) -> Validation:
        pairs = [(outputs["count_logits"], labels["counts"]) for outputs, labels in results]
        logits, allowed = map(np.stack, zip(*pairs, strict=True))
        return validate_counts(logits, allowed, self.recipe.calibrate)[0]

    def score(self, figures: Mapping[str, Any]) -> float:
        return figures.get("mean_ap", 0)


TASK = Counting
