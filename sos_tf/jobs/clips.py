"""Cut-outs and crops of a video or an animation, made and written one frame at a time."""

import array
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import tqdm
from PIL import Image

from sos_tf.core.errors import ImageError, NoSubjectError
from sos_tf.core.extras import need_extra
from sos_tf.core.files import VIDEO_FORMATS
from sos_tf.core.parallel import ordered_map
from sos_tf.cutout.camera import Moment, camera_windows, window_size
from sos_tf.cutout.composing import Background, Colour, cropped
from sos_tf.cutout.foreground import estimate_foreground
from sos_tf.cutout.layout import Layout, visible_box
from sos_tf.images import Size
from sos_tf.images.clips import Animation, Clip, Picture
from sos_tf.images.frames import Frame
from sos_tf.images.limits import check_size
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded, animation_suffix, encoded
from sos_tf.saving.spool import Spool

if TYPE_CHECKING:
    from sos_tf.video import Pick, Tracker


def _watched[Item](
    items: Iterable[Item], clip: Clip, label: str, frame: Callable[[Item], Frame | Picture]
) -> Iterator[Item]:
    """With a progress bar on a terminal, in seconds of the clip."""
    form = "{l_bar}{bar}| {n:.0f}/{total:.0f} s [{elapsed}<{remaining}]"
    form = form if clip.seconds else "{desc}: {n:.0f} s [{elapsed}]"
    with tqdm.tqdm(None, label, clip.seconds, False, bar_format=form, delay=1, disable=None) as bar:
        for item in items:
            yield item
            bar.update(min(float(frame(item).start), clip.seconds or np.inf) - bar.n)


def cutouts(
    tracker: Tracker,
    clip: Clip,
    background: Background,
    layout: Layout,
    pick: Pick | None = None,
    adjust: Pick = lambda prediction: prediction,
) -> Iterator[Picture]:
    """The clip's subject, on `background`. `pick` corrects its first frame, and `adjust` each.

    Raises:
        NoSubjectError: No frame has one. This comes after the last picture.
    """
    subject, seen = (0, 0, *clip.size), False
    alphas: Iterable[tuple[Frame, np.ndarray]] = _alphas(tracker, clip, pick, adjust)
    if layout:  # The frames share one place, which depends on them all.
        kept, swept = Spool[np.ndarray](), np.zeros(clip.size[::-1], np.uint8)
        for _, alpha in _watched(alphas, clip, "Following", lambda pair: pair[0]):
            kept.append(alpha)
            np.maximum(swept, alpha, out=swept)
        if (box := visible_box(Image.fromarray(np.dstack([swept, swept])))) is None:
            raise NoSubjectError
        subject, alphas = box, zip(clip.frames(), kept, strict=True)
    placement = layout.placement(subject, clip.size)

    def picture(pair: tuple[Frame, np.ndarray]) -> tuple[Picture, bool]:
        (photo, start, duration), alpha = pair
        image = background.behind(estimate_foreground(photo.pixels(), alpha), photo, placement)
        return Picture(image, start, duration), bool(alpha.any())

    for result, has_subject in ordered_map(picture, alphas, tracker.workers):
        seen |= has_subject
        yield result
    if not seen:
        raise NoSubjectError


def _alphas(
    tracker: Tracker, clip: Clip, pick: Pick | None, adjust: Pick
) -> Iterator[tuple[Frame, np.ndarray]]:
    def alpha(pair: tuple[Frame, Prediction]) -> tuple[Frame, np.ndarray]:
        return pair[0], np.asarray(adjust(pair[1]).alpha)

    return ordered_map(alpha, tracker.for_masks(clip, pick), tracker.workers)


def with_forced_subject[Result](work: Callable[[Tracker], Result], tracker: Tracker) -> Result:
    """As for a photo, a clip in which nothing is counted gives the likeliest subject it has."""
    try:
        return work(tracker)
    except NoSubjectError:
        return work(dataclasses.replace(tracker, force_subject=True))


class Reframer:
    """Crops one clip, which it first watches to the end.

    Args:
        tracker: Finds its subject.
        clip: The video or animation.
        margin: If given, zoom in, leaving this share of the objects' size around them.
        pad: If given, bars of this colour are added where a shape would cut the objects.
    """

    def __init__(
        self, tracker: Tracker, clip: Clip, margin: float | None, pad: Colour | None
    ) -> None:
        self._tracker, self._clip, self._margin, self._pad = tracker, clip, margin, pad
        self._max_pixels, self._starts = tracker.max_pixels, array.array("d")

    @functools.cached_property
    def _moments(self) -> list[Moment]:
        frames = self._timed(self._tracker.small_frames(self._clip))
        selections = self._tracker.selections(frames, sparse=True)
        return [
            Moment.of(seen.step.number, not seen.step.back, x, seen.outputs.get("head_map"))
            for seen, x in selections
        ]

    def _timed(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in _watched(frames, self._clip, "Watching", lambda frame: frame):
            self._starts.append(float(frame.start))
            yield frame

    def windows(self, aspect: float, suffix: str = "") -> np.ndarray:
        """int [frames, 4]: each frame's window. For a video's `suffix`, its sides are even."""
        size = self._clip.size
        width, height = window_size(self._moments, size, aspect, self._margin, bool(self._pad))
        if suffix[1:] in VIDEO_FORMATS:
            width, height = (max(side // 2 * 2, min(side, 2)) for side in (width, height))
        check_size((width, height), max(self._max_pixels, size[0] * size[1]))
        return camera_windows(self._moments, self._starts, size, (width, height))

    def pictures(self, windows: np.ndarray, size: Size | None) -> Iterator[Picture]:
        """What `windows` show, resized to `size`."""
        for (photo, start, duration), window in zip(self._clip.frames(), windows, strict=True):
            image = cropped(photo, tuple(window.tolist()), size, self._pad, self._max_pixels)
            yield Picture(image, start, duration)


def write_clip(
    path: Path,
    suffix: str,
    pictures: Iterable[Picture],
    clip: Clip,
    max_pixels: int,
    keep_metadata: bool = False,
) -> None:
    """Writes what was made of `clip` in the format of `suffix`: a video's or an animation's."""
    if suffix[1:] not in VIDEO_FORMATS:
        path.write_bytes(as_animation(suffix, pictures, clip, max_pixels, keep_metadata).content)
        return
    need_extra("video", "av", "A video")
    from sos_tf.images.video import Video
    from sos_tf.saving.video import write_video

    watched = _watched(pictures, clip, "Writing", lambda picture: picture)
    write_video(path, suffix, watched, clip if isinstance(clip, Video) else None, keep_metadata)


def as_animation(
    suffix: str | None,
    pictures: Iterable[Picture],
    clip: Clip,
    max_pixels: int,
    keep_metadata: bool = False,
) -> Encoded:
    """A GIF, PNG, WebP or AVIF, by default as the animation was. Its frames share `max_pixels`."""
    photo = clip.photo if isinstance(clip, Animation) else next(clip.frames(1)).photo
    suffix, frames, durations = animation_suffix(photo, suffix), Spool[Image.Image](), []
    for image, start, duration in _watched(pictures, clip, "Writing", lambda picture: picture):
        if (len(frames) + 1) * image.width * image.height > max_pixels:
            raise ImageError(f"its frames are over the limit of {max_pixels:,} pixels")
        frames.append(image)
        durations.append(max(round(1000 * (start + duration)) - round(1000 * start), 1))
    return encoded(frames, suffix, photo, durations, keep_metadata)
