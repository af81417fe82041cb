"""The files that `sos-tf crop` makes of a photo or an animation."""

import functools

import numpy as np

from sos_tf.cutout.composing import Colour, cropped
from sos_tf.cutout.crops import best_crop
from sos_tf.images import Size, Window
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded, animation_suffix, as_file, encoded


class Cropper:
    """Crops one photo. An animation gets one window, which keeps its objects wherever they go.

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
        frames = prediction.photo.frames()
        self._frames = list(model.predict_many(image for image, _ in frames))
        self._durations = [duration for _, duration in frames]
        self._max_pixels = max_pixels // max(len(frames), 1)

    def window(self, aspect: float) -> Window:
        """The best window of a shape."""
        if self._frames:
            maps = (frame.subject for frame in self._frames if frame.subject is not None)
            swept, size = functools.reduce(np.maximum, maps), self._prediction.photo.size
            return best_crop(swept, size, aspect, self._margin, pad=bool(self._pad))
        window = self._prediction.crop_box(aspect, self._margin, pad=bool(self._pad))
        assert window is not None
        return window

    def picture(self, window: Window, size: Size | None, suffix: str | None = None) -> Encoded:
        """The window's file, resized to `size`. Without a `suffix`, the photo picks the format."""
        photo = self._prediction.photo
        images = [
            cropped(frame.photo, window, size, self._pad, self._max_pixels)
            for frame in self._frames or [self._prediction]
        ]
        if self._frames:
            return encoded(images, animation_suffix(photo, suffix), photo, self._durations)
        return encoded(images, suffix, photo) if suffix else as_file(images[0], photo)
