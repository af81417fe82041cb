"""The files that `sos-tf crop` makes of a photo or an animation."""

import numpy as np

from sos_tf.cutout.composing import Colour, cropped
from sos_tf.images import Size, Window
from sos_tf.images.clips import Animation
from sos_tf.jobs.clips import Reframer, as_animation
from sos_tf.labels.items import CORNERS
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded, as_file, encoded


class Cropper:
    """Crops one photo. An animation gets a window for each frame, which follows its subject.

    Args:
        model: For the frames of an animation.
        prediction: The photo's.
        margin: If given, zoom in, leaving this share of the objects' size around them.
        pad: If given, bars of this colour are added where a shape would cut the objects.
        max_pixels: The limit for a crop, with all its frames.
    """

    def __init__(
        self,
        model: Model,
        prediction: Prediction,
        margin: float | None,
        pad: Colour | None,
        max_pixels: int,
    ) -> None:
        self._prediction, self._margin, self._pad = prediction, margin, pad
        self._clip, self._max_pixels = Animation(prediction.photo), max_pixels
        is_animated = prediction.photo.is_animated
        self._reframer = Reframer(model.tracker(), self._clip, margin, pad) if is_animated else None

    def window(self, aspect: float) -> Window | np.ndarray:
        """The best window of a shape, or for an animation [frames, 4] of them."""
        if self._reframer:
            return self._reframer.windows(aspect)
        window = self._prediction.crop_box(aspect, self._margin, pad=bool(self._pad))
        assert window is not None
        return window

    def picture(
        self, window: Window | np.ndarray, size: Size | None, suffix: str | None = None
    ) -> Encoded:
        """The window's file, resized to `size`. Without a `suffix`, the photo picks the format."""
        if isinstance(window, np.ndarray):
            assert self._reframer
            pictures = self._reframer.pictures(window, size)
            return as_animation(suffix, pictures, self._clip, self._max_pixels)
        photo = self._prediction.photo
        image = cropped(photo, window, size, self._pad, self._max_pixels)
        return encoded([image], suffix, photo) if suffix else as_file(image, photo)


def corners(window: Window | np.ndarray) -> dict[str, int] | list[dict[str, int]]:
    """A window as a row holds it, or a clip's as a list."""
    named = [dict(zip(CORNERS, x, strict=True)) for x in np.reshape(window, (-1, 4)).tolist()]
    return named if isinstance(window, np.ndarray) else named[0]
