"""Labels that a model gives to training photos: to vet them, or to teach a smaller model."""

import contextlib
import dataclasses
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tqdm
from PIL import Image

import sos_tf
from sos_tf.data import catalog
from sos_tf.data.labels import Sample
from sos_tf.data.records import Record
from sos_tf.images import encode
from sos_tf.outputs import kept_boxes

FORMAT_VERSION = 1
_PLAUSIBLE = 0.3  # A count stays allowed if its score is this share of the best one's.
_SAVE_EVERY = 256


class Opinion(NamedTuple):
    """What a model finds in a photo."""

    scores: np.ndarray
    proposals: np.ndarray
    map_png: bytes | None  # None where the model has no map, or is sure of no pixel.


def opinions(model_name: str, records: Sequence[Record]) -> list[Opinion]:
    """A model's view of each record. It is kept beside the prepared data, so it is asked once."""
    model = sos_tf.load(model_name)
    model.require("scores")
    file = catalog.root() / "sos_tf" / f"labels-v{FORMAT_VERSION}" / f"{model.fingerprint}.sqlite"
    file.parent.mkdir(parents=True, exist_ok=True)
    keys = [f"{record.checksum}:{record.name}" for record in records]
    with contextlib.closing(sqlite3.connect(file, timeout=600)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS seen (key PRIMARY KEY, scores, proposals, map)")
        known = {key for (key,) in db.execute("SELECT key FROM seen")}
        new = {key: record for key, record in zip(keys, records, strict=True) if key not in known}
        found = model.predict_many(record.item().image for record in new.values())
        shown = tqdm.tqdm(found, f"Labelling with {model.name}", len(new), delay=1, disable=None)
        for number, (key, prediction) in enumerate(zip(new, shown, strict=True), 1):
            db.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", (key, *_row(prediction)))
            if number % _SAVE_EVERY == 0:
                db.commit()
        db.commit()
        query = "SELECT scores, proposals, map FROM seen WHERE key = ?"
        rows = [db.execute(query, (key,)).fetchone() for key in keys]
    return [
        Opinion(np.frombuffer(scores, "<f4"), np.frombuffer(boxes, "<f4").reshape(-1, 5), png)
        for scores, boxes, png in rows
    ]


def _row(prediction: sos_tf.Prediction) -> tuple[bytes, bytes, bytes | None]:
    outputs, png = prediction.outputs, None
    if "saliency" in outputs and outputs["saliency"].max() > 0.8:
        png = encode(Image.fromarray(np.rint(outputs["saliency"] * 255).astype(np.uint8)), "PNG")
    scores, proposals = (np.asarray(outputs.get(k, ()), "<f4") for k in ("scores", "proposals"))
    return scores.tobytes(), proposals.tobytes(), png


def taught(sample: Sample, opinion: Opinion) -> Sample:
    """The sample with what it lacks filled in. None of its own labels is overruled."""
    scores = opinion.scores[sample.fewest : sample.most + 1]
    plausible = sample.fewest + np.flatnonzero(scores >= _PLAUSIBLE * scores.max())
    fewest, most = int(plausible[0]), int(plausible[-1])
    sample = dataclasses.replace(sample, fewest=fewest, most=most)
    if most and sample.record.blobs is None:
        sample = dataclasses.replace(sample, map_png=opinion.map_png)
    if fewest == most and not sample.salient:
        proposals = opinion.proposals
        boxes = proposals[kept_boxes(most, np.arange(len(proposals)), proposals[:, 4]), :4]
        if len(boxes) >= most:
            sample = dataclasses.replace(sample, boxes=boxes, salient=True)
    return sample
