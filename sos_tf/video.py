"""Predictions for the frames of a clip, steady in time."""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

import numpy as np
from PIL import Image

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.core.parallel import ordered_map
from sos_tf.core.selection import Selection
from sos_tf.images import ImageSource, Photo
from sos_tf.images.clips import Animation, Clip, open_clip
from sos_tf.images.frames import ClipSource, Frame
from sos_tf.prediction import Prediction
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.tracking.between import Seen, filled, halved
from sos_tf.selecting.tracking.choosing import chosen
from sos_tf.selecting.tracking.following import Follower
from sos_tf.selecting.tracking.identities import identified
from sos_tf.selecting.tracking.parts import Sighting, sighting
from sos_tf.selecting.tracking.steps import Step, steps_of

Pick = Callable[[Prediction], Prediction]  # Corrects the first frame's prediction.
_INTERVAL = 0.199  # Seconds between the frames that the network sees, if it does not see them all.


@dataclasses.dataclass(frozen=True)
class Tracker:
    """Runs one model through clips.

    Attributes:
        network: Gives a photo's outputs, on so many threads.
        prediction: Makes a prediction of a photo and its outputs.
        side: The longer side of the network's input.
        threads: The cores that it may use.
        workers: The frames that it may have at work at once.
        max_pixels: The limit for a frame.
        look_ahead: The seconds that it sees beyond a frame before it decides on that.
        may_skip: Whether a video's masks may be carried to frames that the network does not see.
        force_subject: Whether frames that are counted as empty offer their likeliest subject.
    """

    network: Callable[[Photo, int], Arrays]
    prediction: Callable[[Photo, Arrays], Prediction]
    side: int
    threads: int
    workers: int
    max_pixels: int
    look_ahead: float
    may_skip: bool = False
    force_subject: bool = False

    def __post_init__(self) -> None:
        if not self.look_ahead >= 0:
            raise UsageError(f"look_ahead must be seconds from 0 up, not {self.look_ahead}.")

    def of_source(
        self, source: ClipSource | Iterable[ImageSource], rate: float, pick: Pick | None
    ) -> Iterator[Prediction]:
        """What `Model.predict_video` yields. A wrong call or an unreadable file fails at once."""
        if isinstance(source, bytes):
            return (x for _, x in self.of_clip(open_clip(source, self.max_pixels), pick))
        if isinstance(source, str | os.PathLike):
            try:
                clip = open_clip(source, self.max_pixels)
            except ImageError as error:
                raise ImageError(error.cause, os.fspath(source)) from error
            return _named(self.of_clip(clip, pick), os.fspath(source))
        is_array_of_one = isinstance(source, np.ndarray) and source.shape[2:] in ((), (3,), (4,))
        if is_array_of_one or isinstance(source, Image.Image) or not isinstance(source, Iterable):
            raise UsageError("predict_video takes a clip's path or bytes, or several frames.")
        if not 0 < rate < math.inf:
            raise UsageError(f"rate must be frames a second above 0, not {rate}.")
        duration = 1 / Fraction(float(rate))
        photos = (Photo(frame, self.max_pixels) for frame in source)
        frames = (Frame(photo, n * duration, duration) for n, photo in enumerate(photos))
        return (x for _, x in self._of_frames(frames, pick))

    def of_clip(self, clip: Clip, pick: Pick | None = None) -> Iterator[tuple[Frame, Prediction]]:
        """Each frame with its prediction. It looks ahead in a small copy, which is soon decoded."""
        if pick:
            yield from self._of_frames(clip.frames(), pick)
            return
        selections = self.selections(self.small_frames(clip))
        for (seen, selection), frame in zip(selections, clip.frames(), strict=True):
            yield frame, self.prediction(frame.photo, seen.outputs).with_selection(selection)

    def for_masks(self, clip: Clip, pick: Pick | None = None) -> Iterator[tuple[Frame, Prediction]]:
        """As `of_clip`, but quicker, for only each prediction's mask and alpha are its frame's."""
        if pick or not self.may_skip or isinstance(clip, Animation):  # A drawing need not flow.
            yield from self.of_clip(clip, pick)
            return
        seen = self._seen(steps_of(self.small_frames(clip), _INTERVAL))
        selections = filled(self._steadied(self._seen_closer(seen)))
        for (near, selection), frame in zip(selections, clip.frames(), strict=True):
            yield frame, self.prediction(frame.photo, near.outputs).with_selection(selection)

    def small_frames(self, clip: Clip) -> Iterator[Frame]:
        """As small as they can be without the network losing by it."""
        return clip.frames(math.ceil(self.side * max(clip.size) / min(clip.size)))

    def selections(
        self, frames: Iterable[Frame], sparse: bool = False
    ) -> Iterator[tuple[Sighting, Selection]]:
        """The subject of each frame. If `sparse`, of five a second and both ends of each shot."""
        return self._steadied(self._seen(steps_of(frames, _INTERVAL if sparse else 0)))

    def _steadied(self, seen: Iterable[Seen]) -> Iterator[tuple[Sighting, Selection]]:
        sightings = (sighting(step, outputs, self.force_subject) for step, outputs in seen)
        return identified(chosen(sightings, self.look_ahead))

    def _seen(self, steps: Iterator[Step]) -> Iterator[Seen]:
        if not self.look_ahead:  # A camera's frame must not wait for the next ones to fill a queue.
            return ((step, self.network(step.frame.photo, self.threads)) for step in steps)
        return ordered_map(self._see, steps, self.workers)

    def _seen_closer(self, seen: Iterator[Seen]) -> Iterator[Seen]:
        pairs = itertools.pairwise(itertools.chain([None], seen))
        lists = ordered_map(lambda pair: halved(*pair, self._see), pairs, self.workers)  # type: ignore[arg-type]
        return itertools.chain.from_iterable(lists)

    def _see(self, step: Step) -> Seen:
        return step, self.network(step.frame.photo, self.threads // self.workers)

    def _of_frames(
        self, frames: Iterable[Frame], pick: Pick | None
    ) -> Iterator[tuple[Frame, Prediction]]:
        if not pick:
            for seen, selection in self.selections(frames):
                frame = seen.step.frame
                yield frame, self.prediction(frame.photo, seen.outputs).with_selection(selection)
            return
        steps = self._seen(steps_of(frames))
        for step, outputs in itertools.islice(steps, 1):
            first = pick(self.prediction(step.frame.photo, outputs)).with_subject()
            assert first.selection
            follower = Follower(first.selection, sighting(step, outputs), self.threads)
            yield step.frame, first
        for step, outputs in steps:
            selection = follower.followed(sighting(step, outputs, force_subject=True))
            yield step.frame, self.prediction(step.frame.photo, outputs).with_selection(selection)


def _named(pairs: Iterator[tuple[Frame, Prediction]], path: str) -> Iterator[Prediction]:
    try:
        for _, prediction in pairs:
            prediction.path = path
            yield prediction
    except ImageError as error:
        raise ImageError(error.cause, path) from error
