"""Random square views of a picture, and what a camera and a coarser network make of them."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from sos_tf.data.matting.strands import log_uniform
from sos_tf.images import encode


class Patch(NamedTuple):
    """A square of `side` pixels about a point of a picture, which is enlarged by `zoom`."""

    centre: np.ndarray  # x and y in 0..1.
    zoom: float
    side: int

    @classmethod
    def on_edge(cls, mask: Image.Image, zoom: float, side: int, rng: np.random.Generator) -> Patch:
        """One that holds some of a mask's outline, if it has any."""
        inside = np.asarray(mask) > 127
        edge = np.flatnonzero(
            (inside[1:, 1:] ^ inside[1:, :-1]) | (inside[1:, 1:] ^ inside[:-1, 1:])
        )
        row, column = divmod(rng.choice(edge) if len(edge) else 0, max(mask.width - 1, 1))
        point = np.array([column + 1, row + 1]) + rng.uniform(-0.35, 0.35, 2) * side / zoom
        return cls(point / mask.size, zoom, side)

    def of(self, image: Image.Image, size: tuple[int, int] | None = None) -> np.ndarray:
        """float32 [side, side, ...] pixels. `image` may be a resized copy of a picture of `size`.

        The patch is moved into the picture. Past a smaller one, the border is repeated.
        """
        whole = np.array(size or image.size)
        shown = np.minimum(self.side, np.maximum(whole * self.zoom, 1)).astype(int)
        extent = np.minimum(shown / self.zoom, whole)
        low = np.floor((self.centre * whole - extent / 2).clip(0, whole - extent))
        box = np.array([low, low + extent]) * image.size / whole
        left, top, right, bottom = np.minimum(box, image.size).ravel().tolist()
        part = image.resize(shown.tolist(), Image.Resampling.BICUBIC, (left, top, right, bottom))
        pixels = np.asarray(part, np.float32)
        gaps = [(0, self.side - length) for length in pixels.shape[:2]]
        return np.pad(pixels, gaps + [(0, 0)] * (pixels.ndim - 2), "edge")


def blurred(planes: np.ndarray, deviation: float) -> np.ndarray:
    """[height, width, ...] under a Gaussian."""
    return np.asarray(ndimage.gaussian_filter(planes, deviation, axes=(0, 1), truncate=2.5))


def smooth_noise(side: int, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """[side, side] with a deviation of about 1, which changes over `wavelength` pixels."""
    cells = int(side / wavelength) + 2
    noise = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(noise.resize((side, side), Image.Resampling.BICUBIC))


def recoloured(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[height, width, 3] in 0..255, with another saturation, contrast and tint."""
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.6, 1.3)
    matrix = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.2:
        matrix = matrix[rng.permutation(3)]
    matrix = matrix * rng.uniform(0.6, 1.25) * (1 + saturation * rng.normal(0, 0.06, 3))
    return np.asarray(pixels @ np.float32(matrix) + np.float32(rng.normal(0, 12))).clip(0, 255)


def photographed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """uint8 [height, width, 3], with a camera's sharpening, grain and compression."""
    if rng.random() < 0.25:
        pixels = pixels + rng.uniform(0.2, 1.2) * (pixels - blurred(pixels, rng.uniform(0.7, 2)))
    if rng.random() < 0.7:
        shape = (*pixels.shape[:2], rng.choice([1, 3]))
        pixels = pixels + log_uniform(rng, 0.5, 7) * rng.standard_normal(shape, np.float32)
    image = Image.fromarray((pixels.clip(0, 255) + 0.5).astype(np.uint8))
    if rng.random() < 0.6:
        image = Image.open(io.BytesIO(encode(image, "JPEG", quality=int(rng.integers(60, 97)))))
    return np.asarray(image)


def coarsened(alpha: np.ndarray, ratio: float, rng: np.random.Generator) -> np.ndarray:
    """What a network might make of [side, side] alpha at a `ratio` times lower resolution.

    It loses thin parts, fills gaps, and is a few of its own pixels out of place.
    """
    side = max(round(len(alpha) / ratio), 4)
    small = np.asarray(Image.fromarray(alpha).resize((side, side), Image.Resampling.BILINEAR))
    error = log_uniform(rng, 0.25, 2.8)
    if rng.random() < 0.85:
        spread = rng.uniform(0.5, 1.5 + error)
        level = 0.5 + 0.17 * (rng.normal() + smooth_noise(side, 12, rng)) * min(error + 0.3, 1)
        steepness = spread * rng.uniform(0.8, 3) + 0.7
        level = level.clip(0.5 / steepness, 1 - 0.5 / steepness)
        small = ((blurred(small, spread) - level) * steepness + 0.5).clip(0, 1)
    shifts = [error * 0.7 * smooth_noise(side, rng.uniform(5, 20), rng) for _ in range(2)]
    small = ndimage.map_coordinates(small, np.indices(small.shape) + shifts, None, 1, "nearest")
    small = blurred(small, rng.uniform(0, 0.4 + 0.4 * error)).astype(np.float32)
    return np.asarray(Image.fromarray(small).resize(alpha.shape, Image.Resampling.BILINEAR))


def flawed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """uint8 RGB and coarse alpha, with the outline model's faults: hard edges, specks, pinholes.

    As that model's do, a speck or a pinhole follows the picture's colours.
    """
    image = image.copy()
    if rng.random() < 0.3:
        levels = (np.arange(256) - 127.5) * rng.uniform(1.5, 3) + 128
        image[..., 3] = levels.clip(0, 255).astype(np.uint8)[image[..., 3]]
    for _ in range(rng.poisson(0.7)):
        (row, column), radius = rng.integers(len(image), size=2), int(log_uniform(rng, 4, 18))
        top, left = max(row - radius, 0), max(column - radius, 0)
        part = image[top : row + radius + 1, left : column + radius + 1]
        y, x = np.ogrid[: len(part), : part.shape[1]]
        unlike = np.abs(part[..., :3] - np.float32(image[row, column, :3])).mean(axis=-1) / 80
        far = np.hypot(y + top - row, x + left - column) / radius
        cover = blurred((far + unlike < 0.75).astype(np.float32), rng.uniform(0.8, 1.8))
        level = 255 * (image[row, column, 3] < 128)
        part[..., 3] = part[..., 3] + (1.3 * cover).clip(0, 1) * (level - np.float32(part[..., 3]))
    return image
