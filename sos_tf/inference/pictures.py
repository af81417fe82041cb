"""The pictures that can be made of a prediction."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from sos_tf.images import Size, encode
from sos_tf.inference.prediction import Prediction

_TINT, _OUTLINE = (255, 40, 130), (255, 230, 0)


def overlay(prediction: Prediction, size: Size | None = None) -> Image.Image:
    """The photo with its subject tinted and its boxes drawn, at full size or at `size`."""
    image = prediction.photo.rgb(size)
    if (subject := prediction.subject) is not None:
        strength = Image.fromarray((subject * 110).astype(np.uint8))
        image.paste(_TINT, mask=strength.resize(image.size, Image.Resampling.BILINEAR))
    draw, scale = ImageDraw.Draw(image), np.tile(np.divide(image.size, prediction.photo.size), 2)
    for box in prediction.boxes or ():
        corners = (np.array(box[:4]) - (0, 0, 1, 1)) * scale
        draw.rectangle(corners.tolist(), outline=_OUTLINE, width=max(2, max(image.size) // 250))
    return image


def cutout(prediction: Prediction) -> Image.Image:
    """The subject on transparency. What is cut away is blanked, not merely hidden."""
    assert prediction.alpha is not None
    image, alpha = prediction.photo.rgb(), Image.fromarray(prediction.alpha)
    image.paste(0, mask=Image.fromarray(prediction.alpha == 0))
    image.putalpha(alpha)
    return image


def _grey(levels: np.ndarray | None) -> Image.Image:
    assert levels is not None
    return Image.fromarray((levels * np.float32(255) + np.float32(0.5)).astype(np.uint8))


def _crops(prediction: Prediction) -> list[Image.Image]:
    boxes = prediction.boxes or []
    image = prediction.photo.rgb() if boxes else None
    return [image.crop(box[:4]) for box in boxes] if image else []


# Each kind's pictures, and the output that it needs.
KINDS: dict[str, tuple[Callable[[Prediction], list[Image.Image]], str]] = {
    "map": (lambda p: [_grey(p.saliency)], "saliency"),
    "mask": (lambda p: [_grey(p.mask)], "saliency"),
    "overlay": (lambda p: [overlay(p)], "saliency"),
    "cutout": (lambda p: [cutout(p)], "saliency"),
    "crops": (_crops, "proposals"),
}


def as_file(image: Image.Image, prediction: Prediction) -> tuple[str, bytes]:
    """A suffix and the content, with the photo's colour profile and no other metadata.

    Grey and transparent pictures are PNG, and so are those of a photo that was stored without loss.
    """
    profile = None if image.mode == "L" else prediction.photo.icc_profile
    if image.mode == "RGB" and prediction.photo.is_lossy and max(image.size) <= 65500:
        return ".jpg", encode(image, "JPEG", quality=95, icc_profile=profile)
    return ".png", encode(image, "PNG", compress_level=1, icc_profile=profile)
