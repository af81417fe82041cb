"""Puts cut-outs on a new background; resizes and pads crops."""

import hashlib
import math
import os
import re

import numpy as np
from PIL import Image, ImageChops, ImageOps

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.cutout.layout import Layout, Placement, visible_box
from sos_tf.images import MAX_PIXELS, ImageSource, Photo, Size, Window, fit_within
from sos_tf.images.limits import check_size

Colour = tuple[int, ...]  # Red, green, blue and perhaps alpha, in 0..255.

_BLUR = 0.015  # Of the photo's longer side.
_BLUR_SIDE = 320  # A blurred picture holds no finer detail.
_FRAMED = 0.95  # The least share of its rectangle that a photo with round corners fills.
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

    It is false if it is nothing.

    Attributes:
        path: The picture's, if it was given as one.

    Raises:
        UsageError: It is none of these.
    """

    def __init__(self, given: Colour | ImageSource | None, max_pixels: int = MAX_PIXELS) -> None:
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

    def __bool__(self) -> bool:
        return self._is_blur or self._fill is not None

    @property
    def key(self) -> Colour | str | None:
        """Equal for a colour however it is spelt, and for a picture wherever it lies."""
        if isinstance(self._fill, Image.Image):
            return hashlib.sha256(self._fill.tobytes()).hexdigest()
        return "blur" if self._is_blur else self._fill

    def behind(self, cutout: Image.Image, photo: Photo, placement: Placement) -> Image.Image:
        """A full-size RGBA cut-out, placed on this background. It is RGB if that is opaque."""
        front = placement.placed(cutout)
        if self._is_blur:
            result = _over(front, _blurred(photo, cutout.getchannel("A"), placement))
            if (opacity := photo.opacity()) is not None:
                own = _viewed(Image.fromarray(opacity), photo.size, placement)
                result.putalpha(ImageChops.lighter(own, front.getchannel("A")))
            return result
        if isinstance(self._fill, Image.Image):
            return _over(in_srgb(front), ImageOps.fit(self._fill, front.size))
        return on_colour(front, self._fill) if self._fill else front


def composed(
    cutout: Image.Image, photo: Photo, background: Background, layout: Layout
) -> Image.Image:
    """A photo's full-size RGBA cut-out, placed by `layout` and put on `background`."""
    if layout.size:
        check_size(layout.size, MAX_PIXELS)
    box = (visible_box(cutout) if layout else None) or (0, 0, *cutout.size)
    return background.behind(cutout, photo, layout.placement(box, cutout.size))


def own_alpha(photo: Photo) -> np.ndarray | None:
    """A picture's transparency, if it outlines a subject. Bars and round corners frame a photo."""
    if (opacity := photo.opacity()) is None or not opacity.any():
        return None
    solid = opacity > opacity.max() // 2
    rows, columns = (np.flatnonzero(solid.any(axis=axis)) for axis in (1, 0))
    shape = solid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    spans = shape.shape[0] == solid.shape[0] or shape.shape[1] == solid.shape[1]
    is_straight = all(x.mean() > 0.5 for x in (shape[0], shape[-1], shape[:, 0], shape[:, -1]))
    return None if spans and is_straight and shape.mean() >= _FRAMED else opacity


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


def _blurred(photo: Photo, alpha: Image.Image, placement: Placement) -> Image.Image:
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
    return _viewed(image, photo.size, placement)


def _viewed(image: Image.Image, photo: Size, placement: Placement) -> Image.Image:
    """What a placement shows of a picture that covers the photo, and beyond it of its border."""
    corners = placement.view * image.size / photo
    inside = corners.clip(0, image.size)
    ends = np.rint((inside - corners[0]) / (corners[1] - corners[0]) * placement.size).astype(int)
    shape = (ends[1] - ends[0]).tolist()
    shown = image.resize(shape, Image.Resampling.BILINEAR, tuple(inside.flat))
    if shown.size == placement.size:
        return shown
    (left, top), (right, bottom) = ends[0], placement.size - ends[1]
    pixels, margins = np.asarray(shown), [(top, bottom), (left, right)]
    if image.mode == "L":
        return Image.fromarray(np.pad(pixels, margins, mode="edge"))
    padded = Image.fromarray(np.pad(pixels, [*margins, (0, 0)], mode="edge"))
    within = Image.fromarray(np.pad(np.full(shape[::-1], 255, np.uint8), margins))
    return Image.composite(padded, _smoothed(padded, 5), _smoothed(within, 20))  # No streaks.


def _smoothed(image: Image.Image, side: int) -> Image.Image:
    small = image.resize(fit_within(image.size, side), Image.Resampling.BILINEAR)
    return small.resize(image.size, Image.Resampling.BICUBIC)
