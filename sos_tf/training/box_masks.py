"""The map and the masks of a photo's salient boxes: from their polygons, or drawn by SAM."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy import special

from sos_tf.core.geometry import iou
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.core.restoring import resized
from sos_tf.data.labels import Sample
from sos_tf.data.shard_index import MASK_SIZE
from sos_tf.images import Photo
from sos_tf.training import sam
from sos_tf.training.label_store import ModelLabel, as_png, stored_labels

SIDE = 512  # Of the square that SAM sees.
_CANVAS = (448, 448)
_SLACK = 4  # How many pixels of it a mask may reach outside its box.
_STEEPNESS = 3  # SAM's logits are this much softer than an edge in a mask that people drew.
_MIN_SCORE = 0.6  # Of a mask's predicted IoU, and of the IoU between its extent and its box.
_log = logging.getLogger(__name__)


def with_polygons(samples: Sequence[Sample]) -> list[Sample]:
    """The samples, with the map of their salient objects wherever the record outlines each."""
    outlined = [x for x in samples if x.record.objects and x.record.objects.masks is not None]
    return _with_masks(samples, outlined, "polygons", lambda: _from_polygons)


def with_sam_masks(samples: Sequence[Sample]) -> list[Sample]:
    """The samples, with a map and object masks wherever SAM fills every salient box."""
    name = f"sam2.1-hiera-tiny-{SIDE}"
    return _with_masks(samples, samples, name, lambda: functools.partial(_drawn, sam.Sam(SIDE)))


def _with_masks(
    samples: Sequence[Sample],
    offered: Sequence[Sample],
    maker: str,
    start: Callable[[], Callable[[Sample], ModelLabel]],
) -> list[Sample]:
    lacking = {
        _key(x): x
        for x in offered
        if x.salient and 0 < len(x.objects) <= MAX_BOXES and not x.has_mask
    }
    found = stored_labels(maker, lacking, start)
    good = {key: label for key, label in found.items() if label.scores.min() >= _MIN_SCORE}
    if lacking:
        _log.info("Masks from %s: kept in %d of %d photos", maker, len(good), len(lacking))

    def masked(sample: Sample) -> Sample:
        if not (label := good.get(_key(sample))):
            return sample
        objects = dataclasses.replace(sample.objects, masks=label.objects.masks)
        return dataclasses.replace(sample, objects=objects, map_png=label.map_png)

    return list(map(masked, samples))


def _key(sample: Sample) -> str:
    return f"{sample.record.key}:{sample.objects.boxes.tolist()}"


def _from_polygons(sample: Sample) -> ModelLabel:
    item = sample.record.item()
    assert item.objects is not None
    own, segments = iou(sample.objects.boxes, item.objects.boxes).argmax(axis=1), item.segments()
    planes = np.array([segments[number].draw(_CANVAS) for number in own], np.float32)
    return _label(sample.objects, planes, np.ones(len(planes)))


def _drawn(model: sam.Sam, sample: Sample) -> ModelLabel:
    logits, quality = model(Photo(sample.record.image()), sample.objects.boxes)
    planes, fits = np.zeros((len(logits), *_CANVAS), np.float32), np.zeros(len(logits))
    for number, box in enumerate(sample.objects.pixel_boxes(_CANVAS)):
        (left, top), (right, bottom) = (box[:2] - _SLACK).clip(0), box[2:] + _SLACK
        inside = np.s_[top:bottom, left:right]
        planes[number][inside] = special.expit(
            _STEEPNESS * resized(logits[number], _CANVAS)[inside]
        )
        if extent := Image.fromarray(planes[number] > 0.5).getbbox():
            fits[number] = iou(np.array([extent]), box[None]).item()
    return _label(sample.objects, planes, np.minimum(quality, fits))


def _label(objects: Objects, planes: np.ndarray, scores: np.ndarray) -> ModelLabel:
    """A pixel that two masks share goes to the smaller one, such as a child in someone's arms.

    A mask that loses most of its pixels in that way was another object's.
    """
    masks = np.stack([resized(plane, MASK_SIZE) > 0.5 for plane in planes])
    areas, taken = masks.sum(axis=(1, 2)), np.zeros(MASK_SIZE, bool)
    for number in np.argsort(areas):
        masks[number] &= ~taken
        taken |= masks[number]
    is_own = masks.sum(axis=(1, 2)) >= 0.4 * areas
    drawn = Objects(objects.boxes, masks=masks)
    return ModelLabel(scores * is_own, drawn, as_png(planes.sum(axis=0).clip(max=1)))
