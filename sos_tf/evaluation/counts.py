"""Metrics of the count."""

from typing import Any

import numpy as np

from sos_tf.core.outputs import COUNT_LABELS

_CLASSES = len(COUNT_LABELS)


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """VOC07's 11-point AP; NaN if nothing is relevant.

    Photos with equal scores enter the ranking together, so their order cannot matter.
    """
    if not relevant.any():
        return float("nan")
    order = np.argsort(-scores)
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    hits = np.cumsum(relevant[order])[last_of_tie]
    precision = hits / (np.flatnonzero(last_of_tie) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    # In integers, since 3 * 0.1 > 0.3.
    return float(best_from_here[np.searchsorted(10 * hits, np.arange(11) * hits[-1])].mean())


def class_aps(scores: np.ndarray, counts: np.ndarray) -> list[float]:
    """The AP of each count, from [photos, 5] scores."""
    return [average_precision(scores[:, count], counts == count) for count in range(_CLASSES)]


def mean_ap(scores: np.ndarray, counts: np.ndarray) -> float:
    """The mean AP of the counts that occur."""
    return float(np.nanmean(class_aps(scores, counts)))


def mean_ap_interval(scores: np.ndarray, counts: np.ndarray, resamples: int = 1000) -> np.ndarray:
    """The 95% bootstrap interval of mAP, over photos."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(counts), size=len(counts)) for _ in range(resamples))
    return np.percentile([mean_ap(scores[i], counts[i]) for i in draws], [2.5, 97.5])


def confusion_matrix(called: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How many photos of each true count (by row) were called each count."""
    confusion = np.zeros((_CLASSES, _CLASSES), int)
    np.add.at(confusion, (counts, called), 1)
    return confusion


def count_metrics(scores: np.ndarray, counts: np.ndarray, resamples: int = 1000) -> dict[str, Any]:
    """AP, recall, accuracy and confusion, with mAP's interval."""
    confusion = confusion_matrix(scores.argmax(axis=1), counts)
    totals = confusion.sum(axis=1)
    return {
        "photos": len(counts),
        "ap": class_aps(scores, counts),
        "mean_ap": mean_ap(scores, counts),
        "mean_ap_interval": mean_ap_interval(scores, counts, resamples).tolist(),
        "accuracy": float(np.trace(confusion) / len(counts)),
        "recall": (np.diag(confusion) / np.where(totals, totals, np.nan)).tolist(),
        "confusion": confusion.tolist(),
    }
