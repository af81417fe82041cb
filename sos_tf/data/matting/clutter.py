"""What a matting network must not follow: lines, grain and shadows behind a thing, print on it.

Pictures are float32 [side, side, 3] in 0..255, and alpha is [side, side] in 0..1.
"""

import numpy as np
from scipy import ndimage

from sos_tf.data.matting.patches import blurred, smooth_noise
from sos_tf.data.matting.strands import log_uniform

_Rng = np.random.Generator


def _distance(side: int, angle: float, rng: _Rng, reach: float = 0.3) -> np.ndarray:
    """Each pixel's signed distance from a line that passes near the middle."""
    y, x = np.indices((side, side), np.float32) - side / 2
    return np.asarray(x * np.cos(angle) + y * np.sin(angle) + rng.normal(0, reach * side), "f")


def _angle(rng: _Rng) -> float:
    """Made things mostly stand upright."""
    return float(rng.integers(4) * np.pi / 2 + rng.normal(0, rng.choice([0.02, 0.15, 1])))


def _painted(picture: np.ndarray, colour: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return np.asarray(picture + cover.clip(0, 1)[..., None] * (colour - picture), "f")


def product(texture: np.ndarray, rng: _Rng) -> tuple[np.ndarray, np.ndarray]:
    """The colours and alpha of a straight edge, a corner or an arc."""
    side, angle = len(texture), _angle(rng)
    depth = _distance(side, angle, rng, 0.12)
    if rng.random() < 0.65:
        other = _distance(side, angle + np.pi / 2 + rng.normal(0, 0.3), rng, 0.15)
        radius = log_uniform(rng, 2, 3 * side)
        shift = radius * (radius > side / 2)  # An arc, which must still pass near the middle.
        across, along = np.maximum(radius - depth, 0), np.maximum(radius - shift - other, 0)
        depth = radius - np.hypot(across, along)
        depth = -depth if rng.random() < 0.15 else depth
    plain = texture[0, 0] if rng.random() < 0.6 else np.full(3, rng.choice([20, 128, 235]), "f")
    front = plain + rng.choice([0.05, 0.3, 1]) * (texture - plain)
    bevel = np.exp(-np.square((depth - rng.uniform(0, 10)) / log_uniform(rng, 1, 12)))
    front = _painted(front, np.full(3, rng.choice([0, 255])), rng.uniform(0, 0.8) * bevel)
    return front, (depth + 0.5).clip(0, 1).astype("f")


def printed(front: np.ndarray, alpha: np.ndarray, back: np.ndarray, rng: _Rng) -> np.ndarray:
    """A subject with a label or lettering, often in its background's colour."""
    side = len(alpha)
    marks = 4 * (smooth_noise(side, log_uniform(rng, 4, 60), rng) - rng.uniform(0, 1))
    if rng.random() < 0.5:
        marks = log_uniform(rng, 1, 25) - np.abs(_distance(side, _angle(rng), rng))
    inside = ndimage.minimum_filter(alpha, int(rng.choice([1, 7, 15])))
    colour = back.mean(axis=(0, 1)) if rng.random() < 0.6 else rng.uniform(0, 255, 3)
    return _painted(front, colour, rng.uniform(0.6, 1) * marks.clip(0, 1) * inside)


def lined(back: np.ndarray, subject_colour: np.ndarray, rng: _Rng) -> np.ndarray:
    """A background with the frames, joints and table edges that run behind a subject."""
    for _ in range(rng.integers(1, 4)):
        distance, width = _distance(len(back), _angle(rng), rng), log_uniform(rng, 0.4, 30)
        if rng.random() < 0.25:
            period = width * rng.uniform(4, 12) + 4
            distance = (distance + period / 2) % period - period / 2
        colour = subject_colour + rng.normal(0, 15, 3)
        if rng.random() < 0.5:
            colour = np.full(3, rng.uniform(0, 255))
        cover = (width - np.abs(distance)) / log_uniform(rng, 1, 6) + 0.5
        back = _painted(back, colour, rng.uniform(0.4, 1) * cover.clip(0, 1))
    return back


def grained(back: np.ndarray, rng: _Rng) -> np.ndarray:
    """A background with the streaks of wood or cloth, or the speckles of gravel."""
    noise = rng.standard_normal(back.shape[:2], np.float32)
    noise = ndimage.gaussian_filter(noise, rng.permutation([0.8, log_uniform(rng, 0.8, 12)]))
    return np.asarray(back + (rng.uniform(8, 45) * noise / noise.std())[..., None], "f")


def shadowed(back: np.ndarray, alpha: np.ndarray, rng: _Rng) -> np.ndarray:
    """A background with the subject's shadow, hard or soft, on one side or all round."""
    cast = ndimage.shift(alpha, rng.normal(0, rng.choice([1, 8]), 2), order=0, mode="nearest")
    shadow = blurred(cast, log_uniform(rng, 1, 8)) * (1.3 + smooth_noise(len(alpha), 60, rng) / 2)
    return _painted(back, np.zeros(3), rng.uniform(0.2, 0.9) * shadow.clip(0, 1))
