"""What a record teaches, including the weak labels that masks and object boxes imply."""

import dataclasses

import numpy as np

from sos_tf.data.records import Record
from sos_tf.geometry import area, shared_area
from sos_tf.outputs import MANY

KINDS = {  # The categories of Zhang et al.'s Table 6, in PASCAL VOC's names.
    "animal": ("bird", "cat", "cow", "dog", "horse", "sheep"),
    "people": ("person",),
    "vehicle": ("aeroplane", "bicycle", "boat", "bus", "car", "motorbike", "train"),
}
# VOC categories that people often take for part of the scene.
_SCENERY = frozenset(("bottle", "chair", "diningtable", "pottedplant", "sofa", "tvmonitor"))
_NO_BOXES = np.zeros((0, 4), np.float32)


@dataclasses.dataclass(frozen=True)
class Sample:
    """A record, the range that its count lies in, and the boxes of objects in it."""

    record: Record
    fewest: int
    most: int
    boxes: np.ndarray | None = None
    salient: bool = False  # Whether the boxes are exactly the salient objects'.
    map_png: bytes | None = None  # A teacher's map, of any size, where the record has no mask.

    @property
    def has_mask(self) -> bool:
        """Whether its map is known, as that of a photo with no object is."""
        return self.record.blobs is not None or self.map_png is not None or not self.most


def counted(record: Record, count: int, boxes: np.ndarray | None = None) -> Sample:
    """A photo whose count is known."""
    boxes = boxes if count else _NO_BOXES
    return Sample(record, count, count, boxes, salient=boxes is not None)


def labelled(record: Record, objects: Record | None = None) -> Sample:
    """A record's own labels. `objects` is the same photo with the boxes of all its objects."""
    if record.count is not None:
        boxes = record.boxes
        if boxes is None and record.count and objects and objects.boxes is not None:
            boxes = _largest(objects.boxes, record.count)
            if boxes is None:
                return Sample(record, record.count, record.count, _by_size(objects.boxes))
        return counted(record, record.count, boxes)
    if record.blobs is None:
        return Sample(record, 0, MANY)
    # Objects that touch share a blob, so a mask only says "none" or "at least one".
    return Sample(record, 1, MANY) if len(record.blobs) else counted(record, 0)


def _by_size(boxes: np.ndarray) -> np.ndarray:
    return boxes[np.argsort(-area(boxes))]


def _largest(boxes: np.ndarray, count: int) -> np.ndarray | None:
    """The `count` largest boxes, if they stand well clear of the rest."""
    boxes = _by_size(boxes)
    if count == MANY:
        count = max(MANY, int(np.sum(area(boxes) >= 0.25 * area(boxes).max(initial=0))))
    areas = np.append(area(boxes), 0)
    return (
        boxes[:count] if 0 < count <= len(boxes) and areas[count] < areas[count - 1] / 2 else None
    )


def from_objects(record: Record) -> Sample:
    """A weak count from the boxes of all a photo's objects, salient or not.

    An object surely counts if it is large beside the largest, is not scenery and does not lie
    within a larger one, as a rider does. It may count unless it is tiny beside the largest.
    """
    assert record.boxes is not None
    boxes, areas = record.boxes, area(record.boxes)
    subject = np.array([name not in _SCENERY for name in record.categories], bool)
    top = areas[subject].max(initial=0)
    within = (shared_area(boxes, boxes) > 0.4 * areas[:, None]) & (areas > areas[:, None])
    sure = subject & (areas >= max(0.35 * top, 0.03)) & ~within[:, subject].any(axis=1)
    possible = areas >= 0.15 * top
    if not sure.any():
        return Sample(record, 0, MANY)
    fewest, most = min(int(sure.sum()), MANY), min(int(possible.sum()), MANY)
    return Sample(record, fewest, most, _by_size(boxes[possible]), salient=fewest == most)
