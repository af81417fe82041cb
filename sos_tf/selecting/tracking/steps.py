"""Links each frame of a clip to the one before it, and finds the cuts between shots."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sos_tf.images import Photo, Size
from sos_tf.images.frames import Frame
from sos_tf.selecting.tracking import flow

_CUT = 0.5  # The least share of its texture that changes at a cut,
_SUDDEN = 0.25  # and by how much more than just before or after it. A whip pan is not sudden.
_JOLT = 0.25  # Above this share, the camera may have moved further than the flow can reach.
_BLANK = 0.01  # Less texture than this says little about a cut.
_SAME_COLOUR = 24  # Levels. At twice this difference, a flow is not trusted.
_LONGEST_RUN = 16  # Frames in one step, whatever their rate.
_UNLIKE, _ALIKE = 0.3, 0.9  # The likeness at which a flow is not trusted at all, and fully.


class Link(NamedTuple):
    """Where each cell of a frame's grid lies in another frame, and how sure that is, in 0..1."""

    flow: np.ndarray
    trust: np.ndarray

    def then(self, other: Link) -> Link:
        """This link, and from its end `other`."""
        onward, trust = (flow.warped(x, self.flow) for x in other)
        return Link(self.flow + onward, self.trust * trust)


class Step(NamedTuple):
    """A frame with its number in the clip.

    Attributes:
        gap: The seconds since the step before.
        back: From this frame to that of the step before, or None if a shot starts here.
        forth: The other way.
        run: The steps of one frame each that it is made of, up to its own frame.
    """

    frame: Frame
    number: int
    gap: float = 0
    back: Link | None = None
    forth: Link | None = None
    run: tuple[Step, ...] = ()

    @property
    def grid(self) -> Size:
        """The size of its links."""
        return flow.grid_of(self.frame.photo.size)


def steps_of(frames: Iterable[Frame], interval: float = 0) -> Iterator[Step]:
    """A step for a frame every `interval` seconds, and for the first and last of each shot."""
    run: list[Step] = []
    for step, following in itertools.pairwise(itertools.chain(_with_cuts(frames), [None])):
        assert step is not None
        run.append(step)
        is_within = step.back and following and following.back
        if not is_within or sum(x.gap for x in run) >= interval or len(run) == _LONGEST_RUN:
            yield merged(run)
            run = []


def merged(run: Sequence[Step]) -> Step:
    """One step for those of several frames in a row."""
    back, forth = joined(x.back for x in run[::-1]), joined(x.forth for x in run)
    return Step(run[-1].frame, run[-1].number, sum(x.gap for x in run), back, forth, tuple(run))


def joined(links: Iterable[Link | None]) -> Link | None:
    """One link after the other. There is none across a cut."""
    return functools.reduce(lambda first, then: first and then and first.then(then), links)


def _with_cuts(frames: Iterable[Frame]) -> Iterator[Step]:
    before = 0.0
    end: list[tuple[Step | None, float]] = [(None, 0.0)]
    for (step, change), (_, after) in itertools.pairwise(itertools.chain(_linked(frames), end)):
        assert step is not None
        is_cut = change > max(_CUT, max(before, after) + _SUDDEN)
        yield step._replace(back=None, forth=None) if is_cut else step
        before = change


class _View(NamedTuple):
    colours: np.ndarray  # [3, rows, columns]
    levels: list[np.ndarray]


def _linked(frames: Iterable[Frame]) -> Iterator[tuple[Step, float]]:
    """Each step, and the share of its picture that the flow does not explain."""
    last: tuple[Size, Fraction, _View] | None = None
    for number, frame in enumerate(frames):
        step, change, size = Step(frame, number), 0.0, frame.photo.size
        colours = colours_of(frame.photo)
        view = _View(colours, flow.pyramid(colours.mean(axis=0)))
        if last and last[0] == size:
            (back, come), (forth, gone) = _link(view, last[2]), _link(last[2], view)
            step = step._replace(gap=float(frame.start - last[1]), back=back, forth=forth)
            change = max(come, gone)
        yield step, change
        last = size, frame.start, view


def colours_of(photo: Photo) -> np.ndarray:
    """float32 [3, rows, columns] in 0..255, on the grid."""
    small = photo.rgb(flow.grid_of(photo.size), managed=False)
    return np.asarray(small).transpose(2, 0, 1).astype(np.float32, order="C")


def _link(first: _View, second: _View) -> tuple[Link, float]:
    here, there = first.levels[-1], second.levels[-1]

    def tried(shift: tuple[float, float]) -> tuple[float, np.ndarray, np.ndarray]:
        moves = flow.flow_between(first.levels, second.levels, shift)
        trust = ((flow.likeness(here, there, moves) - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
        change = np.mean(here**2 * (1 - trust)) / (np.mean(here**2) + _BLANK)
        return float(change), moves, trust

    best = tried((0, 0))
    if best[0] > _JOLT:
        best = min(best, tried(flow.shift_between(here, there)), key=lambda x: x[0])
    change, moves, trust = best
    distance = np.abs(first.colours - flow.warped(second.colours, moves)).max(axis=0)
    trust *= (2 - flow.local_mean(distance, 3) / _SAME_COLOUR).clip(0, 1) * flow.inside(moves)
    return Link(moves, trust), change
