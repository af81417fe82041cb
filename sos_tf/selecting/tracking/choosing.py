"""Chooses a shot's subject among what the network sees in each frame, and steadies its mask.

Each part of a frame's map votes for itself if that frame selects it. Votes are carried along the
optical flow, from the past and from the frames ahead, so a part knows for how much of the time it
is a subject. Those that last are kept, and one that the network takes up in passing never appears.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sos_tf.selecting.tracking import flow
from sos_tf.selecting.tracking.parts import COUNT, CROWD, TIME, Sighting
from sos_tf.selecting.tracking.steps import Link

MOST_AHEAD = 90  # Frames, whatever their rate.
_MEMORY = 1.0  # Seconds in which a vote fades to 1/e.
_STEADYING, _STEADIED_AHEAD = 0.25, 5  # The same for a pixel's level, and the steps that count.
# Where frames disagree, their mean is grey, and matting would take or leave that anew in each.
_CONTRAST = 3
_POOLING = 0.5  # How far a part's cells share their votes at each step, which undoes drift.
_LEAST, _RIVAL = 0.12, 0.35  # The votes that a part needs: of the time, and of the best part's.
_LOYALTY = 0.15  # By how much that is lowered for what has been kept, and raised for the rest.
_CROWDED = 0.15, 0.65  # Probabilities of a crowd, over which motion comes to count,
_LIVELY = 0.05, 0.12  # and the same for the speed of the quickest part.


class Choice(NamedTuple):
    """A frame's steady mask, and how many objects the frames around it count."""

    sighting: Sighting
    subject: np.ndarray
    number: float


class _Sums(NamedTuple):
    """Evidence and tallies, added up over frames."""

    evidence: np.ndarray
    tally: np.ndarray


class _Past(NamedTuple):
    sums: _Sums
    kept: np.ndarray


def chosen(sightings: Iterable[Sighting], look_ahead: float) -> Iterator[Choice]:
    """A choice for each frame, made within `look_ahead` seconds of it or at the end of its shot."""
    shot = _Shot()
    for sighting in sightings:
        if not sighting.step.back:
            yield from shot.decided(len(shot.waiting))
            shot = _Shot()
        shot.waiting.append(sighting)
        seconds = sum(x.step.gap for x in shot.waiting[1:])
        if seconds >= look_ahead or sum(len(x.step.run) for x in shot.waiting) > MOST_AHEAD:
            # Looking ahead costs a pass over all that waits, so several frames share one.
            yield from shot.decided(len(shot.waiting) // 4 + 1)
    yield from shot.decided(len(shot.waiting))


class _Shot:
    def __init__(self) -> None:
        self.waiting: list[Sighting] = []
        self._past: _Past | None = None
        self._levels = np.zeros(0)  # The weighted sum of the masks so far, and that of the weights.

    def decided(self, number: int) -> Iterator[Choice]:
        """Choices for the first `number` of the frames that wait."""
        if not number:
            return
        past, choices = self._past, []
        near = self.waiting[: number + _STEADIED_AHEAD]
        for here, future in zip(near, _votes_ahead(self.waiting), strict=False):
            choice, past = _choice(here, past, future)
            choices.append(choice)
            if len(choices) == number:
                self._past = past
        del self.waiting[:number]
        for choice, later in zip(choices[:number], _levels_ahead(choices), strict=False):
            step, levels = choice.sighting.step, _weighed(choice.subject)
            self._levels = levels + (
                _blended(self._levels, step.back, step.gap) if step.back else 0
            )
            total, weight = self._levels + later
            yield choice._replace(subject=(0.5 + _CONTRAST * (total / weight - 0.5)).clip(0, 1))


def _votes_ahead(sightings: Sequence[Sighting]) -> list[_Sums]:
    """For each frame, the sums of those after it."""
    sums = [_Sums(0 * sightings[-1].evidence, 0 * sightings[-1].tally)]
    for later in sightings[:0:-1]:
        assert later.step.forth
        sums.append(_carried(_added(later, sums[-1]), later.step.forth, later.step.gap))
    return sums[::-1]


def _added(here: Sighting, sums: _Sums | None) -> _Sums:
    evidence = here.evidence + (sums.evidence if sums else 0)
    for plane in evidence:
        plane += np.float32(_POOLING) * (here.weights > 0) * (here.means(plane)[here.parts] - plane)
    return _Sums(evidence, here.tally + (sums.tally if sums else 0))


def _carried(sums: _Sums, link: Link, seconds: float) -> _Sums:
    """Time passes for what is out of sight too, so a thing that only crosses the shot has few."""
    fading = math.exp(-seconds / _MEMORY)
    evidence = flow.warped(sums.evidence, link.flow) * flow.inside(link.flow)
    return _Sums(evidence * fading, sums.tally * fading)


def _choice(here: Sighting, past: _Past | None, future: _Sums) -> tuple[Choice, _Past]:
    step, earlier, loyalty = here.step, None, np.zeros(1)
    if past and step.back:
        earlier = _carried(past.sums, step.back, step.gap)
        loyalty = _LOYALTY * (2 * here.means(flow.warped(past.kept, step.back.flow)) - 1)
    sums = _added(here, earlier)
    tally = sums.tally + future.tally
    votes, speeds = (here.means(x) / tally[TIME] for x in sums.evidence + future.evidence)
    # A crowd that stands still is the background of whoever moves in it.
    quickest = (speeds * (votes >= votes.max() / 2)).max()
    heed = np.interp(tally[CROWD] / tally[TIME], _CROWDED, (0, 1))
    heed *= np.interp(quickest, _LIVELY, (0, 1))
    worth = votes * (1 - heed * (1 - (speeds / (quickest + 1e-6)).clip(0, 1) ** 2))
    is_kept = worth > max(_LEAST, _RIVAL * worth.max()) * (1 - loyalty)
    kept = is_kept.astype(np.float32)[here.parts]
    subject = here.level * flow.resampled(kept, flow.size_of(here.level))
    return Choice(here, subject, tally[COUNT] / tally[TIME]), _Past(sums, kept * (here.weights > 0))


def _levels_ahead(choices: Sequence[Choice]) -> list[np.ndarray]:
    """For each frame, the weighted sum of the masks after it, and that of the weights."""
    sums = [0 * _weighed(choices[-1].subject)]
    for later in choices[:0:-1]:
        step = later.sighting.step
        assert step.forth
        sums.append(_blended(sums[-1] + _weighed(later.subject), step.forth, step.gap))
    return sums[::-1]


def _weighed(mask: np.ndarray) -> np.ndarray:
    return np.stack([mask, np.ones_like(mask)])


def _blended(sums: np.ndarray, link: Link, seconds: float) -> np.ndarray:
    size = flow.size_of(sums)
    weights = flow.resampled(link.trust**2, size) * math.exp(-seconds / _STEADYING)
    return np.asarray(flow.warped(sums, flow.at_size(link.flow, size)) * weights)
