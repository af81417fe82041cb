"""The files that `sos-tf cutout` makes of a photo or an animation."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.core.files import file_id
from sos_tf.cutout.composing import Background, composed
from sos_tf.cutout.layout import Layout
from sos_tf.images import Photo, Size
from sos_tf.images.clips import Animation, Clip, Picture
from sos_tf.jobs import clips
from sos_tf.jobs.clips import as_animation, with_forced_subject
from sos_tf.jobs.corrections import Correction
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded, encoded
from sos_tf.saving.origin import photo_origin
from sos_tf.saving.output import Output

if TYPE_CHECKING:
    from sos_tf.video import Tracker


class Cut(NamedTuple):
    """One photo's files, and their mask's predicted IoU if it has one."""

    files: list[Encoded]
    quality: float | None = None


@dataclasses.dataclass(frozen=True)
class Cutter:
    """Makes cut-outs in one style.

    Attributes:
        model: For the frames of an animation.
        background: What goes behind the subject.
        trim: If given, crop to the subject, leaving this share of its longer side around it.
        each: Whether each object gets a file of its own.
        suffix: The files' format. By default PNG, and for an animation its own.
        keep_metadata: Whether they keep the photo's author, copyright and dates.
        size: If given, the subject is scaled and centred on a canvas of this width and height.
        fill: The share of the canvas that the subject spans; by default 0.85.
        shadow: Whether the subject casts a soft shadow.
        correction: What the user says about the one photo that this cutter is for.

    Raises:
        UsageError: The options contradict each other.
    """

    model: Model
    background: Background
    trim: float | None = None
    each: bool = False
    suffix: str | None = None
    keep_metadata: bool = False
    size: Size | None = None
    fill: float | None = None
    shadow: bool = False
    correction: Correction = dataclasses.field(default_factory=Correction)
    layout: Layout = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "layout", Layout(self.trim, self.size, self.fill, self.shadow))

    @property
    def choices(self) -> tuple[object, ...]:
        """What a result's recipe holds beside the command and the model."""
        return self.background.key, *dataclasses.astuple(self.layout)

    def output(
        self, path: Path, photo: Path | bytes, recipe: str, overwrite: bool, revises: bool = False
    ) -> Output:
        """A named file for a cut-out of `photo`, marked with the correction if there is one."""
        read = (x for x in (photo, self.background.path) if isinstance(x, str | Path))
        inputs, kind = set(map(file_id, read)) - {None}, "cutouts" if self.each else "cutout"
        output = Output(path, photo_origin(photo, recipe), overwrite, kind, inputs)
        return self.correction.noted_in(output, revises)

    def files(self, prediction: Prediction) -> list[Encoded]:
        """Those of `cut`."""
        return self.cut(prediction).files

    def cut(self, prediction: Prediction) -> Cut:
        """One file, or with `each` one for each object, best first.

        Raises:
            ImageError: There is no subject, or the format cannot hold the result.
        """
        photo = prediction.photo
        if photo.is_animated:
            return Cut(
                [
                    with_forced_subject(
                        functools.partial(self._animation, photo), self.model.tracker()
                    )
                ]
            )
        prediction = self.correction.applied(self._as_retouched(prediction)).with_subject()
        subjects = prediction.objects if self.each else None
        cutouts = (each.cutout() for each in subjects) if subjects else [prediction.cutout()]
        files = [self._file(cutout, photo) for cutout in cutouts]
        return Cut(files, prediction.quality)

    def _as_retouched(self, prediction: Prediction) -> Prediction:
        """What is a cut-out already keeps its alpha, if there is something else to do to it."""
        is_styled = self.background or self.layout or self.suffix in (".jpg", ".jpeg", ".mp4")
        return prediction.with_own_alpha() if is_styled and not self.each else prediction

    def pictures(self, clip: Clip, tracker: Tracker) -> Iterator[Picture]:
        """The frames of a clip's cut-out, lazily. The correction is for its first frame."""
        if self.each:
            raise ImageError("a clip gives one cut-out; in place of --each, pick one with --box")
        pick = self.correction.applied if self.correction else None
        return clips.cutouts(tracker, clip, self.background, self.layout, pick, self._as_retouched)

    def _animation(self, photo: Photo, tracker: Tracker) -> Encoded:
        pictures = self.pictures(clip := Animation(photo), tracker)
        return as_animation(self.suffix, pictures, clip, tracker.max_pixels, self.keep_metadata)

    def _file(self, cutout: Image.Image, photo: Photo) -> Encoded:
        picture = composed(cutout, photo, self.background, self.layout)
        return encoded([picture], self.suffix or ".png", photo, keep_metadata=self.keep_metadata)
