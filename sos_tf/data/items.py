"""A labelled photo, as every kind of data set lists it."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from sos_tf.errors import DataError, ImageError
from sos_tf.images import Photo, Size, read_mask
from sos_tf.objects import Objects

LABELS = ("count", "mask", "objects")


@dataclasses.dataclass(frozen=True)
class Item:
    """A photo and whatever is known about it."""

    name: str
    image: Path | bytes
    split: str = "train"
    count: int | None = None
    mask: Path | bytes | None = None
    objects: Objects | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """Which of `LABELS` it has."""
        return tuple(label for label in LABELS if getattr(self, label) is not None)

    def read_mask(self, photo_size: Size) -> np.ndarray:
        """The mask, checked against the size of its photo."""
        assert self.mask is not None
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
    try:
        return Objects.from_pixels(boxes, Photo(photo).size, categories)
    except ImageError:  # Whoever reads its pixels names the photo, and goes on with the others.
        return Objects()


def photo_key(name: str) -> str:
    """What identifies one photo across the public sets that rename it.

    >>> photo_key("images/VOC_000005.jpg"), photo_key("000005_jpg.rf.8f3a.jpg")
    ('000005', '000005')
    """
    stem = PurePosixPath(name).stem
    return re.sub(r"^(VOC|SUN|ImgNet|COCO)_|_jpg\.rf\.\w+$", "", stem)
