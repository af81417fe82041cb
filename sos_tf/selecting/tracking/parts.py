"""Cuts one frame's map into parts, and gathers what that frame says about each."""

import dataclasses
import functools

import numpy as np
from scipy import ndimage

from sos_tf.core.outputs import MANY
from sos_tf.core.selection import Selection
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting import salient
from sos_tf.selecting.tracking import colours, flow
from sos_tf.selecting.tracking.steps import Step, colours_of

CROWD, COUNT, TIME = range(3)  # The entries of the tally.

_FAINT = 0.25  # Of the map's peak. What is fainter belongs to no part.
_DIMMEST = 0.5  # A part is brightened as if its peak were at least this.
_LIKELY = 0.3  # The score from which a proposal is a part of its own, even if it is not counted.
_FASTEST = 4  # Cells a step. Longer flows are often wrong.


@dataclasses.dataclass(frozen=True, eq=False)
class Sighting:
    """What the network saw in one frame.

    Attributes:
        alone: What the frame would select by itself.
        level: The map, with each part brightened.
        parts: int [rows, columns] on the flow's grid: the number of the nearest part.
        weights: How much each cell belongs to that part.
        evidence: [2, rows, columns]: whether a cell is selected, and its speed against the
            background in the frame's longer sides a second.
        tally: The probability of a crowd, the number of objects, and 1.
    """

    step: Step
    outputs: Arrays
    alone: Selection
    level: np.ndarray
    parts: np.ndarray
    weights: np.ndarray
    evidence: np.ndarray
    tally: np.ndarray

    @functools.cached_property
    def _bins(self) -> np.ndarray:
        return colours.binned(colours_of(self.step.frame.photo))

    def colours(self, mask: np.ndarray) -> np.ndarray:
        """The histogram of the frame under a soft mask of any size."""
        return colours.histogram(self._bins, mask)

    def means(self, plane: np.ndarray) -> np.ndarray:
        """Of a plane on the grid, over each part."""
        sums = np.bincount(self.parts.ravel(), (plane * self.weights).ravel())
        totals = np.bincount(self.parts.ravel(), self.weights.ravel())
        return (sums / (totals + 1e-6)).astype(np.float32)


def sighting(step: Step, outputs: Arrays, force_subject: bool = False) -> Sighting:
    """With `force_subject`, a frame that is counted as empty selects its likeliest subject."""
    alone, saliency = salient.salient(outputs), outputs["saliency"]
    if force_subject and alone.subject.max() <= 0.5:
        alone = salient.likeliest(outputs) or alone
    small = flow.resampled(saliency, step.grid)
    dimmest = min(_DIMMEST, float(small.max()) + 1e-4) if alone.subject.max() > 0.5 else _DIMMEST
    is_seen = small > _FAINT * max(small.max(), dimmest)
    parts = _parts(is_seen, outputs, len(alone.objects))
    peaks = np.full(parts.max() + 1, dimmest, np.float32)
    np.maximum.at(peaks, parts, small)
    level = (saliency / flow.resampled(peaks[parts], flow.size_of(saliency))).clip(0, 1)

    speed = np.zeros_like(small)
    if step.back and step.gap:
        cells = flow.own_motion(step.back.flow, 1 - small).clip(max=_FASTEST)
        speed += cells / flow.SIDE / step.gap
    evidence = np.stack([flow.resampled(alone.subject, step.grid), speed])
    crowd = outputs["scores"][MANY] if "scores" in outputs else 0
    tally = np.array([crowd, len(alone.objects), 1])
    return Sighting(step, outputs, alone, level, parts, small**2 * is_seen, evidence, tally)


def _parts(is_seen: np.ndarray, outputs: Arrays, counted: int) -> np.ndarray:
    """A part is one proposal's share of one blob."""
    parts, blobs = ndimage.label(is_seen)
    if not blobs:
        return np.asarray(parts)
    if (logits := outputs.get("object_logits")) is not None:
        number = max(counted, int((outputs["proposals"][:, 4] > _LIKELY).sum()), 1)
        claims = [flow.resampled(logits[..., n], flow.size_of(parts)) for n in range(number)]
        parts = parts * number + np.argmax(claims, axis=0)
    nearest = ndimage.distance_transform_edt(~is_seen, return_distances=False, return_indices=True)
    return np.unique(parts[*nearest], return_inverse=True)[1]
