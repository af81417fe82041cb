"""The selections that a person asks for, with a box, clicks or a mask of their own."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from sos_tf.core.errors import UsageError
from sos_tf.core.geometry import Size, fit_within
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.core.prompts import KEEP, SIDE, Click, Corners, Prompt
from sos_tf.core.selection import Selection
from sos_tf.selecting.outline import Outliner
from sos_tf.selecting.subject import extent, mask_of

_GRID = 128  # Fine enough to find an object's middle.
_REMNANT = 0.05  # An object is gone once clicks have left less than this share of it.


def _numbers(given: object, length: int, meaning: str) -> np.ndarray:
    try:
        numbers = np.asarray(given, float)
    except TypeError, ValueError:
        numbers = np.zeros(0)
    if numbers.shape != (length,) or not np.isfinite(numbers).all():
        raise UsageError(f"{meaning}, not {given!r}.")
    return numbers


def box_in(size: Size, box: Sequence[float]) -> Corners:
    """A box in pixels, as shares of a photo of `size`. What lies beyond the photo is cut off."""
    corners = _numbers(box[:4] if hasattr(box, "score") else box, 4, "A box is x0, y0, x1, y1")
    left, top, right, bottom = (corners / np.tile(size, 2)).clip(0, 1).tolist()
    if left >= right or top >= bottom:
        spelt = ",".join(f"{x:g}" for x in corners)
        raise UsageError(f"The box {spelt} holds nothing of the {size[0]}x{size[1]} photo.")
    return left, top, right, bottom


def clicks_in(size: Size, points: Iterable[Sequence[float]], label: int) -> list[Click]:
    """Pixels, as shares of a photo of `size`."""
    clicks = []
    for point in points:
        x, y = _numbers(point, 2, "Clicks are a list of (x, y), so each is two numbers").tolist()
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            raise UsageError(f"The point {x:g},{y:g} is outside the {size[0]}x{size[1]} photo.")
        clicks.append(((int(x) + 0.5) / size[0], (int(y) + 0.5) / size[1], label))
    return clicks


def own_mask(mask: np.ndarray, size: Size) -> Selection:
    """One object with this bool or uint8 alpha."""
    mask = np.asarray(mask)
    if mask.shape != size[::-1] or mask.dtype not in (bool, np.uint8):
        raise UsageError(
            f"The mask must be bool or uint8 {list(size[::-1])}, like the photo's height and "
            f"width, not {mask.dtype} {list(mask.shape)}."
        )
    alpha = mask * np.uint8(255) if mask.max() <= 1 else mask.copy()
    reduced = Image.fromarray(alpha).resize(fit_within(size, SIDE), Image.Resampling.BOX)
    small = np.asarray(reduced, np.float32)
    subject = small / max(float(small.max()), 1)
    return Selection(subject, _one_object(subject, 1), prompt=Prompt(), alpha=alpha)


def boxed(outliner: Outliner, box: Corners) -> Selection:
    """The thing in a box."""
    logits, quality = outliner.draw(Prompt(box))
    subject = mask_of(np, logits)
    return Selection(subject, _one_object(subject, quality), None, quality, Prompt(box))


def joined(picked: list[Selection]) -> Selection:
    """The things in several boxes, each an object, and as doubtful as the worst."""
    found = [x for x in picked if len(x.objects)]
    if len(picked) == 1 or not found:
        return picked[0]
    masks = np.stack([x.subject for x in found])
    scores = np.concatenate([np.asarray(x.objects.scores) for x in found])
    objects = Objects(np.concatenate([x.objects.boxes for x in found]), scores)
    quality = float(scores.min()) if len(found) == len(picked) else 0.0
    return Selection(masks.max(axis=0), objects, masks, quality, Prompt())


def clicked(outliner: Outliner, before: Selection, click: Click) -> Selection:
    """A selection, corrected by one more click."""
    is_empty = before.subject.max() <= 0.5
    if is_empty and click[2] != KEEP:
        return before
    prompt = (before.prompt or Prompt()).with_click(click)
    spared = Prompt(prompt.box, (*_other_objects(before, click), *prompt.clicks))
    logits, quality = outliner.draw(spared, None if is_empty else before.subject)
    subject = mask_of(np, logits)
    if is_empty or not len(before.objects):
        return Selection(subject, _one_object(subject, quality), None, quality, prompt)
    return Selection(subject, *_objects(subject > 0.5, before, click, quality), quality, prompt)


def _other_objects(before: Selection, click: Click) -> list[Click]:
    """Clicks that keep the objects beside one that is dropped, since they may look just like it."""
    if click[2] == KEEP or len(before.objects) < 2:
        return []
    from scipy import ndimage  # Slow to import.

    masks = np.asarray(before.masked_objects((_GRID, _GRID)).masks)
    clicks = []
    for mask in masks:
        if mask.any() and not mask[int(click[1] * _GRID), int(click[0] * _GRID)]:
            depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
            row, column = divmod(int(depth.argmax()), _GRID)
            clicks.append(((column + 0.5) / _GRID, (row + 0.5) / _GRID, KEEP))
    return clicks


def _one_object(subject: np.ndarray, score: float) -> Objects:
    return Objects(extent(np, subject)[None], np.array([score], "f"))[: int(subject.max() > 0.5)]


def _objects(
    mask: np.ndarray, before: Selection, click: Click, score: float
) -> tuple[Objects, np.ndarray]:
    """The earlier objects that are left, a new one if the click added a blob, and their claims."""
    from scipy import ndimage  # Slow to import.

    owners, earlier = before.owners((SIDE, SIDE)), before.mask((SIDE, SIDE)) > 0.5
    scores, place = (
        list(np.asarray(before.objects.scores)),
        (int(click[1] * SIDE), int(click[0] * SIDE)),
    )
    if click[2] == KEEP and mask[place] and not earlier[place] and len(scores) < MAX_BOXES:
        blobs, _ = ndimage.label(mask)
        if not (earlier & (blob := blobs == blobs[place])).any():
            owners[ndimage.maximum_filter(blob, 9) & ~earlier] = len(scores)
            scores.append(min(score, *scores))
    regions = owners == np.arange(len(scores))[:, None, None]
    now, then = (np.count_nonzero(regions & x, axis=(1, 2)) for x in (mask, earlier))
    left = (now > _REMNANT * then) | ((now == now.max()) & (now > 0))
    boxes = np.reshape([extent(np, region & mask) for region in regions[left]], (-1, 4))
    return Objects(boxes, np.array(scores, "f")[left]), regions[left].astype(np.float32)
