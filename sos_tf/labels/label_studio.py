"""Label Studio has regions and no objects: it imports an object's box and polygons apart."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from sos_tf.core import geometry
from sos_tf.labels.items import Annotation
from sos_tf.labels.segments import Polygons, Rle, area

_SAME = 0.5  # The IoU of a box and a polygon's extent that makes them one object,
_WITHIN = 0.8  # or the share of that extent that lies in the box.
_SPECK = 0.1  # A further polygon in the box is a part if it is this small beside the first,
_GAIN = 0.05  # or if it adds this much to the IoU. Otherwise it is an object of its own.
_log = logging.getLogger(__name__)


def is_export(content: object) -> bool:
    """Whether it wrote this JSON: a COCO file, or the notes.json of a YOLO folder."""
    info = content.get("info") if isinstance(content, dict) else None
    return isinstance(info, dict) and info.get("contributor") == "Label Studio"


def as_objects(regions: Sequence[Annotation], photo: str) -> list[Annotation]:
    """A photo's regions, with each box and its polygon made one object again."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    boxes = [x for x in regions if not x.segment]
    outlines = [x for x in regions if isinstance(x.segment, Polygons)]
    if not (boxes and outlines):
        return list(regions)
    corners, extents = (np.array([x.box for x in each]) for each in (boxes, outlines))
    is_alike = np.array([[a.category == b.category for b in outlines] for a in boxes])
    fit = geometry.iou(corners, extents) * is_alike
    shared = geometry.shared_area(corners, extents)
    is_within = is_alike & (shared >= _WITHIN * geometry.area(extents))
    fit *= is_within | (fit >= _SAME)
    pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
    owners = {outline: box for box, outline in pairs if fit[box, outline]}
    parts = {box: _parts(outlines[outline]) for outline, box in owners.items()}
    objects = [x for x in regions if isinstance(x.segment, Rle)]
    for number in sorted(set(range(len(outlines))) - owners.keys()):
        own = _parts(outlines[number])
        holders = sorted(np.flatnonzero(is_within[:, number]), key=lambda box: -fit[box, number])
        whole = (x for x in holders if x in parts and _is_part(own, parts[x], corners[x]))
        if (box := next(whole, None)) is None:
            objects.append(outlines[number])
        else:
            parts[box] += own
            _log.info("%s: took a polygon with no box for a part of the object around it", photo)
    return objects + [
        dataclasses.replace(box, segment=Polygons(parts[number])) if number in parts else box
        for number, box in enumerate(boxes)
    ]


def _parts(outline: Annotation) -> list[np.ndarray]:
    assert isinstance(outline.segment, Polygons)
    return list(outline.segment.parts)


def _is_part(own: list[np.ndarray], others: list[np.ndarray], box: np.ndarray) -> bool:
    extents = np.array([Polygons(others).box, Polygons(others + own).box])
    without, together = geometry.iou(box[None], extents)[0]
    return together - without >= _GAIN or sum(map(area, own)) < _SPECK * sum(map(area, others))
