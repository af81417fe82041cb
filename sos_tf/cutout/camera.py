"""Moves a crop through a clip as a camera operator would, who knows what comes next.

In each shot it first decides what to stay with, where not everything fits. That gives each moment a
range of places that keep it, and `steady_path` finds a calm way through those.
"""

import itertools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sos_tf.core.objects import Objects
from sos_tf.core.selection import Selection
from sos_tf.cutout.camera_path import steady_path
from sos_tf.cutout.crops import best_crop, worths
from sos_tf.cutout.heads import head_boxes, heads_of
from sos_tf.images import Size

_SIDE = 112  # Of the masks that are remembered.
_PLACES = 97  # That are tried along an axis.
_LARGEST = 95  # The percentile of the moments whose zoom the window allows for.
_LONGEST_GAP = 1.0  # Seconds. A frame that is shown for longer counts as this long.
_ROOMS = ((0.05, 2.0),)  # As `worths` takes them. Heads get more than in a photo, as they move.
_RELUCTANCE = 1.0  # Seconds of the whole subject that a move by one window must gain.
_NEAR = 0.4  # Windows. Places within this of the chosen one are about the same thing.
_HAIR, _AS_GOOD = 0.002, 0.02  # Places keep the subject if their worth is this near the best.
_LEEWAY = 0.1  # Windows. A narrower range would have the camera chase the mask's wavering edge.
_OFF_CENTRE = 0.12  # Windows by which a subject may stray from the middle at no cost.


class Moment(NamedTuple):
    """Where the objects are in one frame, in a few hundred bytes."""

    number: int
    starts_shot: bool
    packed: bytes
    heads: Objects

    @classmethod
    def of(
        cls,
        number: int,
        starts_shot: bool,
        selection: Selection,
        head_map: np.ndarray | None = None,
    ) -> Moment:
        """For the frame with this number."""
        ids = selection.ids((_SIDE, _SIDE))
        return cls(number, starts_shot, zlib.compress(ids.tobytes()), head_boxes(head_map))

    @property
    def ids(self) -> np.ndarray:
        """uint8 [rows, columns]: 0 for the background, and from 1 for the objects."""
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(_SIDE, _SIDE)


def window_size(
    moments: Sequence[Moment], size: Size, aspect: float, margin: float | None, pad: bool
) -> Size:
    """One for the whole clip. The arguments are those of `best_crop`."""
    masks = (x.ids > 0 for x in moments) if pad or margin is not None else ()
    windows = [best_crop(x / 1, size, aspect, margin, pad=pad) for x in masks if x.any()]
    windows = windows or [best_crop(np.zeros((1, 1)), size, aspect, margin)]
    sizes = sorted((right - left, bottom - top) for left, top, right, bottom in windows)
    return sizes[len(sizes) * _LARGEST // 100]


def camera_windows(
    moments: Sequence[Moment], starts: Sequence[float], size: Size, window: Size
) -> np.ndarray:
    """int [frames, 4]: xmin, ymin, xmax, ymax of a window in each frame.

    Args:
        moments: Those of some frames, in order, with the first and the last of each shot.
        starts: The time of every frame, in seconds.
        size: The frames' width and height.
        window: The window's. Where it is larger than the frames, it is centred.
    """
    clock = np.cumsum(np.diff(starts, prepend=starts[0]).clip(max=_LONGEST_GAP))
    corners = np.tile(np.subtract(size, window) // 2, (len(clock), 1))
    firsts = [n for n, moment in enumerate(moments) if moment.starts_shot]
    for first, end in itertools.pairwise([*firsts, len(moments)]):
        shot = moments[first:end]
        times = clock[[moment.number for moment in shot]]
        frames = slice(shot[0].number, shot[-1].number + 1)
        for axis in np.flatnonzero(np.less(window, size)).tolist():
            last = size[axis] / window[axis] - 1
            path = steady_path(times, _ranges(shot, times, size, window, axis), clock[frames], last)
            corners[frames, axis] = np.rint(path * window[axis])
    return np.hstack([corners, corners + window])


def _ranges(
    shot: Sequence[Moment], times: np.ndarray, size: Size, window: Size, axis: int
) -> np.ndarray:
    """[moments, 4] in windows: the places that keep the subject, and those that also centre it."""
    side, length = size[axis], window[axis]
    places = np.linspace(0, side - length, _PLACES)
    kept, middles = np.zeros((len(shot), _PLACES), np.float32), np.full(len(shot), np.nan)
    for number, moment in enumerate(shot):
        if (ids := moment.ids).any():
            heads = heads_of(ids, size, window[1], moment.heads)
            areas = np.count_nonzero(ids, axis=axis)
            kept[number] = worths(areas, heads, axis, places, side, length, _ROOMS)
            ends = np.flatnonzero(ids.any(axis=axis))[[0, -1]]
            middles[number] = (ends.mean() + 0.5) * side / _SIDE
    if np.isnan(middles).all():
        return np.full((len(shot), 4), places[-1] / 2 / length)
    distances = np.abs(places - places[:, None]) / length
    ranges = np.tile(places[[0, -1, 0, -1]], (len(shot), 1))
    for number, place in enumerate(_chosen_places(kept, times, distances)):
        if not np.isnan(middles[number]):
            own = kept[number]
            is_near = (distances[place] <= _NEAR) | (own[place] <= 0)
            best = own[is_near].max()
            keeping = places[is_near & (own >= best - _HAIR)]
            if np.ptp(keeping) < _LEEWAY * length:  # It fits barely, or not at all.
                keeping = places[is_near & (own >= best - _AS_GOOD)]
            slop = max(_LEEWAY * length - np.ptp(keeping), 0) / 2
            low, high = keeping[0] - slop, keeping[-1] + slop
            middle = np.clip(middles[number] - length / 2, low, high)
            centred = middle + np.array([-1, 1]) * _OFF_CENTRE * length
            ranges[number] = low, high, *centred.clip(low, high)
    return np.asarray(ranges / length)


def _chosen_places(worths: np.ndarray, times: np.ndarray, distances: np.ndarray) -> list[int]:
    """By Viterbi's algorithm. It stays with one of two people rather than swing between them."""
    seconds = np.gradient(times) if len(times) > 1 else np.ones(1)
    totals, origins = np.zeros(_PLACES), np.zeros(worths.shape, np.uint8)
    for origin, gained, weight in zip(origins, worths, seconds, strict=True):
        moves = totals - _RELUCTANCE * distances
        origin[:], totals = moves.argmax(axis=1), moves.max(axis=1) + gained * weight
    places = [int(totals.argmax())]
    for origin in origins[:0:-1]:
        places.append(int(origin[places[-1]]))
    return places[::-1]
