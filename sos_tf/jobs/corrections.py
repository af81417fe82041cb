"""What a user says about a wrong cut-out, and how the corrected result remembers it."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.images import Photo, read_map, read_mask
from sos_tf.prediction import Prediction
from sos_tf.saving.origin import digest
from sos_tf.saving.output import CORRECTION, Output

Point = tuple[float, float]
MAX_CLICKS = 200  # As many as a mark has room for.
_NOISE = 16  # Levels by which lossy compression moves a mask's black and white.


@dataclasses.dataclass(frozen=True, eq=False)
class Correction:
    """The arguments of `Prediction.select`, in the upright photo's pixels. It is false if empty."""

    box: tuple[float, float, float, float] | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()
    mask: np.ndarray | None = None

    def __post_init__(self) -> None:
        if len(self.keep) + len(self.drop) > MAX_CLICKS:
            raise UsageError(f"A correction may have {MAX_CLICKS} clicks at most.")

    def __bool__(self) -> bool:
        return bool(self.box or self.keep or self.drop or self.mask is not None)

    def applied(self, prediction: Prediction) -> Prediction:
        """The corrected prediction, or without any prompt the same one."""
        return prediction.select(self.box, self.keep, self.drop, self.mask) if self else prediction

    def noted_in(self, output: Output, revises: bool = False) -> Output:
        """`output`, marked as corrected so that no batch replaces it.

        It replaces an earlier corrected result only if it has all of that one's prompts, or if it
        `revises` them, as an editor does that has shown them to the user.
        """
        prompts: dict[str, list[Any]] = {
            "box": [list(self.box)] if self.box else [],
            "keep": list(map(list, self.keep)),
            "drop": list(map(list, self.drop)),
            "mask": [] if self.mask is None else [digest(self.mask.tobytes())],
        }
        note = {**(output.note or {}), CORRECTION: prompts} if self else output.note
        return dataclasses.replace(output, note=note, revises=revises)


def saved_correction(output: Output) -> Correction:
    """The box and clicks of the same photo's result that is there. A mask is not stored."""
    prompts = output.saved_prompts()
    box, keep, drop = (tuple(map(tuple, prompts.get(x, ()))) for x in ("box", "keep", "drop"))
    return Correction(box[0] if box else None, keep, drop)


def read_alpha(source: Path | bytes) -> np.ndarray:
    """uint8 [height, width] from a mask of any kind. Soft grey levels or alpha stay soft.

    Raises:
        UsageError: It cannot be read as a mask, or it marks nothing.
    """
    name = f"The mask {source}" if isinstance(source, Path) else "The mask"
    try:
        photo = Photo(source)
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
