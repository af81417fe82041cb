"""Draws fur, hair and wires on a shape's outline, with exact alpha."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse


class Coat(NamedTuple):
    """The ranges from which one kind of strand is drawn. Lengths are in pixels."""

    density: tuple[float, float]  # Strands for each pixel of outline.
    length: tuple[float, float]
    width: tuple[float, float]
    scatter: float  # The deviation of a strand's direction, in radians.
    curl: float  # The most that it turns in a pixel, in radians.
    clump: int  # The most strands in a lock.
    tapers: bool = True


FUR = Coat((0.6, 6), (3, 25), (0.15, 1.5), scatter=0.35, curl=0.04, clump=12)
HAIR = Coat((0.2, 3), (15, 70), (0.15, 1.6), scatter=0.3, curl=0.04, clump=30)
CURLS = Coat((0.2, 2), (15, 60), (0.2, 1.6), scatter=1.2, curl=0.22, clump=8)
WHISKERS = Coat((0.01, 0.15), (20, 90), (0.3, 2.2), scatter=0.7, curl=0.03, clump=1)
WIRES = Coat((0.01, 0.08), (40, 140), (1, 6), scatter=0.5, curl=0.004, clump=1, tapers=False)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A draw that is as likely in each octave."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def strands(
    alpha: np.ndarray, colours: np.ndarray, coat: Coat, scale: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The colours [side, side, 3] and alpha [side, side] of strands that grow from a shape.

    Args:
        alpha: [side, side] in 0..1, the shape.
        colours: [side, side, 3] in 0..255. A strand has the colour at its root, shaded.
        coat: The kind of strand.
        scale: Multiplies the coat's lengths and widths.
        rng: The source of all randomness.
    """
    length, width = (scale * log_uniform(rng, *span) for span in (coat.length, coat.width))
    roots, angles = _roots(alpha, coat, length, rng)
    steps = np.arange(min(int(2 * length) + 2, len(alpha)), dtype=np.float32)
    lock = np.arange(len(roots)) // rng.integers(1, coat.clump + 1)
    roots = roots[lock] + _normal(rng, len(roots)) * (lock[-1] + 1 < len(roots)) * 2 * scale
    angles = angles[lock] + rng.normal(0, 0.1, len(roots))
    turn, wave, phase = rng.normal(0, coat.curl * rng.random() / scale, (3, len(roots), 1))[:, lock]
    bends = turn * steps + 8 * scale * wave * np.sin(steps / (8 * scale) + 1e3 * phase)
    points = roots[:, None] + np.cumsum(np.exp(1j * (angles[:, None] + bends)), axis=1)
    left = 1 - steps / (length * rng.gamma(6, 1 / 6, (len(roots), 1)))
    ink = np.sqrt(left.clip(0, 1)) if coat.tapers else 1.0 * (left > 0)
    ink = ink * width * rng.uniform(0.6, 1.4, (len(roots), 1))

    rows, columns = (x.astype(int).clip(0, len(alpha) - 1) for x in (roots.imag, roots.real))
    shades = np.exp(rng.normal(0, rng.uniform(0.02, 0.3), (len(roots), 1)))
    sheen = rng.uniform(20, 150) * (rng.random() < 0.15)  # Hair against the light.
    own = np.hstack([colours[rows, columns] * shades + sheen, np.ones((len(roots), 1))])
    sums = _splatted(points, ink, own, len(alpha))
    if width > 1.3:
        sums = ndimage.gaussian_filter(sums, 0.33 * width, axes=(0, 1))
    cover = sums[..., 3]
    opacity = (2.2 * cover - 0.6).clip(0, 1) if width > 2.5 else np.tanh(1.2 * cover)
    return sums[..., :3] / (cover[..., None] + 1e-6), opacity


def _normal(rng: np.random.Generator, number: int) -> np.ndarray:
    return rng.normal(0, 1, number) + 1j * rng.normal(0, 1, number)


def _roots(
    alpha: np.ndarray, coat: Coat, length: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Where strands start, as x + iy on the outline and under it, and which way they point."""
    smooth = ndimage.uniform_filter(alpha, 9)
    down, across = np.gradient(smooth)
    rows, columns = np.nonzero((smooth > 0.55) & (smooth < 0.8))
    if not len(rows):
        return np.array([-1e4 + 0j]), np.zeros(1)
    number = min(int(len(rows) / 2 * log_uniform(rng, *coat.density)) + 1, 800)
    chosen = rng.integers(len(rows), size=number)
    rows, columns = rows[chosen], columns[chosen]
    outward = np.exp(1j * np.arctan2(-down[rows, columns], -across[rows, columns]))
    depth = rng.exponential(0.4 * length * rng.random() * coat.tapers, number)
    combed = outward + rng.uniform(0, 1.6) * np.exp(2j * np.pi * rng.random())
    angles = np.angle(combed) + rng.normal(0, coat.scatter * rng.uniform(0.3, 1.6), number)
    return columns + 1j * rows + 0.3 * _normal(rng, number) - depth * outward, angles


def _splatted(points: np.ndarray, ink: np.ndarray, values: np.ndarray, side: int) -> np.ndarray:
    """[side, side, channels]: each strand's values, spread bilinearly around its points."""
    x, y = points.real, points.imag
    seen = (ink > 0) & (np.minimum(x, y) >= 0) & (np.maximum(x, y) < side - 1)
    (left, right), (top, lower) = np.divmod(x[seen], 1), np.divmod(y[seen], 1)
    places = (top * side + left).astype(int) + np.array([[0], [1], [side], [side + 1]])
    shares = np.stack([1 - lower, lower])[:, None] * np.stack([1 - right, right]) * ink[seen]
    cells = places.ravel(), np.tile(np.nonzero(seen)[0], 4)
    matrix = sparse.coo_array((shares.ravel(), cells), shape=(side * side, len(values)))
    return np.asarray(matrix @ values, np.float32).reshape(side, side, -1)
