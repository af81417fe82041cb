"""The pictures that the page draws its editor from."""

import numpy as np
from PIL import Image

from sos_tf.images import Photo, Size, encode, fit_within
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded

_SHOWN = 4096  # The longest side that every phone's canvas takes.
_SKETCH, _THUMBNAIL = 640, 192
_CRISP = 3  # A network's mask is softer than the edge that it will be refined to.


def is_empty(prediction: Prediction) -> bool:
    """Whether nothing is selected."""
    return prediction.selection is None or bool(prediction.selection.subject.max() <= 0.5)


def original(photo: Photo) -> Encoded:
    """The photo, upright and in a format that any browser reads."""
    image = photo.rgb(fit_within(photo.size, _SHOWN))
    return Encoded(".jpg", encode(image, "JPEG", quality=90))


def _unrefined(prediction: Prediction, size: Size) -> Image.Image:
    assert prediction.selection is not None
    mask = (prediction.selection.mask(size) - 0.5) * _CRISP + 0.5
    return Image.fromarray((mask.clip(0, 1) * 255).astype(np.uint8))


def _as_opacity(levels: Image.Image) -> Encoded:
    """A canvas masks by alpha. A palette gives that with one byte for each pixel."""
    levels.putpalette(bytes(3 * 256))
    return Encoded(".png", encode(levels, "PNG", transparency=bytes(range(256)), compress_level=1))


def sketch(prediction: Prediction) -> Encoded:
    """The unrefined mask, which is ready as soon as a click is."""
    return _as_opacity(_unrefined(prediction, fit_within(prediction.photo.size, _SKETCH)))


def alpha(prediction: Prediction) -> Encoded:
    """The refined mask, at the size of `original`."""
    levels = Image.fromarray(np.asarray(prediction.alpha))
    return _as_opacity(levels.resize(fit_within(levels.size, _SHOWN), Image.Resampling.BILINEAR))


def thumbnail(prediction: Prediction) -> Encoded:
    """A small cut-out, or the photo if nothing is selected."""
    image = prediction.photo.rgb(fit_within(prediction.photo.size, _THUMBNAIL))
    if not is_empty(prediction):
        image.putalpha(_unrefined(prediction, image.size))
    return Encoded(".webp", encode(image, "WEBP", quality=75, method=0))
