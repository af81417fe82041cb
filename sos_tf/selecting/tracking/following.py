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
from sos_tf.selecting.outline import Outliner
from sos_tf.selecting.subject import extent, mask_of
from sos_tf.selecting.tracking import flow
from sos_tf.selecting.tracking.colours import ADAPTING, FOUND, likeness
from sos_tf.selecting.tracking.parts import Sighting
from sos_tf.selecting.tracking.steps import Link

_SIZE = PRIOR_SIDE, PRIOR_SIDE
_WITHIN = 0.3  # The share of a part that must lie in the last mask,
_AGREEING = 0.35  # and the IoU that all such parts must have with it.
_LOST = 0.45  # A mask whose colours are less like the thing's shows something else.
_MARGIN = 0.05  # So does one that is this much more like the frame's other objects.
_KEPT_UP = 0.6  # Below this IoU with the carried mask, an object may have outrun the flow,
_GROWTH, _NEARBY = 1.7, 0.65  # if its area is within this factor and its colours are this alike.
_TRUSTED = 0.3  # A dropped spot is forgotten where the flow is less sure.


@dataclasses.dataclass
class _Thing:
    """Its mask while it is in sight, and the histograms of itself and of the other objects."""

    mask: np.ndarray | None
    colours: np.ndarray
    rivals: np.ndarray

    def is_rival(self, colours: np.ndarray) -> bool:
        return likeness(colours, self.rivals) > likeness(colours, self.colours) + _MARGIN


class Follower:
    """Takes the first frame's selection. Each of its objects is followed by itself."""

    def __init__(self, first: Selection, seen: Sighting, threads: int) -> None:
        self._threads = threads
        self._things = [_Thing(x, seen.colours(x), _rivals(x, seen)) for x in _masks(first)]
        clicks = first.prompt.clicks if first.prompt else ()
        self._dropped = [click for click in clicks if click[2] == DROP]

    def followed(self, seen: Sighting) -> Selection:
        """The selection in the next frame. It is empty while all the things are out of sight."""
        step = seen.step
        outliner, drawn = Outliner(step.frame.photo, self._threads), []
        self._dropped = _moved(self._dropped, step.forth) if step.forth else []
        for thing in self._things:
            if step.back and thing.mask is not None:
                carried = flow.warped(thing.mask, flow.at_size(step.back.flow, _SIZE))
                ahead = _outrunning(carried, thing, seen)
                thing.mask = _anchored(carried, thing, seen) if ahead is None else ahead
            else:
                thing.mask = None
        for thing in self._things:
            guess = self._found_again(thing, seen) if thing.mask is None else thing.mask
            if guess is None:
                continue
            prompt = Prompt(tuple(extent(np, guess).tolist()), tuple(self._dropped))
            logits, quality = outliner.draw(prompt, guess)
            mask = flow.resampled(mask_of(np, logits), _SIZE)
            colours, thing.mask = seen.colours(mask), None
            is_alike = likeness(colours, thing.colours) > _LOST and not thing.is_rival(colours)
            if mask.max() > 0.5 and is_alike:
                thing.mask = mask
                thing.colours += ADAPTING * (colours - thing.colours)
                thing.rivals += ADAPTING * (_rivals(mask, seen) - thing.rivals)
                drawn.append((logits, quality))
        if not drawn:
            return Selection(np.zeros(_SIZE, np.float32), prompt=Prompt())
        claims, scores = (np.array(x, np.float32) for x in zip(*drawn, strict=True))
        objects = Objects(np.stack([extent(np, x, 0) for x in claims]), scores)
        subject = mask_of(np, claims.max(axis=0))
        return Selection(subject, objects, claims, float(scores.min()), Prompt())

    def _found_again(self, thing: _Thing, seen: Sighting) -> np.ndarray | None:
        others = [x.mask for x in self._things if x.mask is not None]
        free = [x for x in _masks(seen.alone) if all(_iou(x, y) < _AGREEING for y in others)]
        scores = [likeness(seen.colours(x), thing.colours) for x in free]
        return free[np.argmax(scores)] if max(scores, default=0) > FOUND else None


def _masks(selection: Selection) -> list[np.ndarray]:
    """Each object's part of the subject."""
    subject, owners = selection.mask(_SIZE), selection.owners(_SIZE)
    masks = (subject * (owners == n) for n in range(max(len(selection.objects), 1)))
    return [mask for mask in masks if mask.max() > 0.5]


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    shared, either = (np.count_nonzero(x(first, second) > 0.5) for x in (np.minimum, np.maximum))
    return int(shared) / max(int(either), 1)


def _parts(chosen: np.ndarray, seen: Sighting) -> np.ndarray:
    """The map's level in the parts whose numbers are true in `chosen`."""
    within = flow.resampled(chosen.astype(np.float32)[seen.parts], _SIZE)
    return np.asarray(flow.resampled(seen.level, _SIZE) * within)


def _rivals(mask: np.ndarray, seen: Sighting) -> np.ndarray:
    """The colours of the parts that lie outside a mask."""
    others = _parts(seen.means(flow.resampled(mask, seen.step.grid)) < _WITHIN, seen) * (1 - mask)
    return seen.colours(others * (others > 0.5))


def _outrunning(carried: np.ndarray, thing: _Thing, seen: Sighting) -> np.ndarray | None:
    """A nearby object of the thing's size and colours, if the flow has not kept up with it."""
    assert thing.mask is not None
    near, area = np.maximum(carried, thing.mask), thing.mask.sum()
    for own in _masks(seen.alone):
        colours = seen.colours(own)
        if (
            1 / _GROWTH < own.sum() / area < _GROWTH
            and _iou(own, carried) < _KEPT_UP
            and _iou(own, near) > 0
            and likeness(colours, thing.colours) > _NEARBY
            and not thing.is_rival(colours)
        ):
            return own
    return None


def _anchored(mask: np.ndarray, thing: _Thing, seen: Sighting) -> np.ndarray | None:
    """A carried mask with the parts that lie in it, and without a rival that has come in front."""
    shares = seen.means(flow.resampled(mask, seen.step.grid))
    is_rival = np.zeros(len(shares), bool)
    for number in np.flatnonzero(shares > 0.01):
        is_rival[number] = thing.is_rival(seen.colours(seen.weights * (seen.parts == number)))
    mask, parts = mask * (1 - _parts(is_rival, seen)), _parts((shares > _WITHIN) & ~is_rival, seen)
    if mask.max() <= 0.5:
        return None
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
