"""A record's training labels, including the weak labels that masks and object boxes imply."""

import dataclasses

import numpy as np

from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY
from sos_tf.data import prominence
from sos_tf.data.records import Record

KINDS = {  # The categories of Zhang et al.'s Table 6, in PASCAL VOC's names.
    "animal": ("bird", "cat", "cow", "dog", "horse", "sheep"),
    "people": ("person",),
    "vehicle": ("aeroplane", "bicycle", "boat", "bus", "car", "motorbike", "train"),
}
# How sure the prominence rule must be of each count. It is seldom very sure of a two or a three.
_SURE = (0.8, 0.8, 0.6, 0.6, 0.8)


@dataclasses.dataclass(frozen=True)
class Sample:
    """A record, the range that its count lies in, and objects in it."""

    record: Record
    fewest: int
    most: int
    objects: Objects = dataclasses.field(default_factory=Objects)
    salient: bool = False  # Whether the objects are exactly the salient ones.
    map_png: bytes | None = None  # A model's map, of any size, where the record has no mask.

    @property
    def has_mask(self) -> bool:
        """Whether its map is known. A count of 0 does not make it so.

        The map says where the likeliest subject is, and the count whether there is one. A map that
        is trained to be dark on scenes misses the subjects in them.
        """
        return self.record.blobs is not None or self.map_png is not None


def counted(record: Record, count: int, objects: Objects | None = None) -> Sample:
    """A photo whose count is known, with its salient objects if they are."""
    if count and objects:
        return Sample(record, count, count, objects, salient=True)
    return Sample(record, count, count, salient=not count)


def labelled(record: Record, annotated: Objects | None = None) -> Sample:
    """A record's own labels. `annotated` are all the photo's objects, salient or not."""
    if record.count is not None:
        if record.objects is not None or not (record.count and annotated):
            return counted(record, record.count, record.objects)
        ranked = annotated.largest_first()
        if largest := _clearly_largest(ranked, record.count):
            return counted(record, record.count, largest)
        return Sample(record, record.count, record.count, ranked)
    if record.objects:  # Boxes alone: the count follows from them.
        return counted(record, min(len(record.objects), MANY), record.objects.largest_first())
    if record.blobs is None:
        return Sample(record, 0, MANY)
    # Objects that touch share a blob, so a mask only says "none" or "at least one".
    return Sample(record, 1, MANY) if record.blobs else counted(record, 0)


def _clearly_largest(ranked: Objects, count: int) -> Objects | None:
    """The first `count` objects, if they stand well clear of the rest."""
    areas = np.pad(ranked.areas, (0, 1))
    if count == MANY:
        count = max(MANY, int(np.sum(areas >= 0.25 * areas[0])))
    return ranked[:count] if count <= len(ranked) and areas[count] < areas[count - 1] / 2 else None


def by_prominence(record: Record) -> Sample | None:
    """The count and salient objects that all a photo's boxes imply, if that is clear."""
    if not record.objects:  # Its subject may be of a kind that nobody drew boxes for.
        return None
    ranked = prominence.ranked(record.objects)
    assert ranked.scores is not None
    scores = prominence.count_scores(ranked.scores)
    if scores[count := int(scores.argmax())] < _SURE[count]:
        return None
    kept = max(MANY, int(np.sum(ranked.scores > 0.5))) if count == MANY else count
    return counted(record, count, ranked[:kept])
