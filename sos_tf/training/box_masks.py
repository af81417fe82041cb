"""Masks for objects that have only a box: a model draws each one in a close crop around it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image

from sos_tf.core.geometry import iou
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.core.restoring import restored
from sos_tf.data.labels import Sample
from sos_tf.data.records import Record
from sos_tf.data.shard_index import MASK_SIZE
from sos_tf.images import Photo
from sos_tf.training.model_labels import as_png, from_png, label_pictures

_CONTEXT = 0.12  # What a crop shows on each side of its box, as a share of the box's size.
_SLACK = 0.02  # How far a mask may reach outside its box, likewise.
_MIN_IOU = 0.75  # Between a box and the extent of its mask, or the model drew something else.
_CANVAS = (448, 448)


def with_drawn_masks(model_name: str, samples: Sequence[Sample]) -> list[Sample]:
    """The samples, with a map and object masks wherever the model fills every salient box."""
    crops = {
        _key(sample, box): functools.partial(_crop, sample.record, window)
        for sample in filter(_lacks_masks, samples)
        for box, window in zip(sample.objects.boxes, _grown(sample.objects, _CONTEXT), strict=True)
    }
    maps = {k: x.map_png for k, x in zip(crops, label_pictures(model_name, crops), strict=True)}
    return [
        with_masks(sample, [maps[_key(sample, box)] for box in sample.objects.boxes])
        if _lacks_masks(sample)
        else sample
        for sample in samples
    ]


def with_masks(sample: Sample, crop_maps: Sequence[bytes | None]) -> Sample:
    """Puts the maps of a sample's crops in their places. If one is poor, none is used."""
    objects, planes = sample.objects, []
    places = zip(
        objects.pixel_boxes(_CANVAS),
        _grown(objects, _CONTEXT),
        _grown(objects, _SLACK),
        strict=True,
    )
    for png, (box, window, limit) in zip(crop_maps, places, strict=True):
        if png is None:
            return sample
        whole, plane = np.zeros((2, *_CANVAS), np.float32)
        whole[_region(window)] = restored(from_png(png), tuple(window[2:] - window[:2]))
        plane[_region(limit)] = whole[_region(limit)]
        extent = Image.fromarray(plane > 0.5).getbbox()
        if not extent or iou(np.array([extent]), box[None]) < _MIN_IOU:
            return sample
        planes.append(plane)
    if len(planes) > 1:
        masks = np.stack([restored(plane, MASK_SIZE) > 0.5 for plane in planes])
        objects = dataclasses.replace(objects, masks=masks)
    return dataclasses.replace(sample, objects=objects, map_png=as_png(np.max(planes, axis=0)))


def _lacks_masks(sample: Sample) -> bool:
    return sample.salient and 0 < len(sample.objects) <= MAX_BOXES and not sample.has_mask


def _key(sample: Sample, box: np.ndarray) -> str:
    return f"{sample.record.key}:{box.tolist()}"


def _grown(objects: Objects, share: float) -> np.ndarray:
    """[n, 4] larger boxes, in the canvas's pixels."""
    sides = objects.boxes[:, 2:] - objects.boxes[:, :2]
    boxes = objects.boxes + share * np.hstack([-sides, sides])
    return Objects(boxes.clip(0, 1)).pixel_boxes(_CANVAS)


def _region(box: np.ndarray) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])


def _crop(record: Record, window: np.ndarray) -> Image.Image:
    image = Photo(record.image()).rgb()
    return image.crop(Objects.from_pixels(window, _CANVAS).pixel_boxes(image.size)[0].tolist())
