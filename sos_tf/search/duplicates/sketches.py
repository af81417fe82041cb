"""Tiny summaries of photos, which tell where one photo might lie in another."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft

from sos_tf.images import Photo

SIDE, _LEVELS = 32, 6
WIDTH = SIDE * SIDE + _LEVELS**3  # A grey thumbnail, then a colour histogram.
_FREQUENCIES, _CELLS = 12, 10
_ALIKE, _AS_GOOD = 0.85, 0.08  # Cosines of gradients: the least, and how far behind the best.
TURNS = (None, *Image.Transpose)
# The start and length of each part of a side that a crop may keep, the whole side first.
_SPANS = np.array([(step / 40, 1 - cut / 20) for cut in range(5) for step in range(2 * cut + 1)])


class Pose(NamedTuple):
    """A guess that a photo, once turned, is a window of another."""

    cosine: float
    turn: Image.Transpose | None
    window: tuple[float, float, float, float]  # Left, top, width and height in 0..1.


def sketch_of(photo: Photo) -> np.ndarray:
    """uint8 [WIDTH]."""
    image = photo.rgb((4 * SIDE, 4 * SIDE))
    # Each pixel is shared between the nearest levels, so a slight shift of colour changes little.
    levels = np.asarray(image.reduce(2), np.float32).reshape(-1, 3, 1) * (_LEVELS - 1) / 255
    red, green, blue = (1 - abs(levels - np.arange(_LEVELS))).clip(0).swapaxes(0, 1)
    shares = np.einsum("pr,pg,pb->rgb", red, green, blue) / len(levels)
    grey = np.asarray(image.convert("L").reduce(4))
    return np.concatenate([grey.ravel(), (255 * np.sqrt(shares.ravel())).round().astype(np.uint8)])


def palettes(sketches: np.ndarray) -> np.ndarray:
    """Unit vectors of colours, which turning keeps and cropping changes little."""
    return _unit(sketches[:, SIDE * SIDE :].astype(np.float32))


def spectra(sketches: np.ndarray) -> np.ndarray:
    """Unit vectors of the layout that are the same however a photo is turned or mirrored."""
    waves = fft.dct(np.eye(SIDE, dtype=np.float32), axis=0, norm="ortho")[:_FREQUENCIES]
    sizes = np.array([abs(waves @ _grey(sketch) @ waves.T) for sketch in sketches], np.float32)
    sizes = sizes.reshape(-1, _FREQUENCIES, _FREQUENCIES) * np.hypot(
        *np.indices(waves.shape[:1] * 2)
    )
    upper = np.triu(np.ones((_FREQUENCIES, _FREQUENCIES), bool))
    across = sizes.swapaxes(1, 2)
    folded = np.where(upper, sizes + across, abs(sizes - across)).astype(np.float32)
    return _unit(folded.reshape(-1, _FREQUENCIES**2))


def poses(inner: np.ndarray, outer: np.ndarray) -> list[Pose]:
    """For each turn of the sketch `inner` that looks like a window of `outer`, the best window."""
    cosines = _window_cosines(inner, outer)
    found = []
    for turn, each in zip(TURNS, cosines, strict=True):
        if each.max() >= max(_ALIKE, cosines.max() - _AS_GOOD):
            row, column = np.unravel_index(each.round(3).argmax(), each.shape)
            (top, height), (left, width) = _SPANS[row], _SPANS[column]
            found.append(Pose(float(each.max()), turn, (left, top, width, height)))
    return found


def _samplers() -> tuple[np.ndarray, np.ndarray]:
    """[spans, _CELLS, SIDE] weights that sample each span of a side: its level, and its slope."""
    start, length = _SPANS.T[..., None, None]
    centres = start + length * (np.arange(_CELLS)[:, None] + 1) / (_CELLS + 1)
    distances = ((np.arange(SIDE) + 0.5) / SIDE - centres) / (0.45 * length / _CELLS)
    level = np.exp(-(distances**2) / 2)
    level /= level.sum(axis=-1, keepdims=True)
    slope = level * (distances - (level * distances).sum(axis=-1, keepdims=True))
    return level.astype(np.float32), slope.astype(np.float32)


_LEVEL, _SLOPE = _samplers()
_NUMBERED = Image.fromarray(np.arange(SIDE * SIDE, dtype=np.int32).reshape(SIDE, SIDE))
_TURNED = np.array([_NUMBERED if x is None else _NUMBERED.transpose(x) for x in TURNS])


def _window_cosines(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """[turns, spans down, spans across]."""
    turned, grey, spans = _grey(inner).ravel()[_TURNED], _grey(outer), len(_SPANS)
    products, squares, own = np.zeros((len(TURNS), spans**2)), np.zeros(spans**2), 0.0
    for down, across in ((_LEVEL, _SLOPE), (_SLOPE, _LEVEL)):
        wanted = (down[0] @ turned @ across[0].T).reshape(len(TURNS), -1)
        windows = down.reshape(-1, SIDE) @ grey @ across.reshape(-1, SIDE).T
        windows = windows.reshape(spans, _CELLS, spans, _CELLS).swapaxes(1, 2).reshape(spans**2, -1)
        products += wanted @ windows.T
        squares += np.einsum("wc,wc->w", windows, windows)
        own += wanted[0] @ wanted[0]
    return np.asarray(products / np.sqrt(squares * own).clip(1e-3)).reshape(-1, spans, spans)


def _grey(sketch: np.ndarray) -> np.ndarray:
    grey = sketch[: SIDE * SIDE].reshape(SIDE, SIDE).astype(np.float32)
    return np.asarray(grey - grey.mean())


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6))
