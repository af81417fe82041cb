"""Labels that a model gives to training photos: to vet them, or to teach another model."""

import contextlib
import dataclasses
import io
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tqdm
from PIL import Image

import sos_tf
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY
from sos_tf.data import catalog
from sos_tf.data.labels import Sample
from sos_tf.data.records import Record
from sos_tf.data.shard_index import MASK_SIZE
from sos_tf.images import ImageSource, encode

FORMAT_VERSION = 2
_PLAUSIBLE = 0.3  # A count stays allowed if its score is this share of the best one's.
_SAVE_EVERY = 256


class ModelLabel(NamedTuple):
    """What a model finds in a picture."""

    scores: np.ndarray
    objects: Objects  # With masks where there are several.
    map_png: bytes | None  # None where the model has no map, or is sure of no pixel.


def label_pictures(
    model_name: str, pictures: Mapping[str, Callable[[], ImageSource]]
) -> list[ModelLabel]:
    """A model's label for each picture. It is kept under the picture's key, so it is made once."""
    model = sos_tf.load(model_name)
    model.require("scores")
    file = catalog.root() / "sos_tf" / f"labels-v{FORMAT_VERSION}" / f"{model.fingerprint}.sqlite"
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, timeout=600)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS seen (key PRIMARY KEY, scores, boxes, masks, map)")
        known = {key for (key,) in db.execute("SELECT key FROM seen")}
        new = [key for key in pictures if key not in known]
        found = model.predict_many(pictures[key]() for key in new)
        shown = tqdm.tqdm(found, f"Labelling with {model.name}", len(new), delay=1, disable=None)
        for number, (key, prediction) in enumerate(zip(new, shown, strict=True), 1):
            db.execute("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", (key, *_row(prediction)))
            if number % _SAVE_EVERY == 0:
                db.commit()
        db.commit()
        query = "SELECT scores, boxes, masks, map FROM seen WHERE key = ?"
        return [_label(*db.execute(query, (key,)).fetchone()) for key in pictures]


def label_records(model_name: str, records: Sequence[Record]) -> list[ModelLabel]:
    """A model's label for each record's photo."""
    pictures = {record.key: record.image for record in records}
    labels = dict(zip(pictures, label_pictures(model_name, pictures), strict=True))
    return [labels[record.key] for record in records]


def as_png(saliency: np.ndarray) -> bytes:
    """A map in 0..1 as an 8-bit PNG."""
    levels = np.rint(saliency * 255).astype(np.uint8)
    return encode(Image.fromarray(levels), "PNG", compress_level=1)


def from_png(png: bytes) -> np.ndarray:
    """Reads what `as_png` wrote."""
    return np.asarray(Image.open(io.BytesIO(png)), np.float32) / 255


def _row(prediction: sos_tf.Prediction) -> tuple[bytes | None, ...]:
    saliency, objects = prediction.outputs.get("saliency"), prediction.coarse_objects(MASK_SIZE)
    png = as_png(saliency) if saliency is not None and saliency.max() > 0.8 else None
    masks = np.packbits(np.asarray(objects.masks)).tobytes() if len(objects) > 1 else None
    scores, boxes = (np.asarray(x, "<f4").tobytes() for x in (prediction.scores, objects.boxes))
    return scores, boxes, masks, png


def _label(scores: bytes, boxes: bytes, bits: bytes | None, png: bytes | None) -> ModelLabel:
    masks = None
    if bits:
        masks = np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool).reshape(-1, *MASK_SIZE)
    objects = Objects(np.frombuffer(boxes, "<f4").reshape(-1, 4), masks=masks)
    return ModelLabel(np.frombuffer(scores, "<f4"), objects, png)


def completed(sample: Sample, label: ModelLabel) -> Sample:
    """The sample with what it lacks filled in. None of its own labels is overruled."""
    scores = label.scores[sample.fewest : sample.most + 1]
    plausible = sample.fewest + np.flatnonzero(scores >= _PLAUSIBLE * scores.max())
    fewest, most = int(plausible[0]), int(plausible[-1])
    sample = dataclasses.replace(sample, fewest=fewest, most=most)
    if most and not sample.has_mask:
        sample = dataclasses.replace(sample, map_png=label.map_png)
    if fewest == most and not sample.salient and len(label.objects) >= most:
        objects = label.objects if most == MANY else label.objects[:most]
        sample = dataclasses.replace(sample, objects=objects, salient=True)
    return sample
