"""Divides a steady mask among objects that keep their order from frame to frame."""

import dataclasses
import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage, optimize

from sos_tf.core.objects import Objects
from sos_tf.core.selection import Selection
from sos_tf.selecting.subject import extent
from sos_tf.selecting.tracking import flow
from sos_tf.selecting.tracking.choosing import Choice
from sos_tf.selecting.tracking.colours import ADAPTING, FOUND, likeness
from sos_tf.selecting.tracking.parts import Sighting

_SAME = 0.2  # The IoU from which a frame's object is taken for one that is being followed.
_COLOURS_WORTH = 3.0  # Their likeness, beside the IoU.
_MOVING = 0.1  # Seconds in which an object takes on what the frames say of it.
_PATIENCE = 0.7  # Seconds for which it outlasts frames that do not tell it from the others.
_SLIVER = 0.02  # What owns less of the subject is no object in this frame.
_NEARNESS = 0.02  # What a claim loses for each cell of distance from its object.


@dataclasses.dataclass
class _Track:
    plane: np.ndarray
    score: float
    colours: np.ndarray
    unseen: float = 0


def identified(choices: Iterable[Choice]) -> Iterator[tuple[Sighting, Selection]]:
    """A selection for each choice. Objects are in the order in which they came into the shot."""
    tracks: list[_Track] = []
    for choice in choices:
        step = choice.sighting.step
        tracks = tracks if step.back else []
        for track in tracks:
            assert step.back
            track.plane = flow.warped(track.plane, step.back.flow)
            track.unseen += step.gap
        mask = flow.resampled(choice.subject, step.grid) > 0.5
        new = _matched(tracks, _found(choice, mask), 1 - math.exp(-step.gap / _MOVING))
        tracks = [x for x in tracks if x.unseen <= _PATIENCE]
        present = sum(bool((mask & (x.plane > 0.5)).any()) for x in tracks)
        tracks += new[: max(max(round(choice.number), 1) - present, 0)]
        found = _selection(choice.subject, tracks) if mask.any() else Selection(0 * choice.subject)
        yield choice.sighting, found


def _found(choice: Choice, mask: np.ndarray) -> list[_Track]:
    """The frame's own objects that lie in the steady mask, or else that mask as one."""
    objects = choice.sighting.alone.masked_objects(flow.size_of(mask))
    own = zip(np.asarray(objects.masks), objects.scores, strict=True) if len(objects) else ()  # type: ignore[arg-type]
    found = [(x & mask, score) for x, score in own if 2 * (x & mask).sum() > x.sum()]
    if not found and mask.any():
        found = [(mask, choice.sighting.outputs["saliency"].max())]
    planes = ((plane.astype(np.float32), float(score)) for plane, score in found)
    return [_Track(plane, score, choice.sighting.colours(plane)) for plane, score in planes]


def _matched(tracks: list[_Track], found: list[_Track], rate: float) -> list[_Track]:
    """Moves each track towards its match, and returns what has none."""
    overlaps, alike = np.zeros((2, len(tracks), len(found)))
    for old, new in np.ndindex(overlaps.shape):
        pair = tracks[old].plane, found[new].plane
        overlaps[old, new] = np.minimum(*pair).sum() / np.maximum(*pair).sum()
        alike[old, new] = likeness(tracks[old].colours, found[new].colours)
    taken, costs = set(), -overlaps - _COLOURS_WORTH * alike
    for old, new in zip(*optimize.linear_sum_assignment(costs), strict=True):
        if overlaps[old, new] > _SAME or alike[old, new] > FOUND:
            track = tracks[old]
            track.plane += rate * (found[new].plane - track.plane)
            track.score += rate * (found[new].score - track.score)
            track.colours += ADAPTING * (found[new].colours - track.colours)
            track.unseen = 0
            taken.add(new)
    return [x for number, x in enumerate(found) if number not in taken]


def _selection(subject: np.ndarray, tracks: list[_Track]) -> Selection:
    claims = np.stack([x.plane for x in tracks])
    regions = (subject > 0.5)[None]
    if len(tracks) > 1:
        claims -= [_NEARNESS * ndimage.distance_transform_edt(x <= 0.5) for x in claims]
        owners = np.argmax([flow.resampled(x, flow.size_of(subject)) for x in claims], axis=0)
        regions = regions & (owners == np.arange(len(tracks))[:, None, None])
    areas = regions.sum(axis=(1, 2))
    shown = areas >= min(_SLIVER * areas.sum(), areas.max())
    boxes = np.stack([extent(np, x) for x in regions[shown]])
    scores = np.array([x.score for x in tracks], np.float32)[shown]
    return Selection(subject, Objects(boxes, scores), claims[shown])
