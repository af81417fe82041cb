"""Masks and maps. Their levels are data, so no colour management touches them."""

from pathlib import Path

import numpy as np
from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.core.geometry import Size
from sos_tf.images.limits import MAX_PIXELS
from sos_tf.images.stored import Stored, as_image_error

_MAX_COLOURS = 64  # A colour mask with more has soft edges or noise, and is cut at half.
_MAX_ID = 20  # In a mask that also holds 255.
_VOID, _VOID_COLOUR = 255, (224, 224, 192)  # PASCAL VOC's "neither object nor background".
_TWELFTHS = np.rint(np.linspace(0, 255, 13) + 1e-6)  # PASCAL-S's shares of twelve people.


def read_map(source: Path | bytes, size: Size) -> np.ndarray:
    """A float32 [height, width] saliency map in 0..1, resized to `size`."""
    with as_image_error():
        grey = Stored(source, MAX_PIXELS).eight_bit().convert("L")
    return np.asarray(grey.resize(size, Image.Resampling.BILINEAR), np.float32) / 255


def read_mask(source: Path | bytes) -> np.ndarray:
    """A bool [height, width] mask from grey levels, ids, colours or alpha."""
    with as_image_error():
        stored = Stored(source, MAX_PIXELS)
        image, exact = stored.decode(), stored.format != "JPEG"
        if image.mode == "F":
            values = np.asarray(image)
            return _from_grey(np.rint(values * (255 if values.max() <= 1 else 1)), exact)
        if image.mode.startswith("I") or (image.mode == "L" and not image.has_transparency_data):
            return _from_grey(np.asarray(image), exact)
        rgba = np.asarray(image.convert("RGBA"))
    colours, alpha = rgba[..., :3], rgba[..., 3]
    visible = alpha > alpha.max() // 2
    if visible.all():
        return _from_colours(colours, exact)
    # The background is what there is more of: transparency, or visible black beside a colour.
    black = visible & ~colours.any(axis=-1)
    if (~visible).sum() < black.sum() < visible.sum():
        return _from_colours(colours * visible[..., None], exact)
    return visible


def read_ids(source: Path | bytes) -> np.ndarray:
    """int [height, width]: 0 for the background, and from 1 up for each id or flat colour."""
    with as_image_error():
        stored = Stored(source, MAX_PIXELS)
        image = stored.decode()
        levels = _levels(image)
        if levels is None:
            levels = np.asarray(image.convert("RGB"), np.int32) @ (1 << 16, 1 << 8, 1)
    if stored.format == "JPEG":
        raise ImageError("a JPEG cannot hold exact ids; save it as PNG")
    if image.mode == "P" or _levels(image) is None:
        marked = read_mask(source)
    else:  # VOC's void is no object, but 255 alone is.
        marked = (levels > 0) & (levels != _VOID)
        marked = marked if marked.any() else levels > 0
    used = np.unique(levels[marked])
    if not np.array_equal(used, np.arange(len(used)) + 1):
        # A soft brush leaves blends along edges, which fill no square of four pixels.
        inner = levels[1:, 1:]
        flat = (inner == levels[:-1, 1:]) & (inner == levels[1:, :-1]) & (inner == levels[:-1, :-1])
        used = np.unique(inner[flat & marked[1:, 1:]])
        marked &= np.isin(levels, used)
    if len(used) > _MAX_COLOURS and _levels(image) is None:
        raise ImageError(f"it has {len(used)} colours, too many for a mask of objects")
    return np.where(marked, np.searchsorted(used, levels) + 1, 0)


def has_several_ids(source: Path | bytes) -> bool:
    """Whether a grey or palette mask holds several small numbers beside 0 and VOC's void."""
    with as_image_error():
        stored = Stored(source, MAX_PIXELS)
        levels = None if stored.format == "JPEG" else _levels(stored.decode())
    ids = np.setdiff1d([] if levels is None else levels, [0, _VOID])
    return len(ids) > 1 and ids.max() <= _MAX_ID


def _levels(image: Image.Image) -> np.ndarray | None:
    """[height, width] whole numbers, if that is what the picture stores."""
    return np.asarray(image) if image.mode in ("L", "P") or image.mode.startswith("I") else None


def _from_colours(colours: np.ndarray, exact: bool) -> np.ndarray:
    levels = colours.max(axis=-1)
    if (levels == colours.min(axis=-1)).all():
        return _from_grey(levels, exact)
    few = Image.fromarray(np.ascontiguousarray(colours)).getcolors(_MAX_COLOURS)
    if few and exact and not levels.all():
        return (levels > 0) & (colours != _VOID_COLOUR).any(axis=-1)
    if levels.min() >= 128 and np.ptp(colours, axis=(0, 1)).max() >= 64:
        raise ImageError("its colours have no black, so the background is not known")
    return levels > (127 if levels.all() else levels.max() // 2)


def _from_grey(levels: np.ndarray, exact: bool) -> np.ndarray:
    top = int(levels.max())
    half = 128 if top <= 255 else 32768
    if top >= half:
        marked, faint = levels >= half, (levels > 0) & (levels <= _MAX_ID)
        if exact and top == _VOID and faint.sum() > marked.sum() and not levels.all():
            return faint if np.isin(levels, [*range(_MAX_ID + 1), _VOID]).all() else marked
        return marked
    if not exact:
        return levels > top // 2
    used = np.unique(levels)
    if len(used) > 2 and np.isin(used, _TWELFTHS).all():
        return levels >= half
    if len(used) > 1 and used[0] > 0:
        raise ImageError(f"its ids run from {used[0]:g} to {top}, with no 0 for the background")
    return levels > 0
