"""Shows the composites that a recipe trains on."""

import dataclasses

import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw

from sos_tf.data import pipeline, sampling
from sos_tf.data.compositing import SIDE
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources

_COLUMNS, _ROWS = 6, 4
_PLAIN = pipeline.View(SIDE)


def composites(recipe: Recipe, number: int, view: pipeline.View = _PLAIN) -> tf.data.Dataset:
    """A recipe's composites, whole by default. Only its --masks and --backgrounds are read."""
    sources = Sources(
        dataclasses.replace(
            recipe, dataset=recipe.masks or recipe.dataset, categories="", boxes="", unlabelled=""
        )
    )
    name, rng = "composites", np.random.default_rng(recipe.seed)
    rows = sampling.plan({name: 1}, {name: sources.weights(name)}, number, rng)
    return pipeline.examples([sources.loader(name)], rows, view)


def contact_sheet(recipe: Recipe) -> Image.Image:
    """Composites with their counts and boxes, each with its mask in a corner."""
    examples = composites(recipe, _COLUMNS * _ROWS)
    sheet = Image.new("RGB", (_COLUMNS * SIDE, _ROWS * SIDE))
    for number, example in enumerate(examples.as_numpy_iterator()):
        tile = Image.fromarray(example["image"])
        draw, count = ImageDraw.Draw(tile), int(example["counts"].argmax())
        for box in example["boxes"][:count] * SIDE:
            draw.rectangle(box.tolist(), outline="yellow")
        draw.text((6, 2), str(count), "white", font_size=28, stroke_width=2, stroke_fill="black")
        tile.paste(Image.fromarray(example["mask"]).reduce(4), (SIDE * 3 // 4, 0))
        sheet.paste(tile, (number % _COLUMNS * SIDE, number // _COLUMNS * SIDE))
    return sheet
