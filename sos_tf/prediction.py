"""What a model found in one photo."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from sos_tf.core.errors import ImageError, NoSubjectError, UsageError
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY
from sos_tf.core.prompts import DROP, KEEP
from sos_tf.core.restoring import restored
from sos_tf.core.selection import CELLS, SPECK, Selection
from sos_tf.cutout.composing import Background, Colour, composed, own_alpha
from sos_tf.cutout.crops import best_crop
from sos_tf.cutout.foreground import estimate_foreground
from sos_tf.cutout.heads import focus
from sos_tf.cutout.layout import Layout
from sos_tf.cutout.matting import refine
from sos_tf.images import ImageSource, Photo, Size, Window
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting import prompted, salient
from sos_tf.selecting.outline import Outliner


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
        self,
        background: Colour | ImageSource | None = None,
        trim: float | None = None,
        *,
        size: Size | None = None,
        fill: float | None = None,
        shadow: bool = False,
    ) -> Image.Image:
        """This object alone, as `Prediction.cutout` gives them all."""
        behind, layout = Background(background), Layout(trim, size, fill, shadow)
        return self._prediction._cutout(self.alpha, behind, layout)


class Prediction:
    """Results in the frame that a viewer shows. One that the model lacks is None.

    Full-size maps are made when first asked for.

    Attributes:
        path: The photo's path, if it was given as one.
        error: Why the photo could not be read, if so. Every result then raises it.
    """

    def __init__(
        self,
        path: str | None,
        result: tuple[Photo, Arrays] | ImageError,
        threads: int = 1,
        outlined: bool = False,
    ) -> None:
        self.path, self._result, self._threads, self._outlined = path, result, threads, outlined
        self.error = result if isinstance(result, ImageError) else None
        self._given: Selection | None = None  # In place of the network's own.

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
        """The likeliest count, where 4 means "4 or more". After `select`, the objects chosen."""
        if self.scores is None:
            return None
        return min(len(self._given.objects), MANY) if self._given else int(self.scores.argmax())

    @property
    def embedding(self) -> np.ndarray | None:
        """A unit vector that is close for photos of like things."""
        return self.outputs.get("embedding")

    @functools.cached_property
    def proposals(self) -> Objects | None:
        """Every box that the model proposes, best first, whatever the count."""
        proposals = self.outputs.get("proposals")
        return None if proposals is None else Objects.from_proposals(proposals)

    @property
    def _is_prompted(self) -> bool:
        return bool(self._given and self._given.prompt)

    @functools.cached_property
    def _kept(self) -> Objects:
        return self._given.objects if self._given else salient.kept_objects(self.outputs)

    @functools.cached_property
    def _quick(self) -> Selection | None:
        """The selection before the outline model redraws it."""
        return self._given or (
            salient.salient(self.outputs) if "saliency" in self.outputs else None
        )

    @functools.cached_property
    def _outliner(self) -> Outliner:
        return Outliner(self.photo, self._threads)

    @functools.cached_property
    def selection(self) -> Selection | None:
        """The objects with soft masks, before their edges are refined at the photo's size."""
        quick = self._quick
        if (
            quick
            and self._outlined
            and not (quick.prompt or quick.quality)
            and quick.subject.max() > 0.5
        ):
            return self._outliner.redrawn(quick)
        return quick

    @property
    def quality(self) -> float | None:
        """The mask's predicted IoU, if the outline model drew it."""
        selection = self.selection if self._outlined else self._given
        return None if selection is None else selection.quality

    @functools.cached_property
    def _owners(self) -> np.ndarray:
        assert self.selection is not None
        return self.selection.owners(self.photo.size)

    @functools.cached_property
    def boxes(self) -> list[Box] | None:
        """Best first: none for a count of 0, N for 1 to 3, and from four to eight for 4+."""
        if self.proposals is None and not self._is_prompted:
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
        return None if self.boxes is None else (self._owners + 1) * self.mask

    def coarse_objects(self, size: Size) -> Objects:
        """The objects with masks of any size, whose edges are not refined."""
        return self._kept if self.selection is None else self.selection.masked_objects(size)

    @functools.cached_property
    def saliency(self) -> np.ndarray | None:
        """float32 [height, width] in 0..1, never stretched to full range."""
        small = self.outputs.get("saliency")
        return None if small is None else restored(small, self.photo.size)

    @property
    def subject(self) -> np.ndarray | None:
        """The map at the network's resolution, made to agree with the objects at a cut of 0.5."""
        return None if self._quick is None else self._quick.subject

    @functools.cached_property
    def alpha(self) -> np.ndarray | None:
        """uint8 [height, width]: the mask with soft edges, which follow the full-size photo's.

        No pixel is more opaque than it is in the photo.
        """
        if self.selection is None:
            return None
        alpha, opacity = refine(self.selection, self.photo, self._threads), self.photo.opacity()
        return alpha if opacity is None else np.minimum(alpha, opacity)

    def with_selection(self, selection: Selection) -> Prediction:
        """A new prediction whose count, objects, mask, cut-out and crop follow `selection`."""
        other = Prediction(self.path, self._checked(), self._threads, self._outlined)
        other._given, other._outliner = selection, self._outliner
        return other

    def with_subject(self) -> Prediction:
        """This prediction, or if it has no object the likeliest one that has.

        Raises:
            NoSubjectError: The map offers none, or clicks have dropped everything.
            UsageError: The model gives no map.
        """
        if (subject := self.subject) is None:
            raise UsageError("A cut-out needs a model that gives a map.")
        if subject.max() > 0.5:
            return self
        if self._given or (selection := salient.likeliest(self.outputs)) is None:
            raise NoSubjectError(path=self.path)
        return self.with_selection(selection)

    def with_own_alpha(self) -> Prediction:
        """This prediction, or if an uncorrected picture is a cut-out already, one of its alpha."""
        return self if self._is_prompted else self.select(mask=own_alpha(self.photo))

    def prepare(self) -> None:
        """Encodes the photo for `select` now, so that the first click is as quick as the others."""
        _ = self._outliner.encoding

    def select(
        self,
        box: Sequence[float] | None = None,
        keep: Iterable[Sequence[float]] = (),
        drop: Iterable[Sequence[float]] = (),
        mask: np.ndarray | None = None,
    ) -> Prediction:
        """A new prediction with a corrected mask. Calls chain, and the photo is encoded once.

        Args:
            box: x0, y0, x1, y1 in pixels. The thing in it takes the current mask's place.
            keep: The x and y of pixels that belong in the mask.
            drop: Those of pixels that do not.
            mask: bool or uint8 [height, width]: an alpha of one's own, in the current mask's place.

        Raises:
            UsageError: A point or the box is outside the photo, or the mask has another size.
        """
        size = self.photo.size
        clicks = prompted.clicks_in(size, keep, KEEP) + prompted.clicks_in(size, drop, DROP)
        if box is not None:
            selection = prompted.boxed(self._outliner, prompted.box_in(size, box))
        elif mask is not None:
            selection = prompted.own_mask(mask, size)
        elif clicks:
            selection = self.selection or Selection(np.zeros((1, 1), np.float32))
        else:
            return self
        for click in clicks:
            selection = prompted.clicked(self._outliner, selection, click)
        return self.with_selection(selection)

    def cutout(
        self,
        background: Colour | ImageSource | None = None,
        trim: float | None = None,
        *,
        size: Size | None = None,
        fill: float | None = None,
        shadow: bool = False,
    ) -> Image.Image:
        """The subject on transparency, as RGBA. For a count of 0 it is that of `with_subject`.

        With any argument, a picture that is a cut-out already keeps its alpha.

        Args:
            background: A colour, "blur" or a picture. The result is RGB if that is opaque.
            trim: If given, crop to the subject, leaving this share of its longer side around it.
            size: If given, the subject is scaled and centred on a canvas of this width and height.
            fill: The share of the canvas's width or height that it spans; by default 0.85.
            shadow: Whether it casts a soft shadow.

        Raises:
            NoSubjectError: There is nothing to cut out.
        """
        behind, layout = Background(background), Layout(trim, size, fill, shadow)
        found = (self.with_own_alpha() if behind or layout else self).with_subject()
        least = 0 if found._is_prompted else SPECK * self.width * self.height
        if np.count_nonzero(np.asarray(found.mask)) < least:
            raise NoSubjectError(path=self.path)
        return found._cutout(np.asarray(found.alpha), behind, layout)

    def _cutout(self, alpha: np.ndarray, background: Background, layout: Layout) -> Image.Image:
        if not alpha.any():
            raise NoSubjectError(path=self.path)
        image = estimate_foreground(self.photo.pixels(), alpha)
        return composed(image, self.photo, background, layout)

    def crop_box(
        self, aspect: float, margin: float | None = None, pad: bool = False
    ) -> Window | None:
        """xmin, ymin, xmax, ymax of the crop that best keeps the objects, heads first.

        Args:
            aspect: Its width over its height.
            margin: If given, zoom in on the objects, leaving this share of their size around them.
            pad: Whether to reach beyond the photo rather than cut the objects.
        """
        if (quick := self._quick) is None:
            return None
        owners = quick.owners((quick.subject.shape[1], quick.subject.shape[0]))
        head_map = self.outputs.get("head_map")
        return best_crop(quick.subject, self.photo.size, aspect, margin, owners, pad, head_map)

    @property
    def focus(self) -> tuple[float, float] | None:
        """The x and y in 0..1 to keep in view, as CSS's `object-position` and CDNs take them."""
        if (quick := self._quick) is None:
            return None
        return focus(quick.ids((CELLS, CELLS)), self.photo.size, self.outputs.get("head_map"))

    @functools.cached_property
    def mask(self) -> np.ndarray | None:
        """bool [height, width]; empty when the count is 0."""
        if self.alpha is None:
            return None
        top = self.alpha.max()  # Below half only for a subject that is translucent all over.
        return self.alpha > (127 if top > 127 else top // 2)
