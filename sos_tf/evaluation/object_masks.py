"""COCO's mask AP, with every object in one category."""

from collections.abc import Iterable
from typing import Any

import numpy as np

THRESHOLDS = {"ap50": 0.5, "ap75": 0.75}
_RECALLS = np.linspace(0, 1, 101)


class MaskAp:
    """Gathers each found object's score and verdicts. It keeps no mask."""

    def __init__(self) -> None:
        self.photos = self.objects = 0
        self._scores: list[float] = []
        self._verdicts: dict[str, list[bool | None]] = {name: [] for name in THRESHOLDS}

    def add(
        self,
        ids: np.ndarray,
        scores: Iterable[float],
        truths: Iterable[np.ndarray],
        crowds: Iterable[np.ndarray] = (),
    ) -> None:
        """Scores one photo.

        Args:
            ids: int [height, width]: the found object at each pixel, from 1, or 0.
            scores: One for each found object, best first.
            truths: bool [height, width] for each true object. They may overlap.
            crowds: Likewise for groups. What is found within one is neither right nor wrong.
        """
        found = list(scores)

        def histogram(pixels: np.ndarray) -> np.ndarray:
            return np.bincount(pixels, minlength=len(found) + 1)

        def table(masks: Iterable[np.ndarray]) -> np.ndarray:
            return np.reshape([histogram(ids[mask]) for mask in masks], (-1, len(found) + 1))

        areas, shared = histogram(ids[ids > 0])[1:], table(truths)
        unions = shared.sum(axis=1, keepdims=True) + areas - shared[:, 1:]
        overlaps = (shared[:, 1:] / unions.clip(min=1)).T
        in_crowd = (table(crowds)[:, 1:] / areas.clip(min=1)).max(axis=0, initial=0)
        for name, threshold in THRESHOLDS.items():
            free = np.ones(len(shared), bool)
            for row, share in zip(overlaps, in_crowd, strict=True):
                if (row * free).max(initial=0) >= threshold:
                    free[-1 - (row * free)[::-1].argmax()] = False  # COCO takes the last of equals.
                    self._verdicts[name].append(True)
                else:
                    self._verdicts[name].append(None if share >= threshold else False)
        self._scores += found
        self.photos, self.objects = self.photos + 1, self.objects + len(shared)

    def result(self) -> dict[str, Any]:
        """The AP at each threshold, over 101 recalls. It needs a true object."""
        aps = {name: self._ap(verdicts) for name, verdicts in self._verdicts.items()}
        return {"photos": self.photos, "objects": self.objects} | aps

    def _ap(self, verdicts: list[bool | None]) -> float:
        order = np.argsort(np.negative(self._scores), kind="stable")
        hits = np.cumsum([verdicts[i] for i in order if verdicts[i] is not None])
        precision = np.pad(hits / np.arange(1, len(hits) + 1), (0, 1))
        best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
        return float(best_from_here[np.searchsorted(hits / self.objects, _RECALLS)].mean())
