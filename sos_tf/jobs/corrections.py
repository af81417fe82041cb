"""What a user says about a wrong cut-out, and how the corrected result remembers it."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.core.prompts import Corners
from sos_tf.images import MAX_PIXELS, Photo, read_map, read_mask
from sos_tf.prediction import Prediction
from sos_tf.saving.origin import digest
from sos_tf.saving.output import CORRECTION, Output
from sos_tf.selecting.prompted import joined

Point = tuple[float, float]
MAX_CLICKS = 200  # As many as a mark has room for.
_NOISE = 16  # Levels by which lossy compression moves a mask's black and white.


@dataclasses.dataclass(frozen=True, eq=False)
class Correction:
    """The arguments of `Prediction.select`, in the upright photo's pixels. It is false if empty.

    Each of `other_boxes` adds the thing in it to that in `box`.
    """

    box: Corners | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()
    mask: np.ndarray | None = None
    other_boxes: tuple[Corners, ...] = ()

    def __post_init__(self) -> None:
        if len(self.keep) + len(self.drop) > MAX_CLICKS:
            raise UsageError(f"A correction may have {MAX_CLICKS} clicks at most.")
        if len(self.boxes) > MAX_BOXES:
            raise UsageError(f"A correction may have {MAX_BOXES} boxes at most.")
        if self.boxes and self.mask is not None:
            raise UsageError("Give either a box or a mask, since each says what the subject is.")

    @property
    def boxes(self) -> tuple[Corners, ...]:
        """All of them."""
        return (self.box, *self.other_boxes) if self.box else self.other_boxes

    def __bool__(self) -> bool:
        return bool(self.boxes or self.keep or self.drop or self.mask is not None)

    def applied(self, prediction: Prediction) -> Prediction:
        """The corrected prediction, or without any prompt the same one."""
        if self.mask is not None and self.mask.shape[::-1] != prediction.photo.size:
            sizes = ("{}x{}".format(*x) for x in (self.mask.shape[::-1], prediction.photo.size))
            raise UsageError("The mask is {}, but the upright photo is {}.".format(*sizes))
        if picked := [x for box in self.boxes if (x := prediction.select(box).selection)]:
            prediction = prediction.with_selection(joined(picked))
        return prediction.select(None, self.keep, self.drop, self.mask)

    def noted_in(self, output: Output, revises: bool = False) -> Output:
        """`output`, marked as corrected so that no batch replaces it.

        It replaces an earlier corrected result only if it has all of that one's prompts, or if it
        `revises` them, as an editor does that has shown them to the user.
        """
        prompts: dict[str, list[Any]] = {
            "box": list(map(list, self.boxes)),
            "keep": list(map(list, self.keep)),
            "drop": list(map(list, self.drop)),
            "mask": [] if self.mask is None else [digest(self.mask.tobytes())],
        }
        note = {**(output.note or {}), CORRECTION: prompts} if self else output.note
        return dataclasses.replace(output, note=note, revises=revises)


def saved_correction(output: Output) -> Correction:
    """The boxes and clicks of the same photo's result that is there. A mask is not stored."""
    prompts = output.saved_prompts()
    box, keep, drop = (tuple(map(tuple, prompts.get(x, ()))) for x in ("box", "keep", "drop"))
    return Correction(box[0] if box else None, keep, drop, other_boxes=box[1:])


def read_alpha(source: Path | bytes, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """uint8 [height, width] from a mask of any kind. Soft grey levels or alpha stay soft.

    Raises:
        UsageError: It cannot be read as a mask, or it marks nothing.
    """
    name = f"The mask {source}" if isinstance(source, Path) else "The mask"
    try:
        photo = Photo(source, max_pixels)
        marked, levels = read_mask(source), photo.opacity()
        half = 127 if levels is None else levels.max() // 2
        if levels is None:
            noise = _NOISE * photo.is_lossy
            grey = (255 * read_map(source, photo.size) - noise) * (255 / (255 - 2 * noise))
            levels = np.rint(grey.clip(0, 255)).astype(np.uint8)
    except ImageError as error:
        raise UsageError(f"{name} cannot be read: {error.cause}") from error
    if not marked.any():
        raise UsageError(f"{name} marks nothing. The subject must be white, or opaque.")
    # Ids and colours say only what is marked, and their levels then tell another story.
    is_soft = np.count_nonzero((levels > half) != marked) <= 0.01 * np.count_nonzero(marked)
    return levels if is_soft and levels[marked].min() > half // 2 else marked * np.uint8(255)
