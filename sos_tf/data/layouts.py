"""Where the copies of a composite go. Points and sizes are complex: x + iy, width + i height."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sos_tf.core.outputs import MANY

MIN_VISIBLE = 0.5  # Of each copy.
_GRID, _POINTS = 32, 64  # A copy is sketched on such a grid, and stood for by so many points.
_MAX_ROUNDS = 1000
_HUDDLE_SCALE = (0.35, 0.8)  # Smaller copies that overlap cannot be told apart.
_HUDDLE_STEP = (0.3, 0.75)  # From one copy of a huddle to the next, as a share of their width.
_SPREAD = np.arange(_POINTS) * 0.618034 % 1  # Golden steps never fall in line with the rows.
_CENTRES = (np.arange(-1, _GRID + 1) + 0.5) / _GRID - 0.5  # Of a sketch's rows and columns.
_PLACES = (_CENTRES + 1j * _CENTRES[:, None]).astype(np.complex64)


@dataclasses.dataclass(frozen=True)
class Style:
    """How copies are drawn. The defaults are the paper's."""

    reference_scale: tuple[float, float] = (0.4, 0.8)
    copy_scale: tuple[float, float] = (0.85, 1.15)
    degrees: float = 10.0
    cutouts: int = 1  # Different cut-outs in one picture.
    stretch: float = 1.0  # Largest change of aspect ratio, as when a photo is resized to a square.
    lighting: float = 0.0  # Largest relative change of a copy's brightness.
    huddles: float = 0.0  # The share of pictures in which each copy overlaps the one before it.


STYLES = {
    "paper": Style(),
    "varied": Style(
        (0.16, 0.8), (0.7, 1.2), 12.0, cutouts=MANY, stretch=1.4, lighting=0.2, huddles=0.5
    ),
}


class Arrangement(NamedTuple):
    """Complex [..., copies] arrays, in fractions of the canvas."""

    size: np.ndarray  # A negative width is a flip.
    centre: np.ndarray
    turn: np.ndarray  # Of modulus 1.


def draw_layouts(
    shapes: np.ndarray, rng: np.random.Generator, style: Style, tries: int, huddled: bool = False
) -> Arrangement:
    """[tries, copies] random layouts, for [copies] complex `shapes` with a long side of 1."""
    one, each = (tries, 1), (tries, len(shapes))
    reference = _HUDDLE_SCALE if huddled else style.reference_scale
    scale = rng.uniform(*reference, one) * rng.uniform(*style.copy_scale, each)
    stretch = style.stretch ** rng.uniform(-0.5, 0.5, one)
    width, height = shapes.real * scale * stretch, shapes.imag * scale / stretch
    x, y, flip, angle = rng.uniform(-0.5, 0.5, (4, *each))
    # A copy may overhang the edge by a quarter; what is off the canvas counts as hidden.
    centre = 0.5 + 0.5j + x * (1 - width / 2) + 1j * y * (1 - height / 2)
    if huddled:  # Mostly side by side, from the front or the back of the row.
        sides = rng.choice([-1, 1], one) * rng.uniform(*_HUDDLE_STEP, each) * width
        places = np.cumsum(sides + 0.7j * y * height, axis=1) - sides / 2
        centre = (
            0.5 + 0.5j + 0.3 * (x[:, :1] + 1j * y[:, :1]) + places - places.mean(1, keepdims=True)
        )
    turn = np.exp(2j * np.radians(style.degrees) * angle)
    return Arrangement(np.copysign(width, flip) + 1j * height, centre, turn)


def likely_layouts(
    cutouts: Sequence[np.ndarray], rng: np.random.Generator, style: Style
) -> Iterator[Arrangement]:
    """[copies] layouts in whose sketch enough of each uint8 RGBA cut-out is visible.

    Most layouts of four large copies fail, so many are tried at once on a few points of each.
    """
    shapes = np.array([complex(*x.shape[1::-1]) / max(x.shape[:2]) for x in cutouts])
    sketches = [_sketch(cutout) for cutout in cutouts]
    points = np.stack([_points(sketch) for sketch in sketches])
    huddled = len(cutouts) > 1 and style.huddles > 0 and rng.random() < style.huddles
    for number in range(_MAX_ROUNDS):
        tries = 2 ** min(len(cutouts) + number - 1, 5)
        layouts = draw_layouts(shapes, rng, style, tries, huddled)
        size, centre, turn = (x[..., None].astype(np.complex64) for x in layouts)
        placed = centre + turn * (points.real * size.real + 1j * (points.imag * size.imag))
        seen = np.maximum(abs(placed.real - 0.5), abs(placed.imag - 0.5)) < 0.5
        for top in range(1, len(cutouts)):
            own = (placed[:, :top] - centre[:, top, None]) / turn[:, top, None]
            row = _cell(own.imag / size[:, top, None].imag)
            column = _cell(own.real / size[:, top, None].real)
            seen[:, :top] &= ~sketches[top].take(row * (_GRID + 2) + column)
        for good in np.flatnonzero(seen.sum(axis=2).min(axis=1) > MIN_VISIBLE * _POINTS):
            yield Arrangement(*(x[good] for x in layouts))
    yield Arrangement(*(x[0] for x in layouts))  # No layout shows these shapes: take any.


def _sketch(cutout: np.ndarray) -> np.ndarray:
    """bool [_GRID + 2, _GRID + 2]: the cut-out's shape, within an empty border."""
    sketch = np.zeros((_GRID + 2, _GRID + 2), bool)
    sketch[1:-1, 1:-1] = cv2.resize(cutout, (_GRID, _GRID))[..., 3] > 127
    return sketch


def _cell(place: np.ndarray) -> np.ndarray:
    """The sketch's rows or columns at places from -0.5 to 0.5, and its border beyond them."""
    return np.minimum(np.maximum(place * _GRID + (_GRID / 2 + 1), 0), _GRID + 1).astype(np.int32)


def _points(sketch: np.ndarray) -> np.ndarray:
    """complex [_POINTS] places from -0.5 to 0.5, spread evenly over the shape."""
    places = _PLACES[sketch] if sketch.any() else np.zeros(1, np.complex64)
    return places[(_SPREAD * len(places)).astype(int)]
