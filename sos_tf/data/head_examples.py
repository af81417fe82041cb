"""Examples for the head map, from photos whose objects all have boxes and few of whose heads do.

Outside the boxes of people and animals there is no head. Inside one whose head has no box, nothing
is known, unless a model finds that head.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.core.geometry import area, shared_area
from sos_tf.core.objects import Objects
from sos_tf.cutout.heads import head_boxes
from sos_tf.data.labels import KINDS
from sos_tf.data.records import Record
from sos_tf.images import Photo
from sos_tf.labels.voc import is_crop_test
from sos_tf.runtimes.base import Arrays

HeadFinder = Callable[[Image.Image], np.ndarray]  # Gives a picture's head map.

_BODIES = {*KINDS["people"], *KINDS["animal"], "bear", "elephant", "giraffe", "teddy bear", "zebra"}
_LABEL_SIDE = 128
_WITHIN = 0.8  # The share of a head that lies in its body's box.
_SURE, _CONTEXT = 0.85, 0.15  # A model's peak, and what it is shown on each side of a body.
# How often a photo has a labelled head, a body without one, or neither.
_SHARES, _MODEL_LABELLED_SHARES = (0.8, 0.08, 0.12), (0.3, 0.6, 0.1)
_PANES = ((1, 1), (1, 1), (2, 1), (1, 2), (2, 2))  # Several photos make a group, with small heads.
_LEAST_VIEW = 0.6  # Of a photo's side.


class HeadExamples:
    """Makes the example of a seed: `image`, and on a coarser grid `heads` and `known`, in 0..255.

    Args:
        records: The photos. Those of the crop benchmark are left out.
        side: Of the image.
        finder: Labels the heads of bodies that lack one.
    """

    def __init__(self, records: Sequence[Record], side: int, finder: HeadFinder | None) -> None:
        self._records = [r for r in records if r.objects and not is_crop_test(r.name)]
        self._side, self._finder, self._labels = side, finder, functools.cache(self._labelled)
        if not self._records:
            raise DataError("A head map needs photos whose people and animals have boxes.")
        kinds = np.array([0 if r.heads else 1 if len(_bodies(r)) else 2 for r in self._records])
        chances = np.take(_MODEL_LABELLED_SHARES if finder else _SHARES, kinds)
        chances /= np.bincount(kinds)[kinds]
        self._chances = chances / chances.sum()

    def __call__(self, seed: int) -> Arrays:
        rng = np.random.default_rng(seed)
        pictures = [Image.new("RGB", (side, side)) for side in (self._side, _LABEL_SIDE)]
        panes = _PANES[rng.integers(len(_PANES))]
        xs, ys = ([0, *rng.uniform(0.35, 0.65, n - 1), 1] for n in panes)
        for row, column in np.ndindex(len(ys) - 1, len(xs) - 1):
            pane = Objects(np.array([[xs[column], ys[row], xs[column + 1], ys[row + 1]]]))
            number = int(rng.choice(len(self._records), p=self._chances))
            photo = Photo(self._records[number].image()).rgb()
            shown = photo, _drawn(*self._labels(number), photo.size)
            view = _view(rng, pane.boxes[0]) * np.tile(photo.size, 2)
            for picture, source in zip(pictures, shown, strict=True):
                left, top, right, bottom = pane.pixel_boxes(picture.size)[0].tolist()
                size = right - left, bottom - top
                picture.paste(source.resize(size, Image.Resampling.BILINEAR, (*view,)), (left, top))
        step = rng.choice([1, -1])
        image, labels = (np.asarray(picture)[:, ::step] for picture in pictures)
        return {"image": image, "heads": labels[..., 0], "known": labels[..., 1]}

    def _labelled(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The boxes of a photo's known heads, and of the bodies that still lack one."""
        record = self._records[number]
        heads = (record.heads or Objects()).boxes
        if self._finder and len(lacking := headless(_bodies(record), heads)):
            photo = Photo(record.image()).rgb()
            heads = np.vstack([heads, *(_found(self._finder, photo, body) for body in lacking)])
        return heads, headless(_bodies(record), heads)


def headless(bodies: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The bodies that own no head. Of those that hold one, its owner's top is the nearest to it."""
    if not len(bodies):
        return bodies
    holds = shared_area(heads, bodies) >= _WITHIN * area(heads)[:, None]
    head_tops, body_tops = (np.stack([x[:, ::2].mean(axis=1), x[:, 1]], 1) for x in (heads, bodies))
    distances = np.linalg.norm(head_tops[:, None] - body_tops, axis=-1)
    owners = np.where(holds, distances, np.inf).argmin(axis=1)[holds.any(axis=1)]
    return np.delete(bodies, owners, axis=0)


def _bodies(record: Record) -> np.ndarray:
    objects = record.objects or Objects()
    return objects.boxes[[n for n, x in enumerate(objects.categories) if x.casefold() in _BODIES]]


def _found(finder: HeadFinder, photo: Image.Image, body: np.ndarray) -> np.ndarray:
    """[0 or 1, 4]: the largest head in a body's box that a model is sure of, seen from close by."""
    sides = body[2:] - body[:2]
    around = Objects((body + _CONTEXT * np.append(-sides, sides)).clip(0, 1)[None])
    (window,) = around.pixel_boxes(photo.size)
    heads = head_boxes(finder(photo.crop(window.tolist())))
    corners = heads.boxes * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2)
    boxes = Objects.from_pixels(corners, photo.size).boxes
    is_within = shared_area(boxes, body[None])[:, 0] >= _WITHIN * area(boxes)
    sure = Objects(boxes[is_within & (np.asarray(heads.scores) >= _SURE)])
    return sure.largest_first()[:1].boxes


def _drawn(heads: np.ndarray, unknown: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Red is a head, and green is known."""
    labels = Image.new("RGB", size, (0, 255, 0))
    for boxes, colour in (unknown, (0, 0, 0)), (heads, (255, 255, 0)):
        for box in Objects(boxes).pixel_boxes(size).tolist():
            labels.paste(colour, box)
    return labels


def _view(rng: np.random.Generator, pane: np.ndarray) -> np.ndarray:
    """A box in 0..1 of a photo. A narrow pane gets a narrow one, and a low pane a high one."""
    shape = pane[2:] - pane[:2]
    sides = rng.uniform(_LEAST_VIEW, 1, 2) * np.sqrt(shape / shape.max())
    start = rng.random(2) ** (1, 2) * (1 - sides) * 0.999
    return np.append(start, start + sides)
