"""Keeps models' labels on disk, so that a killed run goes on and a later recipe reuses them."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import tqdm
from PIL import Image

from sos_tf.core.objects import Objects
from sos_tf.core.parallel import ordered_map
from sos_tf.data import catalog
from sos_tf.data.shard_index import MASK_SIZE
from sos_tf.images import encode
from sos_tf.runtimes.base import default_threads

FORMAT_VERSION = 2
_SAVE_EVERY = 64
_log = logging.getLogger(__name__)


class ModelLabel(NamedTuple):
    """What a model finds in a picture."""

    scores: np.ndarray  # Of the five counts or, where the boxes were given, of each mask.
    objects: Objects  # With masks where there are several.
    map_png: bytes | None  # None where the model has no map, or is sure of no pixel.


def stored_labels[In](
    maker: str, inputs: Mapping[str, In], start: Callable[[], Callable[[In], ModelLabel]]
) -> dict[str, ModelLabel]:
    """The label of each input, by its key. Those that are not on disk are made on every core.

    Args:
        maker: Names the file, so it must change with whatever makes the labels.
        inputs: What is to be labelled.
        start: Gives the function that labels one input. It is called only if one is new.
    """
    file = catalog.root() / "sos_tf" / f"labels-v{FORMAT_VERSION}" / f"{maker}.sqlite"
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, timeout=600)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS seen (key PRIMARY KEY, scores, boxes, masks, map)")
        known = {key for (key,) in db.execute("SELECT key FROM seen")}
        if new := [key for key in inputs if key not in known]:
            _log.info("Labelling %d of %d photos into %s", len(new), len(inputs), file)
            made = ordered_map(start(), (inputs[key] for key in new), default_threads())
            shown = tqdm.tqdm(made, "Labelling", len(new), delay=1, disable=None)
            for number, (key, label) in enumerate(zip(new, shown, strict=True), 1):
                db.execute("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", (key, *_row(label)))
                if number % _SAVE_EVERY == 0 or number == len(new):
                    db.commit()
        query = "SELECT scores, boxes, masks, map FROM seen WHERE key = ?"
        return {key: _label(*db.execute(query, (key,)).fetchone()) for key in inputs}


def as_png(saliency: np.ndarray) -> bytes:
    """A map in 0..1 as an 8-bit PNG."""
    levels = np.rint(saliency * 255).astype(np.uint8)
    return encode(Image.fromarray(levels), "PNG", compress_level=1)


def _row(label: ModelLabel) -> tuple[bytes | None, ...]:
    objects = label.objects
    masks = np.packbits(np.asarray(objects.masks)).tobytes() if len(objects) > 1 else None
    scores, boxes = (np.asarray(x, "<f4").tobytes() for x in (label.scores, objects.boxes))
    return scores, boxes, masks, label.map_png


def _label(scores: bytes, boxes: bytes, bits: bytes | None, png: bytes | None) -> ModelLabel:
    masks = None
    if bits:
        masks = np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool).reshape(-1, *MASK_SIZE)
    objects = Objects(np.frombuffer(boxes, "<f4").reshape(-1, 4), masks=masks)
    return ModelLabel(np.frombuffer(scores, "<f4"), objects, png)
