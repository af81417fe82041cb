"""Trims cut-outs and puts them on a new background; resizes and pads crops."""

import math
import os
import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.images import MAX_PIXELS, Photo, Size, Source, Window, fit_within
from sos_tf.images.limits import check_size

Colour = tuple[int, ...]  # Red, green, blue and perhaps alpha, in 0..255.

_BLUR = 0.015  # Of the photo's longer side.
_BLUR_SIDE = 320  # A blurred picture holds no finer detail.
_ALPHA = re.compile(r"\((?:.*/|(?:[^,]*,){3})\s*(\d+\.?\d*)\s*\)")  # If it is a plain number.


def colour_of(text: str) -> Colour | None:
    """The RGBA levels of a CSS colour, if `text` is one. A wide gamut is clipped to sRGB.

    Raises:
        UsageError: A level or the alpha is out of its range.
    """
    from coloraide import Color  # Slow to import.

    try:
        given = Color(text.strip())
        colour = given if given.space() == "srgb" else given.convert("srgb").clip()
        levels = [*colour.coords(nans=False), colour.alpha(nans=False)]
        rounded = tuple(math.floor(255 * level + 0.5) for level in levels)
    except ValueError, OverflowError:
        return None
    # CSS would take 128 as opaque, but whoever writes it means half.
    if (alpha := _ALPHA.search(text)) and 1 < float(alpha[1]) < 255:
        raise UsageError(f"The alpha in {text!r} must be from 0 to 1, or a percentage.")
    return _rgba(rounded)


def _rgba(levels: Colour) -> Colour:
    if len(levels) not in (3, 4) or not all(0 <= level <= 255 for level in levels):
        raise UsageError(f"A colour is three or four levels from 0 to 255, not {levels}.")
    return (*map(int, levels), 255)[:4]


class Background:
    """What goes behind a subject: nothing, a colour, "blur", or a picture, which is read once.

    Attributes:
        path: The picture's, if it was given as one.

    Raises:
        UsageError: It is none of these.
    """

    def __init__(self, given: Colour | Source | None, max_pixels: int = MAX_PIXELS) -> None:
        self._is_blur = isinstance(given, str) and given == "blur"
        self._fill: Colour | Image.Image | None = None
        self.path: str | None = None
        if isinstance(given, tuple):
            self._fill = _rgba(given)
        elif isinstance(given, str) and not self._is_blur and (colour := colour_of(given)):
            self._fill = colour if colour[3] else None
        elif given is not None and not self._is_blur:
            self.path = os.fspath(given) if isinstance(given, str | os.PathLike) else None
            try:
                self._fill = in_srgb(Photo(given, max_pixels).pixels())
            except ImageError as error:
                name = f"The background {self.path!r}" if self.path else "The background"
                raise UsageError(
                    f'{name} is not a colour, "blur" or a picture: {error.cause}'
                ) from error

    def behind(self, cutout: Image.Image, photo: Photo, window: Window) -> Image.Image:
        """`window` of a full-size RGBA cut-out, on this background. It is RGB if that is opaque."""
        front = cutout if window == (0, 0, *cutout.size) else cutout.crop(window)
        if self._is_blur:
            shown = photo.pixels(window)
            result = _over(front, _blurred(photo, cutout.getchannel("A"), window))
            if shown.mode == "RGBA":
                result.putalpha(shown.getchannel("A"))
            return result
        if isinstance(self._fill, Image.Image):
            return _over(in_srgb(front), ImageOps.fit(self._fill, front.size))
        return on_colour(front, self._fill) if self._fill else front


def composed(
    cutouts: Sequence[tuple[Image.Image, Photo]], background: Background, trim: float | None
) -> list[Image.Image]:
    """The frames of one cut-out, each with its photo, trimmed alike and put on `background`."""
    width, height = cutouts[0][0].size
    window = 0, 0, width, height
    if trim is not None:
        if not 0 <= trim < math.inf:
            raise UsageError(f"trim must be a share from 0 up, not {trim}.")
        boxes = np.array([box for image, _ in cutouts if (box := _visible(image))] or [window])
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        margin = trim * (high - low).max()
        corners = np.rint([*(low - margin), *(high + margin)]).clip(0, window[2:] * 2)
        left, top, right, bottom = corners.astype(int).tolist()
        window = left, top, right, bottom
    return [background.behind(image, photo, window) for image, photo in cutouts]


def _visible(cutout: Image.Image) -> Window | None:
    """The box of what can be seen. A speck of haze must not widen it."""
    alpha = cutout.getchannel("A")
    faint = np.asarray(alpha).max() // 16
    return alpha.point(lambda level: 255 * int(level > faint)).getbbox()


def cropped(
    photo: Photo,
    window: Window,
    size: Size | None = None,
    pad: Colour | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Image.Image:
    """A window on the photo, resized to `size`. Where it reaches beyond the photo, it is `pad`."""
    corners = np.reshape(window, (2, 2)).astype(object)  # A padded window can be of any size.
    size = size or (window[2] - window[0], window[3] - window[1])
    check_size(size, max(max_pixels, photo.size[0] * photo.size[1]))
    inside = corners.clip(0, photo.size)
    low, high = np.rint(((inside - corners[0]) * size / (corners[1] - corners[0])).astype(float))
    shape = np.maximum(high - low, 1).astype(int).tolist()
    image = photo.pixels(tuple(inside.flat)).resize(shape, Image.Resampling.LANCZOS, reducing_gap=3)
    if pad is None or image.size == size:
        return image
    image = _beside(image, pad)
    padded = Image.new("RGBA" if pad[3] < 255 else image.mode, size, pad)
    padded.paste(image, low.astype(int).tolist())
    padded.info = dict(image.info)
    return padded


def on_colour(image: Image.Image, colour: Colour) -> Image.Image:
    """An RGBA picture on an sRGB colour."""
    colour = _rgba(colour)
    back = Image.new("RGBA", image.size, colour) if colour[3] < 255 else None
    return _over(_beside(image, colour), back or Image.new("RGB", image.size, colour[:3]))


def _beside(image: Image.Image, colour: Colour) -> Image.Image:
    """In the colour's space. White and black are the same in any, so a wide gamut can stay."""
    return image if set(colour[:3]) in ({0}, {255}) else in_srgb(image)


def in_srgb(image: Image.Image) -> Image.Image:
    """An RGB or RGBA picture, converted from the profile that it has."""
    if not image.info.get("icc_profile"):
        return image
    colours = image.convert("RGB")
    result = Photo(colours, image.width * image.height).rgb()
    if image.mode == "RGBA":
        result.putalpha(image.getchannel("A"))
    return result


def _over(front: Image.Image, back: Image.Image) -> Image.Image:
    if back.mode == "RGBA":
        back.alpha_composite(front)
    else:
        back.paste(front, mask=front)
    back.info = dict(front.info)
    return back


def _blurred(photo: Photo, alpha: Image.Image, window: Window) -> Image.Image:
    """The subject is left out of the blur, or its colours would glow round it."""
    from scipy import ndimage  # Slow to import.

    size = fit_within(photo.size, _BLUR_SIDE)
    small = photo.pixels().resize(size, Image.Resampling.BOX).convert("RGBA")
    pixels = np.asarray(small, np.float32)
    clear = 1 - np.asarray(alpha.resize(size, Image.Resampling.BOX), np.float32) / 255
    weights = ((clear**4 + 1e-4) * (pixels[..., 3] + 1e-4))[..., None]
    planes = np.concatenate([pixels[..., :3] * weights, weights], axis=-1)
    sums = ndimage.gaussian_filter(planes, _BLUR * max(size), axes=(0, 1))
    image = Image.fromarray(np.rint(sums[..., :3] / sums[..., 3:]).astype(np.uint8))
    left, top, right, bottom = (x * size[n % 2] / photo.size[n % 2] for n, x in enumerate(window))
    shape = window[2] - window[0], window[3] - window[1]
    return image.resize(shape, Image.Resampling.BILINEAR, (left, top, right, bottom))
