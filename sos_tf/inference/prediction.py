"""What a model found in one photo."""

import functools
from typing import NamedTuple

import numpy as np

from sos_tf.errors import ImageError
from sos_tf.images import Photo
from sos_tf.inference.crops import Window, best_crop
from sos_tf.inference.matting import refine
from sos_tf.inference.restoring import restored
from sos_tf.inference.runtime import Arrays
from sos_tf.outputs import kept_boxes


class Box(NamedTuple):
    """An object's box in pixels, with the maxima exclusive."""

    xmin: int
    ymin: int
    xmax: int
    ymax: int
    score: float


class Prediction:
    """Results in the frame that a viewer shows. One that the model lacks is None.

    Full-size maps are made when first asked for.

    Attributes:
        path: The photo's path, if it was given as one.
        error: Why the photo could not be read, if so. Every result then raises it.
    """

    def __init__(self, path: str | None, result: tuple[Photo, Arrays] | ImageError) -> None:
        self.path, self._result = path, result
        self.error = result if isinstance(result, ImageError) else None

    def __repr__(self) -> str:
        found = f"error={self.error.cause!r}" if self.error else f"count={self.count}"
        return f"Prediction(path={self.path!r}, {found})"

    def _checked(self) -> tuple[Photo, Arrays]:
        if isinstance(self._result, ImageError):
            raise self._result
        return self._result

    @property
    def photo(self) -> Photo:
        """The photo; `photo.rgb()` gives its upright pixels."""
        return self._checked()[0]

    @property
    def outputs(self) -> Arrays:
        """The network's own outputs, at its own resolution."""
        return self._checked()[1]

    @property
    def width(self) -> int:
        """In pixels."""
        return self.photo.size[0]

    @property
    def height(self) -> int:
        """In pixels."""
        return self.photo.size[1]

    @property
    def scores(self) -> np.ndarray | None:
        """The probabilities of 0, 1, 2, 3 and 4 or more objects."""
        return self.outputs.get("scores")

    @property
    def count(self) -> int | None:
        """The likeliest count, where 4 means "4 or more"."""
        return None if self.scores is None else int(self.scores.argmax())

    @property
    def embedding(self) -> np.ndarray | None:
        """A unit vector that is close for photos of like things."""
        return self.outputs.get("embedding")

    @functools.cached_property
    def boxes(self) -> list[Box] | None:
        """Best first: none for a count of 0, at most N for 1 to 3, the confident ones for 4+."""
        if (proposals := self.outputs.get("proposals")) is None:
            return None
        kept = proposals[kept_boxes(self.count, np.arange(len(proposals)), proposals[:, 4])]
        size = np.array(self.photo.size)
        low = np.rint(kept[:, :2] * size).clip(0, size - 1)
        high = np.rint(kept[:, 2:4] * size).clip(low + 1, size)
        rows = zip(np.hstack([low, high]).astype(int).tolist(), kept[:, 4].tolist(), strict=True)
        return [Box(xmin, ymin, xmax, ymax, score) for (xmin, ymin, xmax, ymax), score in rows]

    @functools.cached_property
    def saliency(self) -> np.ndarray | None:
        """float32 [height, width] in 0..1, never stretched to full range."""
        small = self.outputs.get("saliency")
        return None if small is None else restored(small, self.photo.size)

    @property
    def subject(self) -> np.ndarray | None:
        """The map at the network's resolution, made to agree with the count at a cut of 0.5."""
        small = self.outputs.get("saliency")
        if small is None or self.count is None:
            return small
        return small / max(float(small.max()), 1e-6) if self.count else np.zeros_like(small)

    @functools.cached_property
    def alpha(self) -> np.ndarray | None:
        """uint8 [height, width]: the mask with soft edges, which follow the full-size photo's."""
        subject = self.subject
        return None if subject is None else refine(subject, self.photo)

    def crop_box(self, aspect: float, margin: float | None = None) -> Window | None:
        """xmin, ymin, xmax, ymax of the crop that best keeps the objects.

        Args:
            aspect: Its width over its height.
            margin: If given, zoom in on the objects, leaving this share of their size around them.
        """
        subject = self.subject
        return None if subject is None else best_crop(subject, self.photo.size, aspect, margin)

    @functools.cached_property
    def mask(self) -> np.ndarray | None:
        """bool [height, width]; empty when the count is 0."""
        return None if self.alpha is None else self.alpha > 127
