"""Moves a small map's edges onto those of the full-size photo, coarse to fine.

Two small networks each take RGB with a coarse alpha, and give a better alpha. The base network sees
the whole subject at about 400 pixels, unless the outline model drew it. The refiner then sees tiles
along the edge, at each larger size up to the photo's own.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from sos_tf.core.locations import MATTING_BASE, MATTING_REFINER, bundled_folder
from sos_tf.core.parallel import ordered_map
from sos_tf.core.selection import Selection
from sos_tf.images import Photo, Size
from sos_tf.runtimes.litert import Interpreters

BASE_SIDE = 400  # The longer side at which the base network runs,
NATIVE_SIDES = (320, 512)  # unless the photo's own is within these.
BASE_MARGIN = 24  # What it sees around the subject.
REACH = 6  # A faint part of the map is cleared beyond this, or it could come back as a ghost.
MULTIPLE = 16  # The networks' inputs are padded to this.
FIRST_SIDE = 1400  # The most for the refiner's first size. It enlarges 3.5 times at most.
THIRDS_FROM = 2400  # From this side up, the next smaller size is a third, and below it a half.
CORE, HALO = 64, 8  # Tiles are CORE apart, and reach HALO into each neighbour.
CLEAR, SOLID = 16, 240  # A tile needs no refining if its alpha is all below or all above these.
FADE = (np.arange(2 * HALO, dtype=np.float32)[:, None] + 0.5) / (2 * HALO)  # Across an overlap.
BAND = 5  # How far the refiner may move an edge, in pixels of the first alpha.
_OPENING = 5  # Its freedom fades out over the band's outer part.
_BATCH = 6


def refine(selection: Selection, photo: Photo, threads: int = 1) -> np.ndarray:
    """A selection's uint8 [height, width] alpha at the photo's size."""
    if selection.alpha is not None:
        return _resized(selection.alpha, photo.size)
    if selection.subject.max() < 0.5:
        return np.zeros(photo.size[::-1], np.uint8)
    if (alpha := _matted(selection, photo.shared_rgb(), threads)).max() > 127:
        return alpha
    whole = selection.mask(photo.size)  # A faint or tiny subject must not leave the mask empty.
    return _levels((whole / whole.max() * 3 - 1).clip(0, 1))


def _levels(mask: np.ndarray) -> np.ndarray:
    return (mask * 255 + 0.5).astype(np.uint8)


def _resized(alpha: np.ndarray, size: Size) -> np.ndarray:
    return np.array(Image.fromarray(alpha).resize(size, Image.Resampling.BILINEAR))


def _matted(selection: Selection, image: Image.Image, threads: int) -> np.ndarray:
    pyramid = [image]
    while (side := max(pyramid[0].size)) > FIRST_SIDE:
        pyramid.insert(0, pyramid[0].reduce(3 if side >= THIRDS_FROM else 2))
    if selection.quality is None:
        base = pyramid[0].resize(_base_size(image.size), Image.Resampling.BILINEAR, reducing_gap=1)
        alpha = _base_alpha(base, _levels(selection.mask(base.size)))
    else:
        alpha = _levels(selection.subject)
    if max(image.size) <= NATIVE_SIDES[1]:
        return _resized(alpha, image.size)
    blurred = Image.fromarray(alpha).filter(ImageFilter.BoxBlur(BAND))
    for level in pyramid:
        alpha = _refined(alpha, level, blurred, threads)
    return alpha


def _base_size(size: Size) -> Size:
    scale = 1 if NATIVE_SIDES[0] <= max(size) <= NATIVE_SIDES[1] else BASE_SIDE / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


@functools.cache
def _network(name: str) -> Interpreters:
    return Interpreters((bundled_folder(name) / f"{name}.tflite").read_bytes(), 1)


def _run(name: str, images: np.ndarray) -> np.ndarray:
    """uint8 [batch, rows, columns] alpha from uint8 [batch, rows, columns, 4] of any size."""
    _, rows, columns, _ = images.shape
    if rows % MULTIPLE or columns % MULTIPLE:
        gaps = [(0, 0), (0, -rows % MULTIPLE), (0, -columns % MULTIPLE), (0, 0)]
        images = np.pad(images, gaps, "edge")
    return _network(name).run({"image": images}, 1)["alpha"][:, :rows, :columns]


def _base_alpha(image: Image.Image, coarse: np.ndarray) -> np.ndarray:
    alpha, inside = np.zeros_like(coarse), coarse > 127
    near = Image.fromarray(inside * np.uint8(255)).filter(ImageFilter.BoxBlur(REACH))
    coarse = coarse * (inside | (np.asarray(near) > 0))
    rows, columns = (np.flatnonzero(coarse.max(axis) >= CLEAR) for axis in (1, 0))
    if len(rows):
        part = tuple(
            slice(max(line[0] - BASE_MARGIN, 0), line[-1] + 1 + BASE_MARGIN)
            for line in (rows, columns)
        )
        alpha[part] = _run(MATTING_BASE, np.dstack([np.asarray(image)[part], coarse[part]])[None])
    return alpha


def _refined(
    coarse: np.ndarray, image: Image.Image, blurred: Image.Image, threads: int
) -> np.ndarray:
    """The alpha at the image's size. Tiles that hold no edge are filled, and the rest refined."""
    width, height = image.size
    lowest, highest = (_by_tile(extreme, coarse, image.size) for extreme in (np.min, np.max))
    alpha = np.empty((height, width), np.uint8)
    for row, levels in enumerate((lowest >= SOLID) * np.uint8(255)):
        alpha[row * CORE : (row + 1) * CORE] = np.repeat(levels, CORE)[:width]
    on_edge = (highest >= CLEAR) & (lowest < SOLID)
    places, size = np.argwhere(on_edge), np.minimum(CORE + 2 * HALO, image.size)
    # A tile at the photo's border is moved into it, so that the network sees no padding.
    origins = (places[:, ::-1] * CORE - HALO).clip(0, image.size - size)
    windows = np.hstack([origins, origins + size])
    refine_tiles = functools.partial(_tiles, Image.fromarray(coarse), image, blurred)
    batches = (windows[start : start + _BATCH] for start in range(0, len(windows), _BATCH))
    tiles = itertools.chain.from_iterable(ordered_map(refine_tiles, batches, threads))
    for tile, (row, column), (x, y) in zip(tiles, places.tolist(), origins.tolist(), strict=True):
        part = alpha[y : y + len(tile), x : x + tile.shape[1]]
        if row and on_edge[row - 1, column]:
            _fade_in(tile, part)
        if column and on_edge[row, column - 1]:
            _fade_in(tile.T, part.T)
        part[...] = tile
    return alpha


def _tiles(
    coarse: Image.Image, image: Image.Image, blurred: Image.Image, windows: np.ndarray
) -> np.ndarray:
    """The refiner's [tiles, rows, columns] alpha in [tiles, 4] windows of the image."""
    width, height = (windows[0, 2:] - windows[0, :2]).tolist()

    def parts(plane: Image.Image) -> np.ndarray:
        boxes = np.minimum(windows * np.tile(np.divide(plane.size, image.size), 2), plane.size * 2)
        size = width, height
        return np.array([plane.resize(size, Image.Resampling.BILINEAR, x) for x in boxes.tolist()])

    colours = np.array([image.crop(window) for window in windows.tolist()])
    alpha = _run(MATTING_REFINER, np.concatenate([colours, parts(coarse)[..., None]], axis=-1))
    return alpha.clip(*trimap(parts(blurred).astype(np.int16))).astype(np.uint8)


def trimap(blurred: Any, clip: Callable[..., Any] = np.clip) -> tuple[Any, Any]:
    """The least and most alpha that refining may give, from the first alpha's box blur over BAND.

    Only the band along that outline is unknown. It takes NumPy arrays and graph tensors alike.
    """
    return clip(255 - (255 - blurred) * _OPENING, 0, 255), clip(blurred * _OPENING, 0, 255)


def _fade_in(tile: np.ndarray, earlier: np.ndarray) -> None:
    """Blends a tile's first rows with the neighbour that they overlap, so that no seam shows."""
    overlap = slice(len(FADE))
    tile[overlap] = tile[overlap] * FADE + earlier[overlap] * (1 - FADE) + 0.5


def _by_tile(extreme: Callable[..., np.ndarray], coarse: np.ndarray, size: Size) -> np.ndarray:
    """[tile rows, tile columns]: `extreme` of `coarse` under each tile of an image of `size`."""
    for side in size[::-1]:
        scale = len(coarse) / side
        spans = [(max(x - HALO, 0), x + CORE + HALO) for x in range(0, side, CORE)]
        parts = (coarse[int(low * scale) : math.ceil(high * scale)] for low, high in spans)
        coarse = np.stack([extreme(part, axis=0) for part in parts], axis=1)
    return coarse
