"""Labels that a model gives to training photos: to vet them, or to teach another model."""

import dataclasses
import functools
import zlib
from collections.abc import Sequence

import numpy as np

import sos_tf
from sos_tf.core.locations import OUTLINE, bundled_folder
from sos_tf.core.outputs import MANY
from sos_tf.data.labels import Sample
from sos_tf.data.records import Record
from sos_tf.data.shard_index import MASK_SIZE
from sos_tf.selecting.salient import salient
from sos_tf.training.label_store import ModelLabel, as_png, stored_labels

_PLAUSIBLE = 0.3  # A count stays allowed if its score is this share of the best one's.
_MIN_QUALITY = 0.8  # Below it, the outline model's mask is too often ragged.
_MAP_SIZE = (448, 448)


def label_records(
    model_name: str, records: Sequence[Record], outlined: bool = False
) -> list[ModelLabel]:
    """A model's label for each record's photo.

    With `outlined`, a model whose masks the outline model draws gives those in place of its map.
    """
    model = sos_tf.load(model_name, threads=1)
    model.require("scores")
    maker = model.fingerprint
    if outlined:
        maker += f"-{zlib.crc32((bundled_folder(OUTLINE) / f'{OUTLINE}.tflite').read_bytes()):08x}"
    label = functools.partial(_label, model, outlined)
    labels = stored_labels(maker, {record.key: record for record in records}, lambda: label)
    return [labels[record.key] for record in records]


def _label(model: sos_tf.Model, outlined: bool, record: Record) -> ModelLabel:
    found = model.predict(record.image())
    saliency = found.outputs.get("saliency")
    is_sure = saliency is not None and saliency.max() > 0.8
    if outlined and is_sure and found.selection and (found.quality or 0) >= _MIN_QUALITY:
        saliency, objects = found.selection.mask(_MAP_SIZE), found.coarse_objects(MASK_SIZE)
    elif saliency is None:
        objects = found.coarse_objects(MASK_SIZE)
    else:
        objects = salient(found.outputs).masked_objects(MASK_SIZE)
    png = as_png(np.asarray(saliency)) if is_sure else None
    return ModelLabel(found.outputs["scores"], objects, png)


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
