"""Compares an export with the network that it came from."""

import dataclasses
import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError, ImageError, SosError
from sos_tf.core.files import walk_photos
from sos_tf.core.geometry import iou
from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.core.outputs import ModelInfo, kept_boxes
from sos_tf.images import Photo
from sos_tf.runtimes.base import Arrays, Runtime, default_threads
from sos_tf.selecting.agreement import agreed_photo

_log = logging.getLogger(__name__)
_MAX_PHOTOS = 200
_NEAR_TIE = 0.2  # Where the source's two best scores are this close, either count is no drift.
_CONFIDENT = 0.3  # The proposals that are compared; the order of the others is noise.


class DriftError(SosError):
    """An export answers differently from its source."""


@dataclasses.dataclass(frozen=True)
class Drift:
    """How far an export is from its source, or how far it may be."""

    changed_counts: float = 0.0  # The share of photos.
    scores: float = 0.0  # Mean total variation distance.
    saliency: float = 0.0  # Mean absolute difference, or the head map's if that is larger.
    proposals: float = 0.0  # Of the confident ones: 1 - IoU, plus the difference in score.
    object_logits: float = 0.0  # The share of salient pixels that go to another object.
    embedding: float = 0.0  # Euclidean distance.

    def __str__(self) -> str:
        return (
            f"{self.changed_counts:.1%} of counts changed, scores differ by {self.scores:.4f}, "
            f"maps by {self.saliency:.4f}, boxes by {self.proposals:.4f}, "
            f"object masks by {self.object_logits:.4f}, embeddings by {self.embedding:.4f}"
        )


FLOAT_LIMIT = Drift(0.01, 0.005, 0.005, proposals=0.01, object_logits=0.01, embedding=0.01)
QUANTIZED_LIMIT = Drift(0.02, 0.04, 0.01, proposals=0.1, object_logits=0.04, embedding=0.25)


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
        pairs = list(zip(self._expected, actual, strict=True))
        if faults := {fault for pair in pairs for fault in _faults(*pair)}:
            raise DriftError(f"Refused {name}: {'; '.join(sorted(faults))}.")
        figures = [dataclasses.astuple(_differences(*map(agreed_photo, x))) for x in pairs]
        drift = Drift(*np.mean(figures, axis=0).tolist())
        summary = f"{name}: on {len(actual)} images, {drift}"
        if not all(np.less_equal(dataclasses.astuple(drift), dataclasses.astuple(limit))):
            raise DriftError(f"Refused {summary}. The limits: {limit}.")
        _log.info("%s; %.1f ms an image", summary, seconds * 1000)
        return seconds


def derived_outputs(info: ModelInfo) -> tuple[str, ...]:
    """What an export works out from the network's outputs."""
    boxes = ("boxes", "box_scores") if "proposals" in info.outputs else ()
    return ("count", *boxes) if "scores" in info.outputs else ()


def _faults(expected: Arrays, actual: Arrays) -> Iterator[str]:
    for name, array in actual.items():
        if not np.isfinite(array).all():
            yield f"its {name} are not finite"
        elif array.shape != expected.get(name, array).shape:
            yield f"its {name} have the wrong shape"
    if "count" in actual and actual["count"] != actual["scores"].argmax():
        yield "its count is not that of its scores"
    if "boxes" in actual:
        proposals = actual["proposals"]
        kept = kept_boxes(actual["count"], np.arange(len(proposals)), proposals[:, 4])
        given = np.column_stack([actual["boxes"], actual["box_scores"]])
        if np.abs(given - proposals * kept[:, None]).max() > 0.02:
            yield "its boxes are not the proposals that its count keeps"


def _differences(expected: Arrays, actual: Arrays) -> Drift:
    found = {}
    if (scores := expected.get("scores")) is not None:
        found["changed_counts"] = scores.max() - scores[actual["scores"].argmax()] > _NEAR_TIE
        found["scores"] = np.abs(scores - actual["scores"]).sum() / 2
    if maps := [name for name in ("saliency", "head_map") if name in expected]:
        found["saliency"] = max(np.abs(expected[name] - actual[name]).mean() for name in maps)
    if "embedding" in expected:
        found["embedding"] = np.linalg.norm(expected["embedding"] - actual["embedding"])
    if "proposals" in expected:
        found |= _object_differences(expected, actual)
    return Drift(**{name: float(value) for name, value in found.items()})


def _object_differences(expected: Arrays, actual: Arrays) -> dict[str, float]:
    """Each confident proposal is compared with its closest, since near ties can change places."""
    wanted, given = expected["proposals"], actual["proposals"]
    wanted = wanted[wanted[:, 4] > _CONFIDENT]
    invented = max(given[len(wanted) :, 4].max(initial=0) - 2 * _CONFIDENT, 0)
    if not len(wanted):
        return {"proposals": invented}
    misses = 1 - iou(wanted[:, :4], given[:, :4]) + np.abs(wanted[:, 4:] - given[:, 4])
    found = {"proposals": misses.min(axis=1).mean() + invented}
    if (logits := expected.get("object_logits")) is not None:
        step = len(expected["saliency"]) // len(logits)
        salient = expected["saliency"][step // 2 :: step, step // 2 :: step] > 0.5
        owners = actual["object_logits"][..., misses.argmin(axis=1)].argmax(axis=-1)
        moved = salient & (owners != logits[..., : len(wanted)].argmax(axis=-1))
        found["object_logits"] = moved.sum() / max(salient.sum(), 1)
    return found
