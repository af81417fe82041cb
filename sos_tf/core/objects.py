"""The objects in one photo: one type for labels and predictions."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sos_tf.core.errors import DataError
from sos_tf.core.geometry import area

# One for each object, best first. Neighbours differ in brightness too, for colour-blind readers.
COLOURS = (
    (255, 40, 130),
    (86, 180, 233),
    (240, 228, 66),
    (0, 158, 115),
    (230, 159, 0),
    (0, 114, 178),
    (213, 94, 0),
    (255, 255, 255),
)


@dataclasses.dataclass(frozen=True, eq=False)
class Objects:
    """The same n objects in every field. Indexing with a slice or an array picks some of them.

    Attributes:
        boxes: float32 [n, 4]: xmin, ymin, xmax, ymax, as shares of the photo's width and height.
        scores: float32 [n], or None for labels.
        masks: bool [n, rows, columns], each covering the whole photo at any resolution, or None.
        categories: n names, or none at all.

    >>> pair = Objects.from_pixels([[0, 0, 10, 20], [10, 0, 40, 20]], (40, 20))
    >>> pair.largest_first()[:1].boxes.tolist()
    [[0.25, 0.0, 1.0, 1.0]]
    """

    boxes: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros((0, 4), np.float32))
    scores: np.ndarray | None = None
    masks: np.ndarray | None = None
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        boxes, number = np.asarray(self.boxes, np.float32), len(self.boxes)
        object.__setattr__(self, "boxes", boxes)
        if boxes.shape != (number, 4):
            raise DataError(f"Boxes must be [n, 4], not {list(boxes.shape)}.")
        low, high = boxes[:, :2], boxes[:, 2:]
        if not ((low >= 0) & (low <= high) & (high <= 1)).all():
            raise DataError(f"Boxes must be xmin, ymin, xmax, ymax in 0..1, not {boxes.tolist()}.")
        scores, masks = self.scores, self.masks
        if scores is not None and (scores.shape != (number,) or not np.isfinite(scores).all()):
            raise DataError(f"Scores must be {number} finite numbers, not {scores.tolist()}.")
        if masks is not None and (masks.ndim, len(masks), masks.dtype) != (3, number, bool):
            raise DataError(f"Masks must be bool [{number}, rows, columns], not {masks.shape}.")
        if len(self.categories) not in (0, number):
            raise DataError(f"{number} objects cannot have {len(self.categories)} categories.")

    @classmethod
    def from_pixels(
        cls, boxes: ArrayLike, size: tuple[int, int], categories: Sequence[str] = ()
    ) -> Objects:
        """Boxes in pixels, with the maxima exclusive, cut to a photo of this width and height."""
        shares = np.reshape(boxes, (-1, 4)) / np.tile(size, 2)
        return cls(shares.clip(0, 1), categories=tuple(categories))

    @classmethod
    def from_proposals(cls, proposals: np.ndarray) -> Objects:
        """A network's [n, 5] boxes with scores, which quantising can leave just out of range."""
        low = proposals[:, :2].clip(0, 1)
        return cls(np.hstack([low, proposals[:, 2:4].clip(low, 1)]), proposals[:, 4])

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: slice | np.ndarray) -> Objects:
        scores, masks = (None if x is None else x[chosen] for x in (self.scores, self.masks))
        names = tuple(np.array(self.categories)[chosen].tolist()) if self.categories else ()
        return Objects(self.boxes[chosen], scores, masks, names)

    def __repr__(self) -> str:
        """Exact, as it tells whether a data set's labels have changed."""
        scores = None if self.scores is None else self.scores.tolist()
        masks = None if self.masks is None else self.masks.sum(axis=(1, 2)).tolist()
        return f"Objects({self.boxes.tolist()}, {scores=}, mask_areas={masks}, {self.categories})"

    @property
    def areas(self) -> np.ndarray:
        """[n]: the share of the photo that each box covers."""
        return area(self.boxes)

    def largest_first(self) -> Objects:
        """The same objects, by the area of their boxes."""
        return self[np.argsort(-self.areas, kind="stable")]

    def pixel_boxes(self, size: tuple[int, int]) -> np.ndarray:
        """int [n, 4] boxes in a photo of this width and height, each at least one pixel wide."""
        sides = np.array(size)
        low = np.rint(self.boxes[:, :2] * sides).clip(0, sides - 1)
        return np.hstack([low, np.rint(self.boxes[:, 2:] * sides).clip(low + 1, sides)]).astype(int)

    def ids(self) -> np.ndarray:
        """uint8 [rows, columns]: the object, from 1, whose mask alone holds a pixel, or 0."""
        if self.masks is None or not len(self):
            return np.zeros((1, 1), np.uint8)
        return ((self.masks.argmax(axis=0) + 1) * (self.masks.sum(axis=0) == 1)).astype(np.uint8)
