"""Compares an export with the network that it came from."""

import dataclasses
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sos_tf.errors import DataError, ImageError, SosError
from sos_tf.files import walk_photos
from sos_tf.images import Photo
from sos_tf.inference.runtime import Arrays, Runtime, default_threads
from sos_tf.locations import EXAMPLE_PHOTOS
from sos_tf.outputs import ModelInfo

_log = logging.getLogger(__name__)
_MAX_PHOTOS = 200
_NEAR_TIE = 0.2  # Where the source's two best scores are this close, either count is no drift.


class DriftError(SosError):
    """An export answers differently from its source."""


@dataclasses.dataclass(frozen=True)
class Drift:
    """How far an export is from its source, or how far it may be."""

    changed_counts: float  # The share of photos.
    scores: float  # Mean total variation distance.
    saliency: float  # Mean absolute difference.

    def __str__(self) -> str:
        return (
            f"{self.changed_counts:.1%} of counts changed, scores differ by {self.scores:.4f}, "
            f"maps by {self.saliency:.4f}"
        )


FLOAT_LIMIT = Drift(changed_counts=0.01, scores=0.005, saliency=0.005)
QUANTIZED_LIMIT = Drift(changed_counts=0.02, scores=0.04, saliency=0.01)


def check_images(folder: Path | None, info: ModelInfo) -> list[np.ndarray]:
    """An even sample of the folder's photos, or views of the examples, at the network's size."""
    paths = list(walk_photos(folder or EXAMPLE_PHOTOS))
    images = []
    for index in np.linspace(0, len(paths) - 1, min(len(paths), _MAX_PHOTOS), dtype=int):
        try:
            photos = [Photo(paths[index])]
            if folder is None:
                whole = np.asarray(photos[0].rgb())
                photos += map(Photo, (whole[:, ::-1], *np.array_split(whole, 2, axis=1)))
            images += [np.asarray(photo.rgb(info.network_size(photo.size))) for photo in photos]
        except ImageError as error:
            _log.warning("Left out %s: %s", paths[index], error)
    if not images:
        raise DataError(f"{folder} holds no readable photos.")
    return images


class Reference:
    """The source's answers for some images."""

    def __init__(self, source: Runtime, images: Sequence[np.ndarray]) -> None:
        self.images = images
        self._expected, _ = self._run(source)

    def _run(self, runtime: Runtime) -> tuple[list[Arrays], float]:
        outputs, times = [], []
        for image in self.images:
            start = time.perf_counter()
            outputs.append(runtime(image, default_threads()))
            times.append(time.perf_counter() - start)
        return outputs, float(np.median(times))

    def check(self, name: str, export: Runtime, limit: Drift) -> float:
        """Returns the export's median seconds an image, or raises a DriftError."""
        actual, seconds = self._run(export)
        figures = [_differences(*pair) for pair in zip(self._expected, actual, strict=True)]
        drift = Drift(*np.mean(figures, axis=0).tolist())
        summary = f"{name}: on {len(actual)} images, {drift}"
        if not all(np.less_equal(dataclasses.astuple(drift), dataclasses.astuple(limit))):
            raise DriftError(f"Refused {summary}. The limits: {limit}.")
        _log.info("%s; %.1f ms an image", summary, seconds * 1000)
        return seconds


def _differences(expected: Arrays, actual: Arrays) -> tuple[float, float, float]:
    changed = distance = maps = 0.0
    if (scores := expected.get("scores")) is not None:
        changed = float(scores.max() - scores[actual["scores"].argmax()] > _NEAR_TIE)
        distance = float(np.abs(scores - actual["scores"]).sum() / 2)
    if "saliency" in expected:
        maps = float(np.abs(expected["saliency"] - actual["saliency"]).mean())
    return changed, distance, maps
