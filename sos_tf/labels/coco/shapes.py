"""One entry of a COCO file's annotations: its box, its mask and its category."""

import dataclasses
from typing import Any

import numpy as np

from sos_tf.images import Size
from sos_tf.labels.items import Annotation, box_fault, rotated
from sos_tf.labels.segments import Polygons, Rle, Segment

# Whether x and y are reversed, after changing places, for each EXIF orientation that is sideways.
_SIDEWAYS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def key(number: object) -> str:
    """The same for 1, 1.0 and "1"."""
    return str(number).removesuffix(".0")


def same_shape(first: Size, second: Size) -> bool:
    """Whether one is the other resized, give or take a rounded pixel."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def annotation_of(entry: dict[str, Any], size: Size, names: dict[str, str]) -> Annotation:
    """The object of an entry whose numbers are pixels of a picture of `size`."""
    segment = _segment(entry.get("segmentation"), size)
    if entry.get("bbox") or segment is None:
        if len(entry["bbox"]) != 4:
            raise ValueError("its bbox is not x, y, width and height")
        x, y, width, height = map(float, entry["bbox"])
        corners: tuple[float, ...] = (x, y, x + width, y + height)
        if width and height and (fault := box_fault(corners, size, may_overhang=True)):
            raise ValueError(fault)
        attributes = entry.get("attributes")  # CVAT's.
        if isinstance(attributes, dict) and segment is None:
            corners = rotated(corners, float(attributes.get("rotation") or 0))
        box = tuple(np.divide(corners, size * 2).tolist())
    else:
        box = segment.box
    category = key(entry.get("category_id", ""))
    # CVAT, whose annotations have attributes, calls every painted mask a crowd.
    is_painted = isinstance(segment, Rle) and "attributes" in entry
    is_crowd = bool(int(entry.get("iscrowd") or 0)) and not is_painted
    return Annotation(box, names.get(category, category), segment, is_crowd)


def _segment(given: Any, size: Size) -> Segment | None:
    if not given:
        return None
    if isinstance(given, dict):
        rle = Rle.from_coco(given)
        if not same_shape(rle.size, size):
            raise ValueError(f"its RLE is {rle.size[0]}x{rle.size[1]}, unlike its image")
        return rle
    parts = [np.array(part, float) for part in (given if isinstance(given[0], list) else [given])]
    if any(part.size % 2 or not np.isfinite(part).all() for part in parts):
        raise ValueError("its polygon is not pairs of x and y")
    polygons = [part.reshape(-1, 2) / size for part in parts if part.size >= 6]
    return Polygons(polygons) if polygons else None


def upright(annotation: Annotation, size: Size, orientation: int) -> Annotation:
    """An annotation from a tool that ignores EXIF, in the frame that a viewer shows."""
    reverse, segment = _SIDEWAYS[orientation], annotation.segment

    def turned(points: np.ndarray) -> np.ndarray:
        return np.where(reverse, 1 - points[:, ::-1], points[:, ::-1])

    if isinstance(segment, Rle):
        segment = Rle.of(np.flip(segment.draw(size).T, tuple(np.flatnonzero(reverse[::-1]))))
    elif segment:
        segment = Polygons(list(map(turned, segment.parts)))
    box = Polygons([turned(np.reshape(annotation.box, (2, 2)))]).box
    return dataclasses.replace(annotation, box=box, segment=segment)
