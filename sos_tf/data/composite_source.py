"""Composites as a source of `sos_tf.data.pipeline`."""

import functools
from collections.abc import Sequence
from typing import cast

import numpy as np
import tensorflow as tf

from sos_tf.core.outputs import MANY, MAX_BOXES
from sos_tf.data import compositing
from sos_tf.data.labels import Sample
from sos_tf.data.layouts import Style
from sos_tf.data.pipeline import Example, Source, View, from_numpy


def composites(cutouts: Sequence[Sample], backgrounds: Sequence[Sample], style: Style) -> Source:
    """A source of composites, indexed by their first cut-out. Counts 1 to 4 are equally likely."""

    def cutout(number: int) -> np.ndarray:
        item = cutouts[number].record.item()
        return compositing.cut_out(cast(bytes, item.image), cast(bytes, item.mask))

    def make(view: View, index: int, seed: int) -> dict[str, np.ndarray]:
        rng, side = np.random.default_rng(seed), view.size or compositing.SIDE
        count = int(rng.integers(1, MANY + 1))
        # Half of the pictures repeat one cut-out.
        others = rng.integers(len(cutouts), size=(min(count, style.cutouts) - 1) * rng.integers(2))
        pieces = [cutout(number) for number in (index, *others)]
        scene = backgrounds[int(rng.integers(len(backgrounds)))].record.image()
        # Copies are flipped one by one, so a flip of the whole only concerns the scene.
        flip = view.flip and rng.random() < 0.5
        # The canvas is so large that the random crop has the network's size.
        width, height = (round(side / rng.uniform(*view.crop)) for _ in range(2))
        copies = [pieces[number % len(pieces)] for number in range(count)]
        background = compositing.decode_photo(cast(bytes, scene), flip)
        made = compositing.composite(background, copies, rng, style, (width, height))
        top, left = rng.integers([height - side + 1, width - side + 1])
        image, mask, ids = (x[top : top + side, left : left + side] for x in made)
        boxes = np.zeros((MAX_BOXES, 4), np.float32)
        boxes[:count] = compositing.visible_boxes(ids, count)
        cells = (view.size or 4) // 4
        centres = (2 * np.arange(cells) + 1) * side // (2 * cells)
        counts = np.eye(MANY + 1, dtype=np.float32)[count]
        ids = ids[centres][:, centres]
        return {"image": image, "mask": mask, "ids": ids, "boxes": boxes, "counts": counts}

    def load(index: tf.Tensor, seed: tf.Tensor, view: View) -> Example:
        side, cells = view.size or compositing.SIDE, (view.size or 4) // 4
        spec = {
            "image": tf.TensorSpec((side, side, 3), tf.uint8),
            "mask": tf.TensorSpec((side, side), tf.uint8),
            "ids": tf.TensorSpec((cells, cells), tf.uint8),
            "boxes": tf.TensorSpec((MAX_BOXES, 4)),
            "counts": tf.TensorSpec((MANY + 1,)),
        }
        made = from_numpy(functools.partial(make, view), spec)(index, seed[0])
        known = {"has_boxes": 1.0, "has_mask": 1.0, "extent": [side, side]}
        return made | {name: tf.constant(value) for name, value in known.items()}

    return load
