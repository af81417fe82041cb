"""Metrics of saliency maps. Maps are scored as they are, never stretched to full range."""

import collections
from typing import Any

import numpy as np

_BETA2 = 0.3
_EPS = np.spacing(1)


def _f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return (1 + _BETA2) * precision * recall / np.maximum(_BETA2 * precision + recall, _EPS)


class MapMetrics:
    """Running means over photos, in constant memory."""

    def __init__(self) -> None:
        self.photos = 0
        self._with_both = 0  # Photos with salient and other pixels: the others have no ROC.
        self._sums: dict[str, Any] = collections.defaultdict(float)

    def add(self, saliency: np.ndarray, mask: np.ndarray) -> None:
        """Scores a map in 0..1 against its bool mask, at the 256 thresholds of an 8-bit map."""
        levels = np.rint(saliency * 255).astype(np.uint8)
        hits, false = (
            np.cumsum(np.bincount(part, minlength=256)[::-1])
            for part in (levels[mask], levels[~mask])
        )
        precision, recall = hits / np.maximum(hits + false, 1), hits / max(hits[-1], 1)
        values = {
            "precision": precision,
            "recall": recall,
            "f": _f_measure(precision, recall),
            "mae": np.abs(saliency - mask).mean(dtype=float),
            "s_measure": s_measure(saliency, mask),
        }
        if hits[-1] and false[-1]:
            values |= {"true_rate": recall, "false_rate": false / false[-1]}
            self._with_both += 1
        for name, value in values.items():
            self._sums[name] += value
        self.photos += 1

    def result(self) -> dict[str, Any]:
        """The figures, and the curves from the highest threshold to the lowest."""
        mean = {name: total / self.photos for name, total in self._sums.items()}
        true_rate, false_rate = (
            np.pad(self._sums[name] / (self._with_both or np.nan), (1, 0))
            for name in ("true_rate", "false_rate")
        )
        return {
            "photos": self.photos,
            "max_f": float(_f_measure(mean["precision"], mean["recall"]).max()),
            "max_f_per_image": float(mean["f"].max()),
            "mae": float(mean["mae"]),
            "s_measure": float(mean["s_measure"]),
            "auc": float(np.trapezoid(true_rate, false_rate)),
            "pr_curve": {
                "recall": mean["recall"].tolist(),
                "precision": mean["precision"].tolist(),
            },
            "roc_curve": {"false_rate": false_rate.tolist(), "true_rate": true_rate.tolist()},
        }


def s_measure(saliency: np.ndarray, mask: np.ndarray) -> float:
    """Fan et al.'s structure measure (ICCV 2017), with alpha 0.5."""
    share = mask.mean()
    if share in (0, 1):
        return float(1 - abs(saliency.mean() - share))
    objects = share * _evenness(saliency[mask]) + (1 - share) * _evenness(1 - saliency[~mask])
    y, x = (round(where.mean()) + 1 for where in np.nonzero(mask))
    quadrants = [(r, c) for r in (slice(y), slice(y, None)) for c in (slice(x), slice(x, None))]
    regions = sum(mask[q].size * _similarity(saliency[q], mask[q]) for q in quadrants) / mask.size
    return max(0.0, float(objects + regions) / 2)


def _evenness(values: np.ndarray) -> float:
    mean, deviation = values.mean(), values.std(ddof=1) if values.size > 1 else 0.0
    return float(2 * mean / (mean**2 + 1 + deviation + _EPS))


def _similarity(saliency: np.ndarray, mask: np.ndarray) -> float:
    if not mask.size:
        return 0.0
    x, y = saliency.mean(dtype=float), mask.mean()
    dx, dy = saliency - x, mask - y
    agreement = 4 * x * y * (dx * dy).mean()
    spread = (x**2 + y**2) * ((dx * dx).mean() + (dy * dy).mean())
    return float(agreement / (spread + _EPS)) if agreement else float(spread == 0)
