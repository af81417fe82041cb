"""The pictures that can be made of a prediction."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sos_tf.core.errors import NoSubjectError
from sos_tf.core.objects import COLOURS
from sos_tf.core.restoring import restored
from sos_tf.images import Size, fit_within
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import as_file
from sos_tf.saving.output import Output, write_numbered

_TINT = 120  # Of 255.
_log = logging.getLogger(__name__)


def overlay(prediction: Prediction, size: Size | None = None) -> Image.Image:
    """The photo with each object tinted and boxed in its own colour, at full size or at `size`."""
    image = prediction.photo.rgb(size)
    drawn = fit_within(image.size, 1000)  # The network's masks hold no finer detail.
    objects = prediction.coarse_objects(drawn)
    masks = [] if objects.masks is None else list(objects.masks)
    if not objects and (subject := prediction.subject) is not None:
        masks = [restored(subject, drawn) > 0.5]
    for mask, colour in zip(masks, COLOURS, strict=False):
        strength = Image.fromarray(mask * np.uint8(_TINT))
        image.paste(colour, mask=strength.resize(image.size, Image.Resampling.BILINEAR))
    draw, width = ImageDraw.Draw(image), max(2, max(image.size) // 250)
    for box, colour in zip(objects.pixel_boxes(image.size), COLOURS, strict=False):
        draw.rectangle((box - (0, 0, 1, 1)).tolist(), outline=colour, width=width)
    return image


def _object_ids(prediction: Prediction) -> Image.Image:
    """A palette picture, so that it holds the ids and a viewer still shows the objects apart."""
    image = Image.fromarray(np.asarray(prediction.object_ids))
    image.putpalette(np.array([(0, 0, 0), *COLOURS], np.uint8).tobytes())
    return image


def _cutouts(prediction: Prediction) -> list[Image.Image]:
    try:
        return [prediction.cutout()]
    except NoSubjectError:
        return []


def _grey(levels: np.ndarray | None) -> Image.Image:
    assert levels is not None
    return Image.fromarray((levels * np.float32(255) + np.float32(0.5)).astype(np.uint8))


def _crops(prediction: Prediction) -> list[Image.Image]:
    return [prediction.photo.pixels(box[:4]) for box in prediction.boxes or ()]


# Each kind's pictures, and the output that it needs.
KINDS: dict[str, tuple[Callable[[Prediction], list[Image.Image]], str]] = {
    "map": (lambda p: [_grey(p.saliency)], "saliency"),
    "mask": (lambda p: [_grey(p.mask)], "saliency"),
    "overlay": (lambda p: [overlay(p)], "saliency"),
    "cutout": (_cutouts, "saliency"),
    "crops": (_crops, "proposals"),
    "objects": (lambda p: [_object_ids(p)], "proposals"),
}


def save(prediction: Prediction, kinds: Iterable[str], stem: Output) -> dict[str, Any]:
    """Each kind's path: a list for crops, and None for the cut-out of a photo with no subject."""
    paths: dict[str, Any] = {}
    for kind in kinds:
        files = (as_file(image, prediction.photo) for image in KINDS[kind][0](prediction))
        if kind == "crops":
            paths[kind] = write_numbered(stem, "crop", list(files))
        else:
            paths[kind] = next(
                (stem.labelled(kind, x.suffix).write(x.content) for x in files), None
            )
    if (paths.get("cutout") or paths.get("crops")) and prediction.photo.is_animated:
        line = "Saved only the first frame of %r. The commands cutout and crop keep an animation"
        _log.warning(line, prediction.path or "-")
    return paths
