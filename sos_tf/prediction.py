"""What a model found in one photo."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from PIL import Image

from sos_tf.core.errors import ImageError, NoSubjectError, UsageError
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY, kept_boxes
from sos_tf.core.restoring import restored
from sos_tf.cutout.composing import Background, Colour, composed
from sos_tf.cutout.crops import best_crop
from sos_tf.cutout.foreground import unmixed
from sos_tf.cutout.layout import Layout
from sos_tf.cutout.matting import refine
from sos_tf.images import Photo, Size, Source, Window
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting import ownership
from sos_tf.selecting.insisting import insisting


class Box(NamedTuple):
    """An object's box in pixels, with the maxima exclusive."""

    xmin: int
    ymin: int
    xmax: int
    ymax: int
    score: float


class SalientObject:
    """One object in a photo. Its full-size arrays are made when first asked for.

    Attributes:
        box: Its box in pixels.
        score: How sure the model is of it, in 0..1.
    """

    def __init__(self, prediction: Prediction, number: int, box: Box) -> None:
        self._prediction, self._number = prediction, number
        self.box, self.score = box, box.score

    def __repr__(self) -> str:
        return f"SalientObject(box={self.box})"

    @functools.cached_property
    def alpha(self) -> np.ndarray:
        """uint8 [height, width]: its part of the prediction's alpha."""
        return self._prediction.alpha * (self._prediction._owners == self._number)

    @functools.cached_property
    def mask(self) -> np.ndarray:
        """bool [height, width]: its part of the prediction's mask, which no other object has."""
        return self._prediction.mask & (self._prediction._owners == self._number)

    def cutout(
        self, background: Colour | Source | None = None, trim: float | None = None
    ) -> Image.Image:
        """This object alone, as `Prediction.cutout` gives them all."""
        return self._prediction._cutout(self.alpha, Background(background), trim)


class Prediction:
    """Results in the frame that a viewer shows. One that the model lacks is None.

    Full-size maps are made when first asked for.

    Attributes:
        path: The photo's path, if it was given as one.
        error: Why the photo could not be read, if so. Every result then raises it.
    """

    def __init__(
        self, path: str | None, result: tuple[Photo, Arrays] | ImageError, threads: int = 1
    ) -> None:
        self.path, self._result, self._threads = path, result, threads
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
    def proposals(self) -> Objects | None:
        """Every box that the model proposes, best first, whatever the count."""
        proposals = self.outputs.get("proposals")
        return None if proposals is None else Objects.from_proposals(proposals)

    @functools.cached_property
    def _kept(self) -> Objects:
        if (proposals := self.proposals) is None:
            return Objects()
        return proposals[kept_boxes(self.count, np.arange(len(proposals)), proposals.scores)]

    @property
    def _logits(self) -> np.ndarray:
        if (logits := self.outputs.get("object_logits")) is None:
            return ownership.box_logits(self._kept)
        return logits.transpose(2, 0, 1)[: len(self._kept)]

    @functools.cached_property
    def _owners(self) -> np.ndarray:
        return ownership.owners(self._logits, self.photo.size)

    @functools.cached_property
    def _coarse_owners(self) -> np.ndarray:
        return ownership.owners(self._logits, self.outputs["saliency"].shape[::-1])

    @functools.cached_property
    def boxes(self) -> list[Box] | None:
        """Best first: none for a count of 0, at most N for 1 to 3, the confident ones for 4+."""
        if self.proposals is None:
            return None
        corners, scores = self._kept.pixel_boxes(self.photo.size), np.asarray(self._kept.scores)
        rows = zip(corners.tolist(), scores.tolist(), strict=True)
        return [Box(xmin, ymin, xmax, ymax, score) for (xmin, ymin, xmax, ymax), score in rows]

    @property
    def objects(self) -> list[SalientObject] | None:
        """One for each of `boxes`. Their masks make up `mask`."""
        # Not cached: they refer to this prediction, and a cycle would keep its photo in memory.
        boxes = self.boxes
        return None if boxes is None else [SalientObject(self, *pair) for pair in enumerate(boxes)]

    @property
    def object_ids(self) -> np.ndarray | None:
        """uint8 [height, width]: 0 outside the mask, 1 on the first object, 2 on the second..."""
        return None if self.proposals is None else (self._owners + 1) * self.mask

    def coarse_objects(self, size: Size) -> Objects:
        """The objects with masks of any size, straight from the network: quick, and not refined."""
        subject, numbers = self.subject, np.arange(len(self._kept))[:, None, None]
        if subject is None:
            return self._kept
        masks = (ownership.owners(self._logits, size) == numbers) & (restored(subject, size) > 0.5)
        return dataclasses.replace(self._kept, masks=masks)

    @functools.cached_property
    def saliency(self) -> np.ndarray | None:
        """float32 [height, width] in 0..1, never stretched to full range."""
        small = self.outputs.get("saliency")
        return None if small is None else restored(small, self.photo.size)

    @functools.cached_property
    def subject(self) -> np.ndarray | None:
        """The map at the network's resolution, made to agree with the objects at a cut of 0.5."""
        small = self.outputs.get("saliency")
        if small is None or self.count is None:
            return small
        if not self.count:
            return 0 * small
        levelled = ownership.levelled(small, self._kept, self._coarse_owners)
        is_exact = self.count < MANY and len(self._kept) > 0  # A crowd can outnumber its boxes.
        return ownership.without_strays(levelled, self._kept) if is_exact else levelled

    @functools.cached_property
    def alpha(self) -> np.ndarray | None:
        """uint8 [height, width]: the mask with soft edges, which follow the full-size photo's.

        No pixel is more opaque than it is in the photo.
        """
        if (subject := self.subject) is None:
            return None
        alpha, opacity = refine(subject, self.photo, self._threads), self.photo.opacity()
        if len(self._kept) > 1:
            ownership.restore_lost(alpha, (self._coarse_owners + 1) * (subject > 0.5))
        return alpha if opacity is None else np.minimum(alpha, opacity)

    def with_subject(self) -> Prediction:
        """This prediction, or if it has no object the likeliest one that has.

        Raises:
            NoSubjectError: The map offers none.
            UsageError: The model gives no map.
        """
        if (subject := self.subject) is None:
            raise UsageError("A cut-out needs a model that gives a map.")
        if subject.max() > 0.5:
            return self
        if (outputs := insisting(self.outputs)) is None:
            raise NoSubjectError(path=self.path)
        return Prediction(self.path, (self.photo, outputs), self._threads)

    def cutout(
        self, background: Colour | Source | None = None, trim: float | None = None
    ) -> Image.Image:
        """The subject on transparency, as RGBA. For a count of 0 it is that of `with_subject`.

        Args:
            background: A colour, "blur" or a picture. The result is RGB if that is opaque.
            trim: If given, crop to the subject, leaving this share of its longer side around it.

        Raises:
            NoSubjectError: There is nothing to cut out.
        """
        behind, found = Background(background), self.with_subject()
        return found._cutout(np.asarray(found.alpha), behind, trim)

    def _cutout(self, alpha: np.ndarray, background: Background, trim: float | None) -> Image.Image:
        if not alpha.any():
            raise NoSubjectError(path=self.path)
        image = unmixed(self.photo.pixels(), alpha)
        return composed([(image, self.photo)], background, Layout(trim))[0]

    def crop_box(
        self, aspect: float, margin: float | None = None, pad: bool = False
    ) -> Window | None:
        """xmin, ymin, xmax, ymax of the crop that best keeps the objects, heads first.

        Args:
            aspect: Its width over its height.
            margin: If given, zoom in on the objects, leaving this share of their size around them.
            pad: Whether to reach beyond the photo rather than cut the objects.
        """
        if (subject := self.subject) is None:
            return None
        return best_crop(subject, self.photo.size, aspect, margin, self._coarse_owners, pad)

    @functools.cached_property
    def mask(self) -> np.ndarray | None:
        """bool [height, width]; empty when the count is 0."""
        if self.alpha is None:
            return None
        top = self.alpha.max()  # Below half only for a subject that is translucent all over.
        return self.alpha > (127 if top > 127 else top // 2)
