"""Follows what a person picked in the first frame, by prompting the outline model with its mask.

The last mask is carried along the optical flow. Alone it would shrink and drift, so it is joined by
the parts of the network's map that lie in it. Once lost, as at a cut, a thing is looked for among
each frame's objects by its colours.
"""

import dataclasses

import numpy as np

from sos_tf.core.objects import Objects
from sos_tf.core.prompts import DROP, PRIOR_SIDE, Click, Prompt
from sos_tf.core.selection import Selection
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.outline import Outliner, soft_mask
from sos_tf.selecting.subject import extent
from sos_tf.selecting.tracking import flow
from sos_tf.selecting.tracking.parts import Sighting, sighting
from sos_tf.selecting.tracking.steps import Link, Step, colours_of

_SIZE = PRIOR_SIDE, PRIOR_SIDE
_WITHIN = 0.3  # The share of a part that must lie in the last mask,
_AGREEING = 0.35  # and the IoU that all such parts must have with it.
_BINS = 6  # For each of red, green and blue.
_LOST, _FOUND = 0.45, 0.8  # Bhattacharyya coefficients between colours.
_ADAPTING = 0.03  # How far each frame moves the colours that a thing is known by.
_TRUSTED = 0.3  # A dropped spot is forgotten where the flow is less sure.


@dataclasses.dataclass
class _Thing:
    mask: np.ndarray | None
    colours: np.ndarray


class Follower:
    """Takes the first frame's selection and step. Each of its objects is followed by itself."""

    def __init__(self, first: Selection, step: Step, threads: int) -> None:
        self._threads, bins = threads, _bins(step)
        self._things = [_Thing(x, _colours(bins, x)) for x in _masks(first)]
        clicks = first.prompt.clicks if first.prompt else ()
        self._dropped = [click for click in clicks if click[2] == DROP]

    def followed(self, step: Step, outputs: Arrays) -> Selection:
        """The selection in the next frame. It is empty while all the things are out of sight."""
        seen, bins = sighting(step, outputs), _bins(step)
        outliner, drawn = Outliner(step.frame.photo, self._threads), []
        self._dropped = _moved(self._dropped, step.forth) if step.forth else []
        for thing in self._things:
            if step.back and thing.mask is not None:
                carried = flow.warped(thing.mask, flow.at_size(step.back.flow, _SIZE))
                thing.mask = _anchored(carried, seen) if carried.max() > 0.5 else None
            else:
                thing.mask = None
        for thing in self._things:
            guess = self._found_again(thing, seen, bins) if thing.mask is None else thing.mask
            if guess is None:
                continue
            prompt = Prompt(tuple(extent(np, guess).tolist()), tuple(self._dropped))
            logits, quality = outliner.draw(prompt, guess)
            mask = flow.resampled(soft_mask(logits), _SIZE)
            colours = _colours(bins, mask)
            is_there = mask.max() > 0.5 and _likeness(colours, thing.colours) > _LOST
            thing.mask = mask if is_there else None
            if is_there:
                thing.colours += _ADAPTING * (colours - thing.colours)
                drawn.append((logits, quality))
        if not drawn:
            return Selection(np.zeros(_SIZE, np.float32), prompt=Prompt())
        claims, scores = (np.array(x, np.float32) for x in zip(*drawn, strict=True))
        objects = Objects(np.stack([extent(np, x, 0) for x in claims]), scores)
        subject = soft_mask(claims.max(axis=0))
        return Selection(subject, objects, claims, float(scores.min()), Prompt())

    def _found_again(self, thing: _Thing, seen: Sighting, bins: np.ndarray) -> np.ndarray | None:
        others = [x.mask for x in self._things if x.mask is not None]
        free = [x for x in _masks(seen.alone) if all(_iou(x, y) < _AGREEING for y in others)]
        scores = [_likeness(_colours(bins, x), thing.colours) for x in free]
        return free[np.argmax(scores)] if max(scores, default=0) > _FOUND else None


def _masks(selection: Selection) -> list[np.ndarray]:
    """Each object's part of the subject."""
    subject, owners = selection.mask(_SIZE), selection.owners(_SIZE)
    masks = (subject * (owners == n) for n in range(max(len(selection.objects), 1)))
    return [mask for mask in masks if mask.max() > 0.5]


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    shared, either = (np.count_nonzero(x(first, second) > 0.5) for x in (np.minimum, np.maximum))
    return int(shared) / max(int(either), 1)


def _anchored(mask: np.ndarray, seen: Sighting) -> np.ndarray:
    is_within = seen.means(flow.resampled(mask, seen.step.grid)) > _WITHIN
    within = flow.resampled(is_within.astype(np.float32)[seen.parts], _SIZE)
    parts = flow.resampled(seen.level, _SIZE) * within
    return np.maximum(mask, parts) if _iou(mask, parts) > _AGREEING else mask


def _moved(clicks: list[Click], link: Link) -> list[Click]:
    moved, (width, height) = [], flow.size_of(link.trust)
    for x, y, label in clicks:
        cell = int(y * height), int(x * width)
        down, across = link.flow[:, *cell].tolist()
        x, y = x + across / width, y + down / height
        if link.trust[cell] > _TRUSTED and 0 <= x < 1 and 0 <= y < 1:
            moved.append((x, y, label))
    return moved


def _bins(step: Step) -> np.ndarray:
    """int [rows, columns]: the colour of each cell of the grid."""
    levels = colours_of(step.frame.photo).astype(int) * _BINS // 256
    return np.asarray(np.ravel_multi_index(tuple(levels), (_BINS,) * 3))


def _colours(bins: np.ndarray, mask: np.ndarray) -> np.ndarray:
    weights = flow.resampled(mask, flow.size_of(bins)) ** 2
    return np.bincount(bins.ravel(), weights.ravel(), _BINS**3) / (weights.sum() + 1e-9)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sqrt(first * second).sum())
