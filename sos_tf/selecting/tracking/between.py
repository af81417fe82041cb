"""Spares the network the frames whose masks the optical flow can give."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from sos_tf.core.selection import Selection
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.tracking import flow
from sos_tf.selecting.tracking.parts import Sighting
from sos_tf.selecting.tracking.steps import Step, joined, merged

Seen = tuple[Step, Arrays]  # With the network's outputs for its frame.

_FORESEEN = 0.8  # The soft IoU of a map with the one before it, carried along the flow.
_DOUBTED = 0.02  # What a mask counts for where its flow is not trusted. Where it is, 1 more.


def halved(before: Seen | None, seen: Seen, see: Callable[[Step], Seen]) -> list[Seen]:
    """A step, cut in halves until the flow foresees the map at the end of each."""
    step, outputs = seen
    if not (before and step.back and (half := len(step.run) // 2)):
        return [seen]
    earlier, own = (flow.resampled(x["saliency"], step.grid) for x in (before[1], outputs))
    carried = flow.warped(earlier, step.back.flow)
    # The 1 is a cell, so that the faint maps of an empty scene agree.
    if np.minimum(own, carried).sum() + 1 >= _FORESEEN * np.maximum(own, carried).sum():
        return [seen]
    middle = see(merged(step.run[:half]))
    return halved(before, middle, see) + halved(middle, (merged(step.run[half:]), outputs), see)


def filled(found: Iterable[tuple[Sighting, Selection]]) -> Iterator[tuple[Sighting, Selection]]:
    """For every frame. A skipped one has the next one's sighting, and a mask with no objects."""
    before = np.zeros(0)  # A shot's first frame is never skipped.
    for seen, selection in found:
        run = seen.step.run
        for number in range(1, len(run)):
            yield seen, Selection(_blend(before, run[:number], selection.subject, run[number:]))
        yield seen, selection
        before = selection.subject


def _blend(
    before: np.ndarray, since: Sequence[Step], after: np.ndarray, until: Sequence[Step]
) -> np.ndarray:
    """Two masks, carried to a frame between them. The nearer and the surer counts for more."""
    back, forth = joined(x.back for x in since[::-1]), joined(x.forth for x in until)
    assert back and forth
    earlier, later = (
        (back.trust**2 + _DOUBTED) / len(since),
        (forth.trust**2 + _DOUBTED) / len(until),
    )
    size = flow.size_of(after)
    first = flow.warped(before, flow.at_size(back.flow, size))
    second = flow.warped(after, flow.at_size(forth.flow, size))
    return np.asarray(first + (second - first) * flow.resampled(later / (earlier + later), size))
