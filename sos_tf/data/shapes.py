"""A small generated data set, so that training runs with no download."""

import numpy as np
from PIL import Image, ImageDraw

from sos_tf.core.objects import Objects
from sos_tf.images import encode
from sos_tf.labels.items import Item

_SIZES = {"train": 200, "test": 50}
_CELL = 32  # Shapes sit in the cells of a 4x3 grid, so they never touch.


def shape_items() -> list[Item]:
    """Bright shapes on dull backgrounds, with their counts, masks and boxes."""
    rng = np.random.default_rng(0)
    return [_draw(rng, split, number) for split, size in _SIZES.items() for number in range(size)]


def _draw(rng: np.random.Generator, split: str, number: int) -> Item:
    count, size = number % 5, (4 * _CELL, 3 * _CELL)
    image = Image.fromarray(rng.integers(30, 110, (3, 4, 3), dtype=np.uint8)).resize(size)
    mask = Image.new("L", size)
    boxes = []
    for cell in rng.choice(12, count, replace=False).tolist():
        left, top = (np.array([cell % 4, cell // 4]) * _CELL + rng.integers(1, 7, 2)).tolist()
        right, bottom = (rng.integers(20, 26, 2) + np.array([left, top])).tolist()
        ImageDraw.Draw(mask).ellipse((left, top, right - 1, bottom - 1), fill=255)
        boxes.append((left, top, right, bottom))
    image.paste(tuple(rng.integers(150, 256, 3).tolist()), mask=mask)
    png, mask_png = encode(image, "PNG"), encode(mask, "PNG")
    objects = Objects.from_pixels(boxes, size)
    return Item(f"{split}_{number}.png", png, split, count, mask_png, objects)
