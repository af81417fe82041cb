"""Synthetic photos of one to four objects (Zhang et al., section 4.1).

Each is drawn once, at the size that the network needs. OpenCV works outside Python's lock, so
`tf.data` can draw several at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sos_tf.data.layouts import MIN_VISIBLE, Style, likely_layouts
from sos_tf.images import Size

SIDE = 256  # The paper's canvas.
cv2.setNumThreads(0)  # The pictures are small, and its own threads would only compete.


class Composite(NamedTuple):
    """A synthetic photo with its labels."""

    image: np.ndarray  # uint8 [height, width, 3]
    mask: np.ndarray  # uint8 [height, width]
    ids: np.ndarray  # uint8 [height, width]: the copy, from 1, that shows at a pixel; 0 for none


class _Patch(NamedTuple):
    window: tuple[slice, slice]  # Of the canvas.
    pixels: np.ndarray  # Premultiplied RGBA.
    area: float  # Of the whole copy in pixels, on the canvas or off it.


def decode_photo(content: bytes, flip: bool = False) -> np.ndarray:
    """A prepared photo, which is upright already, as uint8 [height, width, 3] RGB."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags))
    return cv2.flip(pixels, 1, pixels) if flip else pixels


def cut_out(photo: bytes, mask: bytes) -> np.ndarray:
    """The uint8 [rows, columns, 4] RGBA rectangle around the object of a prepared mask."""
    alpha = np.asarray(cv2.imdecode(np.frombuffer(mask, np.uint8), cv2.IMREAD_GRAYSCALE))
    left, top, width, height = cv2.boundingRect(alpha)
    window = np.s_[top : top + height, left : left + width]
    cutout = cv2.cvtColor(decode_photo(photo)[window], cv2.COLOR_RGB2RGBA)
    return cv2.insertChannel(alpha[window], cutout, 3)


def visible_boxes(ids: np.ndarray, count: int) -> np.ndarray:
    """float32 [count, 4] boxes in 0..1, around what [height, width] `ids` show of each copy."""
    boxes = np.array([cv2.boundingRect((ids == n + 1).view(np.uint8)) for n in range(count)])
    boxes[:, 2:] += boxes[:, :2]
    return (boxes / (ids.shape[::-1] * 2)).astype(np.float32)


def composite(
    background: np.ndarray,
    cutouts: Sequence[np.ndarray],
    rng: np.random.Generator,
    style: Style,
    size: Size = (SIDE, SIDE),
) -> Composite:
    """Pastes each RGBA cut-out on an RGB background, which is resized to this width and height.

    A layout that hides more than half of a copy is drawn again with the same count, so rejection
    does not skew the mix of counts.
    """
    for layout in likely_layouts(cutouts, rng, style):
        patches = [_warped(*copy, size) for copy in zip(cutouts, *layout, strict=True)]
        ids = np.zeros(size[::-1], np.uint8)
        for number, patch in enumerate(patches, 1):
            shown = (patch.pixels[..., 3] > 127).view(np.uint8) * np.uint8(number)
            np.maximum(ids[patch.window], shown, out=ids[patch.window])
        if all(
            np.count_nonzero(ids[patch.window] == number) >= int(MIN_VISIBLE * patch.area)
            for number, patch in enumerate(patches, 1)
        ):
            break
    canvas = cv2.cvtColor(cv2.resize(_near(background, *size), size), cv2.COLOR_RGB2RGBA)
    canvas[..., 3] = 0  # It becomes the mask.
    for window, pixels, _ in patches:
        if gain := style.lighting * rng.uniform(-1, 1):
            pixels = cv2.transform(pixels, np.diag([1 + gain] * 3 + [1]))
        clear = cv2.bitwise_not(cv2.extractChannel(pixels, 3))
        under = canvas[window]
        cv2.multiply(under, cv2.merge([clear] * 4), under, 1 / 255)
        cv2.add(pixels, under, under)
    return Composite(cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), cv2.extractChannel(canvas, 3), ids)


def _near(pixels: np.ndarray, width: float, height: float) -> np.ndarray:
    """Halved until it is under twice this size, from where bilinear sampling skips no pixel."""
    while True:
        rows, columns = pixels.shape[:2]
        across, down = 1 + (columns >= 2 * max(width, 1)), 1 + (rows >= 2 * max(height, 1))
        if across == down == 1:
            return pixels
        pixels = cv2.resize(pixels, (columns // across, rows // down))


def _warped(
    cutout: np.ndarray, size: complex, centre: complex, turn: complex, canvas: Size
) -> _Patch:
    """One copy where its layout says, in the window of the canvas that it touches."""
    width, height = abs(size.real) * canvas[0], size.imag * canvas[1]
    cutout = cv2.cvtColor(_near(cutout, width, height), cv2.COLOR_RGBA2mRGBA)
    rows, columns = cutout.shape[:2]
    # The copy's two sides and its first corner, in the canvas's pixels.
    across, down = turn * size.real, turn * 1j * size.imag
    corner = centre - (across + down) / 2
    across, down, corner = (
        complex(z.real * canvas[0], z.imag * canvas[1]) for z in (across, down, corner)
    )
    corners = (corner, corner + across, corner + down, corner + across + down)
    xs, ys = [z.real for z in corners], [z.imag for z in corners]
    left, top = max(int(min(xs)) - 1, 0), max(int(min(ys)) - 1, 0)
    right, bottom = min(int(max(xs)) + 2, canvas[0]), min(int(max(ys)) + 2, canvas[1])
    x, y = across / columns, down / rows
    origin = corner + (x + y) / 2 - complex(left + 0.5, top + 0.5)  # From and to pixels' centres.
    matrix = np.array([[x.real, y.real, origin.real], [x.imag, y.imag, origin.imag]])
    warped = cv2.warpAffine(cutout, matrix, (right - left, bottom - top))
    area = cv2.mean(cutout)[3] / 255 * width * height
    return _Patch(np.s_[top:bottom, left:right], warped, area)
