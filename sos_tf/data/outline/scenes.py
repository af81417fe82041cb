"""Squares with a mask for each object: photos, photos with props pasted in, and drawn things."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps

from sos_tf.core.prompts import PRIOR_SIDE, SIDE
from sos_tf.data.matting.patches import photographed, recoloured, smooth_noise
from sos_tf.data.matting.strands import log_uniform
from sos_tf.data.outline import graphics
from sos_tf.data.outline.graphics import Rng

# The shares of photos of one subject, of those with props, of photos with polygons, and of things.
_SHARES = (0.42, 0.15, 0.21, 0.22)
_SQUARE = (SIDE, SIDE)
_BICUBIC, _BILINEAR = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR


class Scene(NamedTuple):
    """An RGB picture and a grey mask of each object, none of which hides another's."""

    photo: Image.Image
    masks: list[Image.Image]


@dataclasses.dataclass(frozen=True)
class Scenes:
    """Makes a scene of each seed.

    Attributes:
        subjects: Photos with a mask of their salient subject.
        annotated: Photos with a polygon for some of their objects.
        artwork: RGBA pictures.
        mappers: Each gives a model's saliency map of a picture, in 0..1.
    """

    subjects: Sequence[Callable[[], Scene]]
    annotated: Sequence[Callable[[], Scene]]
    artwork: Sequence[Callable[[], Image.Image]]
    mappers: Sequence[Callable[[Image.Image], np.ndarray]]

    def __call__(self, seed: int) -> dict[str, np.ndarray]:
        """uint8 `image`, the objects' `alpha` and `ids` from 1, and a `map` at PRIOR_SIDE.

        Polygons are not `exact`, and their photos have no map, as their subject is not known.
        """
        rng = np.random.default_rng(seed)
        makers = (self._photo, self._with_props, self._annotated, self._thing)
        kind = int(rng.choice(len(makers), p=_SHARES))
        exact = not (kind == 2 and self.annotated)
        photo, masks = _framed(makers[kind](rng), rng)
        if kind != 3 and rng.random() < 0.5:
            photo = Image.fromarray(recoloured(np.asarray(photo), rng).astype(np.uint8))
        planes, found = np.array(masks), Image.new("L", (PRIOR_SIDE, PRIOR_SIDE))
        if exact:
            levels = self.mappers[int(rng.integers(len(self.mappers)))](photo)
            levels = levels * (255 / max(float(levels.max()), 1e-6))
            found = Image.fromarray(levels.round().astype(np.uint8)).resize(found.size, _BICUBIC)
        alpha = planes.sum(axis=0, dtype=np.uint16).clip(max=255).astype(np.uint8)
        return {
            "image": np.asarray(photo),
            "alpha": alpha,
            "ids": ((planes.argmax(axis=0) + 1) * (alpha > 0)).astype(np.uint8),
            "map": np.asarray(found),
            "exact": np.array(exact),
        }

    def _photo(self, rng: Rng) -> Scene:
        return self.subjects[int(rng.integers(len(self.subjects)))]()

    def _annotated(self, rng: Rng) -> Scene:
        if not self.annotated:
            return self._photo(rng)
        # Of three photos, the one with most objects: a set may label only one in most photos.
        drawn = (self.annotated[int(i)]() for i in rng.integers(len(self.annotated), size=3))
        return max(drawn, key=lambda scene: len(scene.masks))

    def _cut_out(self, rng: Rng) -> Image.Image:
        photo, (mask,) = self._photo(rng)
        photo.putalpha(mask.filter(ImageFilter.MinFilter(3)))
        return photo.crop(mask.getbbox())

    def _art(self, rng: Rng) -> Image.Image:
        if not self.artwork:
            return self._cut_out(rng)
        return self.artwork[int(rng.integers(len(self.artwork)))]()

    def _with_props(self, rng: Rng) -> Scene:
        photo, (mask,) = self._photo(rng)
        size = 2 * photo.width, 2 * photo.height
        scene = Scene(photo.resize(size, _BICUBIC), [mask.resize(size, _BICUBIC)])
        left, top, right, bottom = scene.masks[0].getbbox() or (0, 0, *size)
        for _ in range(rng.integers(1, 3)):
            side = max(int(log_uniform(rng, 0.3, 1) * max(right - left, bottom - top)), 40)
            prop = ImageOps.contain(self._cut_out(rng), (side, side))
            centre = rng.choice([left, right]) + rng.normal(0, 0.2 * side), rng.uniform(top, bottom)
            scene = _pasted(scene, prop, np.clip(centre, 0, size), behind=rng.random() < 0.5)
        return scene

    def _thing(self, rng: Rng) -> Scene:
        """A drawn thing on paper or in a room, or a cut-out in a studio."""
        if rng.random() < 0.2:
            thing, on_paper = self._cut_out(rng) if rng.random() < 0.6 else self._art(rng), False
            thing = ImageOps.contain(thing, (640, 640))
        else:
            chances = [chance for _, chance, _ in graphics.KINDS]
            draw, _, on_paper = graphics.KINDS[rng.choice(len(chances), p=chances)]
            thing = draw(rng, lambda: self._photo(rng).photo, lambda: self._art(rng))
        if rng.random() < (0.15 if on_paper else 0.5):
            thing = thing.convert("RGBa").rotate(rng.normal(0, 9), _BICUBIC, True).convert("RGBA")
        gaps = rng.uniform(0.08, 0.9, 2) * max(thing.size)
        size = tuple((thing.size + gaps).astype(int).tolist())
        centre = np.divide(size, 2) + rng.uniform(-0.35, 0.35, 2) * gaps
        backdrop = _paper(size, rng) if on_paper or rng.random() < 0.45 else self._room(size, rng)
        scene = _pasted(Scene(backdrop, []), thing, centre, behind=False)
        if not on_paper and rng.random() < 0.6:
            blurred = scene.masks[0].filter(ImageFilter.GaussianBlur(rng.uniform(3, 25)))
            shadow = ImageChops.offset(blurred, *rng.integers(-20, 21, 2).tolist())
            depth = rng.uniform(0.15, 0.6)
            scene.photo.paste(0, mask=ImageChops.subtract(shadow, scene.masks[0], 1 / depth))
        if on_paper and rng.random() < 0.5:
            return scene
        return Scene(Image.fromarray(photographed(np.asarray(scene.photo, "f"), rng)), scene.masks)

    def _room(self, size: tuple[int, ...], rng: Rng) -> Image.Image:
        """The widest strip of a photo that lies beside its subject."""
        photo, (mask,) = self._photo(rng)
        (left, top, right, bottom), (width, height) = mask.getbbox() or (0, 0, 0, 0), photo.size
        strips = [(0, 0, left, height), (right, 0, width, height)]
        strips += [(0, 0, width, top), (0, bottom, width, height)]
        strip = max(strips, key=lambda x: min(x[2] - x[0], x[3] - x[1]))
        if min(strip[2] - strip[0], strip[3] - strip[1]) < 30:
            return _paper(size, rng)
        return photo.resize((size[0], size[1]), _BICUBIC, strip)


def _paper(size: tuple[int, ...], rng: Rng) -> Image.Image:
    """White or a pale colour, evenly lit or not."""
    lowest = int(rng.choice([255, 255, 238, 225, 140]))
    light = 1 - rng.choice([0, 0.015, 0.05]) * np.abs(smooth_noise(16, 12, rng))
    pixels = (light[..., None] * graphics.colour(rng, lowest)).astype(np.uint8)
    return Image.fromarray(pixels).resize((size[0], size[1]), _BICUBIC)


def _pasted(scene: Scene, thing: Image.Image, centre: np.ndarray, behind: bool) -> Scene:
    layer = Image.new("RGBA", scene.photo.size)
    layer.paste(thing, tuple((centre - np.divide(thing.size, 2)).astype(int).tolist()))
    own = layer.getchannel("A")
    for mask in scene.masks * behind:
        own = ImageChops.subtract(own, mask)
    photo = Image.composite(layer.convert("RGB"), scene.photo, own)
    return Scene(photo, [*(ImageChops.subtract(mask, own) for mask in scene.masks), own])


def _framed(scene: Scene, rng: Rng) -> Scene:
    """The scene as a square: whole, or closer round its objects, as the predictor shows it."""
    size = np.array(scene.photo.size)
    low, high = np.zeros(2), size
    boxes = [box for mask in scene.masks if (box := mask.getbbox())]
    if boxes and rng.random() < 0.55:
        start, end = np.min(boxes, axis=0)[:2], np.max(boxes, axis=0)[2:]
        least = (0.55 * size - (end - start)).clip(0) / 2  # More would only show a blur.
        margins = np.maximum(rng.uniform(0.05, 0.3, (2, 2)) * (end - start), least)
        low, high = np.maximum(start - margins[0], 0), np.minimum(end + margins[1], size)
    view = (float(low[0]), float(low[1]), float(high[0]), float(high[1]))
    parts = [scene.photo.resize(_SQUARE, _BICUBIC, view)]
    parts += [mask.resize(_SQUARE, _BILINEAR, view) for mask in scene.masks]
    photo, *masks = map(ImageOps.mirror, parts) if rng.random() < 0.5 else parts
    return Scene(photo, masks)
