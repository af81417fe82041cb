"""Poses a problem on a scene: a map to redraw, a box round an object, or mistakes to click away."""

import numpy as np
from PIL import Image
from scipy import ndimage, special

from sos_tf.core.prompts import DROP, KEEP, PRIOR_SIDE, SURE, Prompt
from sos_tf.data.matting.patches import blurred, smooth_noise
from sos_tf.data.matting.strands import log_uniform
from sos_tf.data.outline.graphics import Rng

KINDS = REDRAWING, BOXING, CLICKING = range(3)
_CHANCES = {True: (0.58, 0.1, 0.32), False: (0, 0.45, 0.55)}  # For exact masks, and for polygons.
_POINTS = 8
_Arrays = dict[str, np.ndarray]


def prompted(scene: _Arrays, seed: int) -> _Arrays:
    """The `prior` and `points` of one of `KINDS`, and the uint8 `truth` that they ask for."""
    rng = np.random.default_rng(seed)
    ids, exact = scene["ids"][::2, ::2], bool(scene["exact"])
    areas = np.bincount(ids.ravel(), minlength=2)[1:]
    kind = int(rng.choice(KINDS, p=_CHANCES[exact])) if areas.any() else REDRAWING
    found = scene["map"] / np.float32(255)
    chosen = np.zeros(256, bool)  # By id.
    if kind == REDRAWING:
        # The first object is the subject. A prop is part of it if the map mostly takes it to be.
        covered = np.bincount(ids.ravel(), found.ravel(), len(areas) + 1)[1:] > 0.4 * areas
        chosen[1 : len(areas) + 1], chosen[1] = covered, True
    else:
        number = 1 if kind == BOXING or rng.random() < 0.6 else 2
        chosen[1 + rng.choice(len(areas), number, p=areas**0.7 / (areas**0.7).sum())] = True
    truth = scene["alpha"] * chosen[scene["ids"]]
    target = _halved(truth) / np.float32(255)
    prior: np.ndarray | None = None
    if kind == REDRAWING:
        prior, prompt = _spoilt(found, scene, rng), Prompt()
    elif kind == BOXING:
        prompt = Prompt(_box(target > 0.5, rng))
    else:
        prior, prompt = _mistakes(scene, target, found, rng)
    return {
        "prior": np.zeros_like(found) if prior is None else _logits(prior),
        "points": prompt.points(_POINTS),
        "truth": truth,
        "kind": np.array(kind, np.int32),
    }


def _halved(levels: np.ndarray, factor: int = 2) -> np.ndarray:
    return np.asarray(Image.fromarray(levels).reduce(factor))


def _logits(mask: np.ndarray) -> np.ndarray:
    return special.logit(mask.clip(0, 1)).clip(-SURE, SURE).astype(np.float32)


def _spoilt(found: np.ndarray, scene: _Arrays, rng: Rng) -> np.ndarray:
    """A map with more of the faults that its model makes on photos that it has not trained on."""
    if rng.random() < 0.25:
        wavy = smooth_noise(PRIOR_SIDE, rng.uniform(12, 50), rng) * rng.uniform(0.5, 1.6)
        found = special.expit(_logits(blurred(found, rng.uniform(0.5, 2))) + wavy)
    if rng.random() < 0.2:  # An unsure patch, in the subject or beside it.
        patch = _region(scene, ndimage.maximum_filter(found > 0.5, 9), 0.1, rng)
        found = found + blurred(patch.astype("f"), 2) * (rng.uniform(0.3, 0.7) - found)
    return found


def _box(mask: np.ndarray, rng: Rng) -> tuple[float, float, float, float]:
    """Round a mask, as loosely as a hand or a model draws it."""
    box = np.array(Image.fromarray(mask).getbbox() or (0, 0, 1, 1)) / PRIOR_SIDE
    looseness = rng.choice([0, 0.03, 0.07]) * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
    left, top, right, bottom = (box + looseness * rng.normal(0.4, 1, 4)).clip(0, 1).tolist()
    return left, top, right, bottom


def _region(scene: _Arrays, within: np.ndarray, reach: float, rng: Rng) -> np.ndarray:
    """A patch of like colour about a point of `within`. Real mistakes end at such borders."""
    colours = _halved(scene["image"], 4).astype(np.float32)
    places = np.argwhere(within[::2, ::2])
    if not len(places):
        return np.zeros_like(within)
    row, column = places[rng.integers(len(places))]
    line = np.arange(len(colours), dtype=np.float32) / len(colours)
    away = np.hypot(line[:, None] - line[row], line - line[column]) / log_uniform(rng, 0.04, reach)
    unlike = np.abs(colours - colours[row, column]).sum(axis=-1) / rng.uniform(60, 300)
    patches, _ = ndimage.label(blurred(away**2 + unlike, 1) < 1)
    patch = np.float32((patches == patches[row, column]) & (patches > 0))
    return np.asarray(Image.fromarray(patch).resize(within.shape)) > 0.5


def _mistakes(
    scene: _Arrays, target: np.ndarray, found: np.ndarray, rng: Rng
) -> tuple[np.ndarray | None, Prompt]:
    """A wrong mask, a click in each of its mistakes, and a few earlier clicks that it obeys."""
    ids, is_target = scene["ids"][::2, ::2], target > 0.5
    if rng.random() < 0.15:
        return None, Prompt(clicks=_clicks(is_target, KEEP, rng))
    is_model = scene["exact"] and rng.random() < 0.3
    mask = (found > 0.5).astype("f") if is_model else target.copy()
    for _ in range(rng.integers(1 - is_model, 3)):
        draw, numbers = rng.random(), np.unique(ids[ids > 0])
        if draw < 0.5 and len(numbers) > 1:  # A whole object too many, or too few.
            own = ids == rng.choice(numbers)
            mask[own] = ~is_target[own]
        elif draw < 0.75 and rng.random() < 0.6:
            mask[_region(scene, is_target, 0.4, rng) & is_target] = 0
        else:
            near = ndimage.maximum_filter(is_target, int(rng.choice([9, 9, 120]))) & ~is_target
            mask[_region(scene, near, 0.4, rng) & ~is_target] = 1
    clicks: tuple[tuple[float, float, int], ...] = ()
    for label, wanted in ((KEEP, is_target), (DROP, ~is_target)):
        errors = ndimage.minimum_filter(wanted & ((mask > 0.5) != is_target), 3)
        patches, _ = ndimage.label(errors)
        sizes = np.bincount(patches[errors], minlength=1)
        for number in np.argsort(-sizes)[:2]:
            if sizes[number] >= max(0.2 * sizes.max(), 12):
                clicks += _clicks(patches == number, label, rng)
        if rng.random() < 0.3:
            near = ndimage.maximum_filter(is_target, 31)
            clicks += _clicks(ndimage.minimum_filter(wanted, 3) & near, label, rng, depth=0)
    sureness = rng.uniform(6, 18)
    prior = special.expit(sureness * (blurred(mask, rng.uniform(0.4, 1.2)) - 0.5))
    return prior, Prompt(_box(is_target, rng) if rng.random() < 0.15 else None, clicks)


def _clicks(
    region: np.ndarray, label: int, rng: Rng, depth: float = 0.6
) -> tuple[tuple[float, float, int], ...]:
    """One click, at least this share as deep in the region as can be. None if that is empty."""
    if not region.any():
        return ()
    depths = ndimage.distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    places = np.argwhere(depths > depth * rng.random() ** 0.3 * depths.max())
    y, x = ((places[rng.integers(len(places))] + 0.5) / PRIOR_SIDE).tolist()
    return ((x, y, label),)
