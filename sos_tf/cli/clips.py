"""What `cutout` and `crop` do with a video or an animation."""

import argparse
import dataclasses
import functools
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sos_tf.cli import options
from sos_tf.core.errors import UsageError
from sos_tf.core.files import VIDEO_FORMATS
from sos_tf.core.locations import DEFAULT_MODEL
from sos_tf.images import MAX_PIXELS, Size
from sos_tf.images.clips import Animation, Clip, is_video, open_clip
from sos_tf.jobs.clips import Reframer, with_forced_subject, write_clip
from sos_tf.jobs.cutouts import Cutter
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import animation_suffix
from sos_tf.saving.output import Output

if TYPE_CHECKING:
    from sos_tf.video import Tracker


def _is_for_video(suffix: str | None) -> bool:
    return (suffix or "")[1:] in VIDEO_FORMATS


def clip_of(
    source: Path | bytes, prediction: Prediction, chosen: argparse.Namespace
) -> Clip | None:
    """The video or the animation whose first frame `prediction` is of. None for a photo."""
    if is_video(source):
        return open_clip(source, chosen.max_pixels or MAX_PIXELS)
    return Animation(prediction.photo) if prediction.photo.is_animated else None


def still_suffix(asked: str | None, is_walked: bool) -> str | None:
    """The format for a photo. In a folder, that of a video is meant for the clips alone."""
    if _is_for_video(asked) and not is_walked:
        raise UsageError(f"A {asked} file is for a video or an animation, and this is a photo.")
    return None if _is_for_video(asked) else asked


def _suffix(clip: Clip, asked: str | None, is_walked: bool, usual: str) -> str:
    """In a folder, the format of a picture is meant for the photos and animations alone."""
    if asked and _is_for_video(asked):
        return asked
    if isinstance(clip, Animation):
        return animation_suffix(clip.photo, asked)
    return asked if asked and not is_walked else usual


def _saved(output: Output | None, write: Callable[[Path], None]) -> str:
    if output:
        output.check()
        with output.writing() as temporary:
            write(temporary)
        return str(output.path)
    with tempfile.TemporaryDirectory() as folder:  # A video's header is written last.
        write(path := Path(folder, "clip"))
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    return options.PIPE


@dataclasses.dataclass
class ClipCutter:
    """Cuts out clips as `cutter` does photos, but by default with the quicker model."""

    chosen: argparse.Namespace
    cutter: Cutter

    @functools.cached_property
    def _model(self) -> Model:
        if self.chosen.model or self.chosen.default_model == DEFAULT_MODEL:
            return self.cutter.model
        return options.load_model(
            argparse.Namespace(**vars(self.chosen) | {"model": [DEFAULT_MODEL]})
        )

    def suffix(self, clip: Clip, is_walked: bool = False) -> str:
        """A video's cut-out is an MP4 if it is opaque, and otherwise a WebM."""
        key = self.cutter.background.key
        is_opaque = key and not (isinstance(key, tuple) and key[3] < 255)
        return _suffix(clip, self.cutter.suffix, is_walked, ".mp4" if is_opaque else ".webm")

    def saved(self, clip: Clip, suffix: str, output: Output | None) -> str:
        """Writes to `output` or else to standard output, and returns the path."""
        cutter = dataclasses.replace(self.cutter, suffix=suffix)

        def write(path: Path, tracker: Tracker) -> None:
            pictures = cutter.pictures(clip, tracker)
            write_clip(path, suffix, pictures, clip, tracker.max_pixels, cutter.keep_metadata)

        tracker = self._model.tracker()
        return _saved(
            output, lambda path: with_forced_subject(functools.partial(write, path), tracker)
        )


class ClipCropper:
    """Crops one clip, to any number of shapes.

    Attributes:
        suffix: The crops' format. A video keeps its own if that can be written, or is an MP4.
    """

    def __init__(
        self, chosen: argparse.Namespace, model: Model, clip: Clip, path: str, is_walked: bool
    ) -> None:
        own, asked = Path(path).suffix.lower(), chosen.picture and f".{chosen.picture}"
        own = own if _is_for_video(own) else ".mp4"
        is_clear = chosen.pad and chosen.pad[3] < 255
        self.suffix = _suffix(
            clip, asked, is_walked, ".webm" if is_clear and own == ".mp4" else own
        )
        self._clip, self._tracker = clip, model.tracker()
        self._reframer = Reframer(self._tracker, clip, chosen.margin, chosen.pad)

    def saved(
        self, aspect: float, size: Size | None, output: Output | None
    ) -> tuple[np.ndarray, str]:
        """Each frame's window, and the path that the crop was written to."""
        if output:
            output.check()  # Before the clip is watched.
        windows = self._reframer.windows(aspect, self.suffix)
        pictures, limit = self._reframer.pictures(windows, size), self._tracker.max_pixels
        path = _saved(output, lambda x: write_clip(x, self.suffix, pictures, self._clip, limit))
        return windows, path
