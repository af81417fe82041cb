"""The calmest way through ranges of places: holds and even pans, with eased ends.

As in Grundmann et al.'s video stabiliser, a linear program minimises the absolute speed and
acceleration, which makes both exactly 0 for most of the time.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_TICK = 0.125  # Seconds between the program's places.
_CHUNK, _AHEAD = 240, 48  # Ticks that one program decides, and that it looks beyond those.
# Costs, where a move costs its length: of a second outside the range that keeps the subject, of
# one outside the range that centres it, and of a change in speed.
_LOSING, _STRAYING, _JERKING = 14.0, 0.8, 0.4
# Where a first answer is slower than _CREEP windows a second, a second one pays more to move.
_CREEPING, _CREEP = 40.0, 0.12
_EASING, _FINE = 0.2, 8  # The seconds over which corners are rounded, and its steps in a tick.


def steady_path(
    times: np.ndarray, ranges: np.ndarray, wanted: np.ndarray, end: float
) -> np.ndarray:
    """A place from 0 to `end`, in lengths of the window, at each of the `wanted` times.

    Args:
        times: Rising, in seconds.
        ranges: [times, 4]: the ends of the places that keep the subject, and that centre it.
        wanted: Times within the span of `times`.
    """
    from scipy import ndimage  # Slow to import.

    ticks = times[0] + _TICK * np.arange(max(math.ceil(np.ptp(times) / _TICK) + 1, 3))
    limits = np.stack([np.interp(ticks, times, column) for column in ranges.T])
    places = np.zeros(0)
    while len(places) < len(ticks):
        settled = places[-2:]  # They set the place and the speed at which the next chunk starts.
        first = len(places) - len(settled)
        chunk = limits[:, first : first + _CHUNK + _AHEAD]
        speeds = np.abs(np.diff(_solved(chunk, settled, end, 1))) / _TICK
        solved = _solved(chunk, settled, end, 1 + _CREEPING * np.exp(-((speeds / _CREEP) ** 2)))
        places = np.append(places[:first], solved[:_CHUNK])
    fine = np.linspace(ticks[0], ticks[-1], _FINE * (len(ticks) - 1) + 1)
    width = _EASING / _TICK * _FINE
    reach = math.ceil(3 * width)
    # An odd reflection lets a pan run on through a shot's end.
    extended = np.pad(np.interp(fine, ticks, places), reach, "reflect", reflect_type="odd")
    eased = ndimage.gaussian_filter1d(extended, width, radius=reach)[reach:-reach]
    return np.asarray(np.interp(wanted, fine, eased).clip(0, end))


def _solved(limits: np.ndarray, settled: np.ndarray, end: float, moving: ArrayLike) -> np.ndarray:
    """Each term is a cost for how far some function of the places is below or above a range."""
    from scipy import optimize, sparse  # Slow to import.

    number = limits.shape[1]
    place = sparse.eye_array(number, format="csr")
    speed = place[1:] - place[:-1]
    terms: list[tuple[Any, Any, Any, Any]] = [
        (place, limits[0], limits[1], _LOSING * _TICK),
        (place, limits[2], limits[3], _STRAYING * _TICK),
        (place, *[limits[2:].mean(axis=0)] * 2, 0.01 * _TICK),  # Among equals, the middle.
        (speed, 0, 0, moving),
        (speed[1:] - speed[:-1], 0, 0, _JERKING / _TICK),
    ]
    functions = sparse.vstack([term[0] for term in terms])
    lows, highs, costs = np.hstack(
        [[np.broadcast_to(x, function.shape[0]) for x in rest] for function, *rest in terms]
    )
    excess = sparse.eye_array(len(costs))
    bounds = [(x, x) for x in settled] + [(0, end)] * (number - len(settled))
    result = optimize.linprog(
        np.append(np.zeros(number), costs),
        sparse.block_array([[functions, -excess], [-functions, -excess]]),
        np.append(highs, -lows),
        bounds=bounds + [(0, None)] * len(costs),
    )
    return np.asarray(result.x[:number])
