"""Where a subject lies in its cut-out: as in the photo, trimmed, or centred on a canvas."""

import dataclasses
import math
import numbers
from typing import NamedTuple

import numpy as np
from PIL import Image

from sos_tf.core.errors import UsageError
from sos_tf.cutout import shadows
from sos_tf.images import MAX_PIXELS, Size, Window

DEFAULT_FILL = 0.85  # The least that the large marketplaces ask for.


class Placement(NamedTuple):
    """`source` of the photo becomes `target` in a picture of `size`.

    `shadow` is the subject's longer side there, which sets its shadow's size, or 0 for none.
    """

    source: Window
    target: Window
    size: Size
    shadow: float = 0

    @property
    def view(self) -> np.ndarray:
        """The picture's corners as [2, 2] in the photo's pixels. They may lie beyond the photo."""
        source, target = np.reshape(self.source, (2, 2)), np.reshape(self.target, (2, 2))
        scale = (source[1] - source[0]) / (target[1] - target[0])
        return np.asarray(source[0] + (np.array([(0, 0), self.size]) - target[0]) * scale)

    def placed(self, cutout: Image.Image) -> Image.Image:
        """A full-size RGBA cut-out in its place, on transparency and over its shadow."""
        image = cutout if self.source == (0, 0, *cutout.size) else cutout.crop(self.source)
        left, top, right, bottom = self.target
        if image.size != (right - left, bottom - top):
            image = _scaled(image, (right - left, bottom - top))
        if image.size != self.size:
            image = image.crop((-left, -top, self.size[0] - left, self.size[1] - top))
        return shadows.with_shadow(image, self.shadow) if self.shadow else image


@dataclasses.dataclass(frozen=True)
class Layout:
    """How a cut-out is framed. By default it has the photo's own frame, and is false.

    Attributes:
        trim: If given, crop to the subject, leaving this share of its longer side around it.
        size: If given, the subject is scaled and centred on a canvas of this width and height.
        fill: The share of the canvas's width or height that the subject spans; by default 0.85.
        shadow: Whether the subject casts a soft shadow.

    Raises:
        UsageError: A value is out of its range, or two contradict each other.
    """

    trim: float | None = None
    size: Size | None = None
    fill: float | None = None
    shadow: bool = False

    def __post_init__(self) -> None:
        if self.trim is not None and not 0 <= self.trim < math.inf:
            raise UsageError(f"trim must be a share from 0 up, not {self.trim}.")
        if self.size is None:
            if self.fill is not None:
                raise UsageError("fill is a share of the canvas, so it needs a size.")
            return
        if self.trim is not None:
            raise UsageError("Give either trim or size. On a canvas, fill sets the margin.")
        sides = self.size if np.shape(self.size) == (2,) else [0]
        if not all(isinstance(side, numbers.Integral) and side > 0 for side in sides):
            raise UsageError(f"size must be a width and a height in pixels, not {self.size!r}.")
        width, height = map(int, sides)
        if width * height > MAX_PIXELS:
            raise UsageError(f"A canvas may have {MAX_PIXELS:,} pixels, not {width}x{height}.")
        fill = DEFAULT_FILL if self.fill is None else self.fill
        if not 0 < fill <= 1:
            raise UsageError(f"fill must be above 0 and at most 1 (100%), not {fill:g}.")
        object.__setattr__(self, "size", (width, height))
        object.__setattr__(self, "fill", float(fill))

    def __bool__(self) -> bool:
        return self != Layout()

    def placement(self, subject: Window, photo: Size) -> Placement:
        """For a subject in this box. All frames of a clip share one, so that they are steady."""
        low, high = np.reshape(subject, (2, 2))
        extent = high - low
        if self.size and self.fill:
            scale = self.fill * (self.size / extent).min()
            shape = np.ceil(extent * scale - 1e-6).clip(1)  # Never under the share asked for.
            corner = (self.size - shape) // 2
            target = _window(corner, corner + shape)
            return Placement(subject, target, self.size, self.shadow * float(shape.max()))
        source = 0, 0, *photo
        if self.trim is not None:
            margin = max(self.trim, self.shadow * shadows.REACH) * extent.max()
            source = _window((low - margin).clip(0), np.minimum(high + margin, photo))
        size = source[2] - source[0], source[3] - source[1]
        return Placement(source, (0, 0, *size), size, self.shadow * float(extent.max()))


def visible_box(cutout: Image.Image) -> Window | None:
    """The box of what can be seen of an RGBA picture. A speck of haze must not widen it."""
    alpha = cutout.getchannel("A")
    faint = np.asarray(alpha).max() // 16
    return alpha.point(lambda level: 255 * int(level > faint)).getbbox()


def _scaled(cutout: Image.Image, size: Size) -> Image.Image:
    """In floats. In 8 bits the filter's overshoot is cut from alpha alone, which leaves a halo."""

    def resized(plane: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC))

    weights = np.asarray(cutout.getchannel("A"), np.float32)
    alpha, planes = resized(weights), []
    divisor = np.where(alpha > 0.5, alpha, np.inf)
    for band in "RGBA":
        own = np.asarray(cutout.getchannel(band))
        levels = alpha if band == "A" else resized(weights * own) / divisor
        planes.append(Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8)))
    result = Image.merge("RGBA", planes)
    result.info = dict(cutout.info)
    return result


def _window(low: np.ndarray, high: np.ndarray) -> Window:
    left, top, right, bottom = np.rint([*low, *high]).astype(int).tolist()
    return left, top, right, bottom
