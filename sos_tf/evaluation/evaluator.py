"""Scores a model, or a folder of anyone's maps, on whichever labels a data set has."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import walk_photos
from sos_tf.evaluation.boxes import Comparison, box_metrics
from sos_tf.evaluation.counts import count_metrics
from sos_tf.evaluation.maps import MapMetrics
from sos_tf.evaluation.object_masks import MaskAp
from sos_tf.images import Photo, read_map
from sos_tf.labels.items import Item
from sos_tf.labels.mask_files import by_stem, file_of
from sos_tf.model import Model
from sos_tf.prediction import Prediction

Metrics = dict[str, Any]


def _each(
    items: Iterable[Item], score: Callable[[Item], None], on_error: Callable[[str], None]
) -> int:
    """Returns how many items failed."""
    failed = 0
    for item in items:
        try:
            score(item)
        except (ImageError, DataError) as error:
            on_error(f"{item.name}: {getattr(error, 'cause', error)}")
            failed += 1
    return failed


def evaluate_model(model: Model, items: Iterable[Item], on_error: Callable[[str], None]) -> Metrics:
    """Photos go one at a time, timed from the file to the full-size map, as in Xi et al."""
    maps, object_masks, seconds = MapMetrics(), MaskAp(), []
    scores, counts, detections, called_empty = [], [], [], []

    def score(item: Item) -> None:
        start = time.perf_counter()
        prediction = model.predict(item.image)
        saliency = prediction.saliency if "mask" in item.labels else None
        seconds.append(time.perf_counter() - start)
        if saliency is not None:
            maps.add(saliency, item.read_mask(prediction.photo.size))
            if prediction.count is not None and item.count is None:
                called_empty.append(prediction.count == 0)
        if prediction.scores is not None and item.count is not None:
            scores.append(prediction.scores)
            counts.append(item.count)
        if prediction.proposals is not None and item.objects is not None:
            detections.append(Comparison(prediction.proposals, prediction.count, item.objects))
        if prediction.boxes is not None and (item.is_segmented or item.count == 0):
            _add_object_masks(object_masks, prediction, item)

    results: Metrics = {"failed": _each(items, score, on_error)}
    if counts:
        results["counts"] = count_metrics(np.array(scores), np.array(counts))
    if maps.photos:
        results["maps"] = maps.result()
    if called_empty:
        results["called_empty"] = float(np.mean(called_empty))
    if detections:
        results["boxes"] = box_metrics(detections)
    if object_masks.objects:
        results["object_masks"] = object_masks.result()
    if not (counts or maps.photos or detections):
        raise DataError("No readable photo has a label for what the model gives.")
    return results | {"ms_per_image": 1000 * float(np.median(seconds))}


def _add_object_masks(metric: MaskAp, prediction: Prediction, item: Item) -> None:
    scores = [box.score for box in prediction.boxes or ()]
    if not item.is_segmented:  # Whatever is found is wrong, so its mask need not be made.
        metric.add(np.zeros((1, 1), int), scores, ())
        return
    size = prediction.photo.size
    truths, crowds = ((each.draw(size) for each in item.segments(x)) for x in (False, True))
    metric.add(np.asarray(prediction.object_ids), scores, truths, crowds)


def evaluate_maps(folder: Path, items: Iterable[Item], on_error: Callable[[str], None]) -> Metrics:
    """A photo's map is NAME or NAME_map in any image format, and is resized if need be."""
    files, maps = by_stem(walk_photos(folder), folder), MapMetrics()

    def score(item: Item) -> None:
        if "mask" not in item.labels:
            return
        file = file_of(item, files, ("_map", ""))
        if file is None:
            raise DataError(f"no map in {folder}")
        size = Photo(item.image).size
        maps.add(read_map(file, size), item.read_mask(size))

    failed = _each(items, score, on_error)
    if not maps.photos:
        raise DataError(f"No photo has both a mask and a map in {folder}.")
    return {"failed": failed, "maps": maps.result()}
