"""The photos that are open in the page, kept for a while so that a click is quick."""

import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sos_tf.core.errors import ImageError, NoSubjectError
from sos_tf.core.selection import DOUBTFUL, Selection
from sos_tf.jobs.corrections import Correction
from sos_tf.prediction import Prediction
from sos_tf.server import previews
from sos_tf.server.replies import data_url

IDLE = 600  # Seconds for which a photo is kept after its last use.
_KEPT = 4  # Photos that were only added, and as many that were worked on.
_UNDOS = 16  # Selections at hand. Older ones are drawn again.


class PromptStep(NamedTuple):
    """One prompt: a box, a box to add to the others, or a click to keep or to drop."""

    kind: str
    numbers: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.kind}={','.join(str(int(x)) for x in self.numbers)}"


def correction_of(steps: Sequence[PromptStep]) -> Correction:
    """The prompts that count. A box starts afresh."""
    start = max((n for n, step in enumerate(steps) if step.kind == "box"), default=0)
    kinds: Any = {"box": [], "keep": [], "drop": []}
    for kind, numbers in steps[start:]:
        kinds["box" if kind == "add" else kind].append(numbers)
    boxes, keep, drop = map(tuple, kinds.values())
    return Correction(next(iter(boxes), None), keep, drop, other_boxes=boxes[1:])


def steps_of(correction: Correction) -> tuple[PromptStep, ...]:
    """Its prompts, in the order that it applies them."""
    boxes = (PromptStep("add" if n else "box", box) for n, box in enumerate(correction.boxes))
    keeps = (PromptStep("keep", point) for point in correction.keep)
    return *boxes, *keeps, *(PromptStep("drop", point) for point in correction.drop)


class Session:
    """One photo. Each request brings all its steps, so what is kept here only saves time."""

    def __init__(self, prediction: Prediction) -> None:
        self.photo, self._found, self._uncorrected = prediction.photo, prediction, prediction
        with contextlib.suppress(NoSubjectError):
            self._uncorrected = prediction.with_subject()
        self._selections: dict[tuple[PromptStep, ...], Selection] = {}
        self._latest: tuple[tuple[PromptStep, ...], Prediction] = (), self._uncorrected
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Makes a click ahead, as the first one encodes the photo and loads much else."""
        with self._lock:
            self._found.select(keep=[(self.photo.size[0] // 2, self.photo.size[1] // 2)])

    def after(self, steps: tuple[PromptStep, ...]) -> Prediction:
        """The prediction that these steps lead to, taken in their order."""
        if not steps:
            return self._uncorrected
        with self._lock:
            if self._latest[0] != steps:
                self._latest = steps, self._replayed(steps)
            return self._latest[1]

    def _replayed(self, steps: tuple[PromptStep, ...]) -> Prediction:
        if self.photo.is_animated:
            raise ImageError("an animation cannot be corrected with a box or clicks")
        done = next((n for n in range(len(steps), 0, -1) if steps[:n] in self._selections), 0)
        if done:
            prediction = self._found.with_selection(self._selections[steps[:done]])
        else:  # With a count of 0, a guess is shown. A drop trims it, and a keep takes its place.
            prediction = self._uncorrected if steps[0].kind == "drop" else self._found
        for end in range(done + 1, len(steps) + 1):
            start = 0 if steps[end - 1].kind == "add" else end - 1  # Boxes are drawn together.
            prediction = correction_of(steps[start:end]).applied(prediction)
            assert prediction.selection is not None
            self._selections[steps[:end]] = prediction.selection
            _trim(self._selections, _UNDOS)
        return prediction

    def facts(self, steps: tuple[PromptStep, ...] = ()) -> dict[str, Any]:
        """What the page lists a photo by."""
        quality = 0 if self._uncorrected is not self._found else self._found.quality
        is_empty = previews.is_empty(self._uncorrected)
        return {
            "width": self.photo.size[0],
            "height": self.photo.size[1],
            "quality": quality,
            "doubtful": is_empty or (quality is not None and quality < DOUBTFUL),
            "thumbnail": data_url(previews.thumbnail(self.after(steps))),
        }


class Sessions:
    """The latest few. Adding many photos does not push out the one that is being worked on."""

    def __init__(self) -> None:
        self._added: dict[str, tuple[Session, float]] = {}
        self._used: dict[str, tuple[Session, float]] = {}
        self._lock = threading.Lock()

    def add(self, key: str, session: Session) -> Session:
        """Keeps `session`, in the place of any other under `key`."""
        with self._lock:
            self._used.pop(key, None)
            self._added[key] = session, time.monotonic()
            _trim(self._added, _KEPT)
        return session

    def get(self, key: str) -> Session | None:
        """None if it is forgotten."""
        with self._lock:
            if not (found := self._added.pop(key, None) or self._used.pop(key, None)):
                return None
            self._used[key] = found[0], time.monotonic()
            _trim(self._used, _KEPT)
            return found[0]

    def forget(self, key: str | None = None) -> None:
        """Drops one, and all that are idle."""
        with self._lock:
            for kept in (self._added, self._used):
                for other, (_, used) in list(kept.items()):
                    if other == key or time.monotonic() - used >= IDLE:
                        del kept[other]


def _trim(kept: dict[Any, Any], most: int) -> None:
    while len(kept) > most:
        del kept[next(iter(kept))]
