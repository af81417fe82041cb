"""Squares of a photo with a coarse alpha and the true one.

Real photos have real edges and a real model's mistakes, but their masks leave hair out. Composites
have exact alpha.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from sos_tf.data.matting import clutter, strands
from sos_tf.data.matting.patches import (
    Patch,
    blurred,
    coarsened,
    photographed,
    recoloured,
)
from sos_tf.data.matting.strands import log_uniform

_COATS = (strands.FUR, strands.HAIR, strands.CURLS, strands.WHISKERS, strands.WIRES)
_COAT_CHANCES = (0.4, 0.28, 0.1, 0.15, 0.03)  # Each is drawn or not on its own.
_PHOTO_SIDE = 400  # A zoom of 1 shows a photo at this size.
_ARTWORK_SHARE, _PRODUCT_SHARE = 0.15, 0.3
_BARE_SHARE = 0.35  # Of the other shapes, those with no coat at all.

_Layers = tuple[np.ndarray, np.ndarray]  # Colours in 0..255, and alpha in 0..1.


class Labelled(NamedTuple):
    """An RGB photo, its grey mask, and a model's map of it at any size."""

    photo: Image.Image
    mask: Image.Image
    map: Image.Image | None = None


@dataclasses.dataclass(frozen=True)
class Level:
    """What a matting network sees in use."""

    side: int  # Of what is drawn,
    margin: int  # and what is then cut from each side, so that strands also come from outside.
    real_share: float  # Of the examples, those that are no composites.
    zoom: tuple[float, float]  # How much a composite's subject is enlarged.
    ratio: tuple[float, float]  # How many times coarser the given alpha is.
    strand_scale: tuple[float, float]
    defocus: tuple[float, float]  # The deviation of the subject's blur.
    lined_share: float = 0  # Of the real photos, those with lines drawn behind the subject.
    noisy_share: float = 0  # Those in which noise all but hides the edge.


BASE = Level(
    side=128,
    margin=0,
    real_share=0.75,
    zoom=(0.8, 1.5),
    ratio=(1.5, 3),
    strand_scale=(0.3, 0.8),
    defocus=(0.2, 0.8),
    lined_share=0.2,
    noisy_share=0.03,
)
REFINER = Level(
    side=104,
    margin=12,
    real_share=0.15,
    zoom=(1.3, 10),
    ratio=(1.3, 3.4),
    strand_scale=(0.5, 1.7),
    defocus=(0.3, 2.2),
)


@dataclasses.dataclass(frozen=True)
class Examples:
    """Makes an example of each seed, from labelled photos and RGBA artwork read on request."""

    level: Level
    photos: Sequence[Callable[[], Labelled]]
    artwork: Sequence[Callable[[], Image.Image]] = ()

    def __call__(self, seed: int | Sequence[int]) -> dict[str, np.ndarray]:
        """uint8 `image` [rows, columns, 4], of RGB and coarse alpha, and the true `alpha`."""
        rng = np.random.default_rng(seed)
        is_real = rng.random() < self.level.real_share
        pixels, alpha, coarse = self._real(rng) if is_real else self._composite(rng)
        if self.level.noisy_share and rng.random() < self.level.noisy_share:
            noise = rng.uniform(0, 255, pixels.shape)
            pixels = (noise + rng.uniform(0, 0.5) * (pixels - noise)).astype(np.uint8)
        if coarse is None:
            coarse = coarsened(alpha, log_uniform(rng, *self.level.ratio), rng)
        levels = (np.dstack([coarse, alpha]).clip(0, 1) * 255 + 0.5).astype(np.uint8)
        kept = slice(self.level.margin, self.level.side - self.level.margin)
        planes = np.dstack([pixels, levels])[kept, kept][:, :: rng.choice([1, -1])]
        planes = np.rot90(planes, 0 if is_real and rng.random() < 0.7 else int(rng.integers(4)))
        return {"image": planes[..., :4].copy(), "alpha": planes[..., 4].copy()}

    def _photo(self, rng: np.random.Generator) -> Labelled:
        return self.photos[int(rng.integers(len(self.photos)))]()

    def _real(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        photo, mask, found = self._photo(rng)
        zoom = log_uniform(rng, 0.8, 1.3) * _PHOTO_SIDE / max(photo.size)
        patch = Patch.on_edge(mask, zoom, self.level.side, rng)
        coarse = patch.of(found, photo.size) / 255 if found else None
        pixels, alpha = recoloured(patch.of(photo), rng), patch.of(mask) / 255
        if self.level.lined_share and rng.random() < self.level.lined_share:
            lined = clutter.lined(pixels, np.average(pixels, (0, 1), alpha + 1e-6), rng)
            pixels = (lined + alpha[..., None] * (pixels - lined)).clip(0, 255)
        return pixels.astype(np.uint8), alpha, coarse

    def _composite(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, None]:
        level = self.level
        zoom = log_uniform(rng, *level.zoom)
        kind = rng.random()
        if is_product := kind < _PRODUCT_SHARE:
            front, alpha = clutter.product(self._texture(zoom, rng), rng)
        elif self.artwork and kind < _PRODUCT_SHARE + _ARTWORK_SHARE:
            front, alpha = self._drawn(zoom, rng)
        else:
            front, alpha = self._cut_out(zoom, rng)
        is_bare = is_product or rng.random() < _BARE_SHARE
        front, scale = recoloured(front, rng), log_uniform(rng, *level.strand_scale)
        for coat, chance in zip(_COATS, _COAT_CHANCES, strict=True):
            if not is_bare and rng.random() < chance:
                colours, cover = strands.strands(alpha, front, coat, scale, rng)
                front, alpha = _over((colours, cover), (front, alpha))
        back = self._background(zoom, front, alpha, rng)
        if is_bare and rng.random() < 0.4:
            front = clutter.printed(front, alpha, back, rng)
        gamma = rng.choice([1, 2])  # A lens mixes light, and an editor mixes levels.
        planes = np.dstack([front.clip(0, 255) ** gamma * alpha[..., None], alpha])
        planes = blurred(planes, log_uniform(rng, *level.defocus))
        pixels = (planes[..., :3] + (1 - planes[..., 3:]).clip(0) * back**gamma) ** (1 / gamma)
        return photographed(pixels, rng), planes[..., 3], None

    def _cut_out(self, zoom: float, rng: np.random.Generator) -> _Layers:
        """A real outline, around the object's own colours or any texture."""
        photo, mask, _ = self._photo(rng)
        zoom *= _PHOTO_SIDE / max(photo.size)
        patch = Patch.on_edge(mask, zoom, self.level.side, rng)
        shape = patch.of(mask) / 255
        shape = blurred(shape, 0.6 * zoom) if zoom > 1.5 else shape  # Smooths the pixels' steps.
        alpha = ((shape - 0.5) * max(1.6 * zoom, 1) + 0.5).clip(0, 1)
        if rng.random() < 0.4:
            front = self._texture(zoom, rng)
        else:  # Its outermost pixels hold some of the old background, so they are painted over.
            inside = (5 * blurred(alpha, 1.2 * zoom) - 4).clip(0, 1)[..., None]
            front = patch.of(photo)
            sums = blurred(np.dstack([front, alpha]) * (inside + 1e-3), 2 * zoom)
            around = sums[..., :3] / blurred(inside + 1e-3, 2 * zoom)
            front = around + inside * (front - around) + self._detail(rng)
        if rng.random() < 0.4:  # A rim that is shaded, or lit from behind.
            rim = (2 - 2 * blurred(alpha, rng.uniform(1, 5))).clip(0, 1)[..., None]
            front = front + rim * rng.uniform(0, 0.7) * (rng.choice([0, 255]) - front)
        return front, alpha

    def _drawn(self, zoom: float, rng: np.random.Generator) -> _Layers:
        art = self.artwork[int(rng.integers(len(self.artwork)))]()
        zoom = min(zoom * rng.uniform(0.3, 0.8) * _PHOTO_SIDE / max(art.size), 1.5)
        planes = Patch.on_edge(art.getchannel("A"), zoom, self.level.side, rng).of(art)
        front = planes[..., :3] if rng.random() < 0.6 else self._texture(zoom, rng)
        return front, planes[..., 3] / 255

    def _texture(self, zoom: float, rng: np.random.Generator) -> np.ndarray:
        photo = self._photo(rng).photo
        zoom = max(log_uniform(rng, 1, max(zoom, 1)), self.level.side / min(photo.size))
        return Patch(rng.random(2), zoom, self.level.side).of(photo)

    def _detail(self, rng: np.random.Generator) -> np.ndarray:
        """The fine texture that enlarging leaves out."""
        grey = self._texture(1, rng).mean(axis=-1, keepdims=True)
        return rng.uniform(0, 0.7) * (grey - blurred(grey, rng.uniform(1, 3)))

    def _background(
        self, zoom: float, front: np.ndarray, alpha: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        back, kind = recoloured(self._texture(zoom, rng), rng), rng.random()
        if kind < 0.12:  # A wall, a studio or paper.
            back = 0 * back + (255 if rng.random() < 0.4 else back[0, 0])
        elif kind < 0.45:
            back = blurred(back, log_uniform(rng, 1, 8))
        elif kind < 0.7:
            back = back + self._detail(rng)
        own = np.average(front, (0, 1), alpha + 1e-6)
        if rng.random() < 0.2:  # Nearly the subject's colour.
            back = back + np.float32(rng.uniform(0.5, 0.95) * (own - back.mean(axis=(0, 1))))
        if rng.random() < 0.45:
            back = clutter.lined(back, own, rng)
        if rng.random() < 0.2:
            back = clutter.grained(back, rng)
        if rng.random() < 0.35:
            back = clutter.shadowed(back, alpha, rng)
        return back.clip(0, 255)


def _over(upper: _Layers, lower: _Layers) -> _Layers:
    alpha = upper[1] + lower[1] * (1 - upper[1])
    share = (upper[1] / (alpha + 1e-6))[..., None]
    return lower[0] + share * (upper[0] - lower[0]), alpha
