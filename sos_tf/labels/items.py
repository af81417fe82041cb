"""A labelled photo, as every kind of data set lists it."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.objects import Objects
from sos_tf.images import Photo, Size, read_mask
from sos_tf.labels.segments import Segment

LABELS = ("count", "mask", "objects")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
# SOS puts the source before a name, COCO 2014 puts the split there, and Roboflow adds a hash.
_RENAMING = re.compile(
    r"^((VOC|SUN|ImgNet|COCO)_)*((train|val|test)201\d_(?=\d{12}))?|_(?i:jpe?g|png)\.rf\.\w+$"
)


@dataclasses.dataclass(frozen=True)
class Annotation:
    """One labelled object or, in COCO's sense, a crowd: many objects that were not drawn apart.

    Its box is xmin, ymin, xmax, ymax, as shares of the photo's width and height.
    """

    box: tuple[float, ...]
    category: str = ""
    segment: Segment | None = None
    is_crowd: bool = False


@dataclasses.dataclass(frozen=True)
class Item:
    """A photo and whatever is known about it. `annotations` are what `objects` was made from."""

    name: str
    image: Path | bytes
    split: str = "train"
    count: int | None = None
    mask: Path | bytes | None = None
    objects: Objects | None = None
    annotations: tuple[Annotation, ...] = dataclasses.field(default=(), repr=False)
    heads: Objects | None = dataclasses.field(default=None, repr=False)  # Seldom all of them.

    @property
    def is_segmented(self) -> bool:
        """Whether it has objects, and each has a mask of its own."""
        return bool(self.annotations) and all(each.segment for each in self.annotations)

    def segments(self, crowds: bool = False) -> list[Segment]:
        """The masks of `objects`, in their order, or else those of the crowds."""
        own = self.annotations if self.is_segmented else ()
        return [each.segment for each in own if each.segment and each.is_crowd == crowds]

    @property
    def labels(self) -> tuple[str, ...]:
        """Which of `LABELS` it has."""
        has_mask = self.mask is not None or self.is_segmented
        has = (self.count is not None, has_mask, self.objects is not None)
        return tuple(itertools.compress(LABELS, has))

    def read_mask(self, photo_size: Size) -> np.ndarray:
        """bool [height, width]: the mask, checked against the size of its photo."""
        if self.mask is None and self.is_segmented:
            segments = self.segments() + self.segments(crowds=True)
            return functools.reduce(np.logical_or, (each.draw(photo_size) for each in segments))
        if self.mask is None:
            raise DataError(f"{self.name} has no mask.")
        name = self.mask if isinstance(self.mask, Path) else f"The mask of {self.name}"
        try:
            mask = read_mask(self.mask)
        except ImageError as error:
            raise DataError(f"{name}: {error}") from error
        if mask.shape[::-1] != photo_size:
            raise DataError(
                f"{name} is {mask.shape[1]}x{mask.shape[0]}, "
                f"but its photo is {photo_size[0]}x{photo_size[1]}."
            )
        return mask


def objects_in(
    photo: Path, boxes: Sequence[Sequence[float]], categories: Sequence[str] = ()
) -> Objects:
    """The objects of boxes in a photo's pixels, with the maxima exclusive."""
    size = size_of(photo)
    return Objects.from_pixels(boxes, size, categories) if size else Objects()


def size_of(photo: Path) -> Size | None:
    """None if it cannot be read. Whoever needs its pixels names it, and goes on with the others."""
    try:
        return Photo(photo).size
    except ImageError:
        return None


def box_fault(box: Sequence[float], size: Size, may_overhang: bool = False) -> str | None:
    """What is wrong with a box in pixels. One that is just over the photo's edge is sound.

    With `may_overhang` any is, for a file that shows by other means which frame its boxes are in.

    >>> box_fault((0.1, 0.2, 0.5, 0.9), (40, 30))
    'the box 0.1, 0.2, 0.5, 0.9 is in 0..1, not in pixels'
    """
    xmin, ymin, xmax, ymax = box
    (width, height), slack = size, max(2, max(size) / 100)
    name = f"the box {', '.join(f'{corner:g}' for corner in box)}"
    if not (xmin < xmax and ymin < ymax):
        return f"{name} is empty"
    if max(map(abs, box)) < 2 < max(size):
        return f"{name} is in 0..1, not in pixels"
    if may_overhang and np.isfinite(box).all():
        return None
    overshoot = max(-xmin, -ymin, xmax - width, ymax - height)
    if overshoot > slack or xmin >= width or ymin >= height or min(xmax, ymax) <= 0:
        return f"{name} is not within the photo, which a viewer shows as {width}x{height}"
    return None


def rotated(box: Sequence[float], degrees: float) -> tuple[float, ...]:
    """The extent of a box in pixels that is turned about its centre, as CVAT stores one.

    >>> [round(corner) for corner in rotated((0, 10, 30, 20), 90)]
    [10, 0, 20, 30]
    """
    if not degrees:
        return tuple(box)
    start, end = np.reshape(box, (2, 2))
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    sides = np.array([[cos, sin], [sin, cos]]) @ (end - start)
    return tuple((np.append(start + end - sides, start + end + sides) / 2).tolist())


def photo_key(name: str) -> str:
    """What identifies one photo across the public sets that rename it.

    >>> photo_key("images/VOC_000005.jpg"), photo_key("000005_jpg.rf.8f3a.jpg")
    ('000005', '000005')
    >>> photo_key("COCO_train2014_000000000009.jpg"), photo_key("train2017/000000000009.jpg")
    ('000000000009', '000000000009')
    """
    return _RENAMING.sub("", PurePosixPath(name).stem)
