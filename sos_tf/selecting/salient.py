"""The selection that a model makes by itself, from its network's outputs."""

import numpy as np

from sos_tf.core.geometry import blobs
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MAX_BOXES, kept_boxes
from sos_tf.core.restoring import resized, restored
from sos_tf.core.selection import CELLS, Selection, box_claims
from sos_tf.runtimes.base import Arrays
from sos_tf.selecting.subject import counted_subject, extent, likeliest_subject


def kept_objects(outputs: Arrays) -> Objects:
    """The proposals that the count keeps."""
    if "proposals" not in outputs:
        return Objects()
    proposals, count = Objects.from_proposals(outputs["proposals"]), outputs["scores"].argmax()
    return proposals[kept_boxes(count, np.arange(len(proposals)), proposals.scores)]


def salient(outputs: Arrays) -> Selection:
    """The objects that were counted. For a model that does not count, its map as it is."""
    saliency, objects = outputs["saliency"], kept_objects(outputs)
    if "scores" not in outputs:
        return Selection(saliency)
    if not (count := outputs["scores"].argmax()):
        return Selection(0 * saliency, objects)
    if not len(objects):
        return Selection(saliency / max(float(saliency.max()), 1e-4), objects)
    if (logits := outputs.get("object_logits")) is None:
        claims = box_claims(objects.boxes)
    else:
        claims = logits.transpose(2, 0, 1)[: len(objects)]
    coarse, side = claims, claims.shape[1]
    if claims.shape[2] != side or any(length % side for length in saliency.shape):
        # A network that takes any size made the map, so it does not fit the grid.
        height, width = (-(-length // CELLS) * CELLS for length in saliency.shape)
        saliency = restored(saliency, (width, height))
        coarse = np.stack([resized(plane, (CELLS, CELLS)) for plane in claims])
    inputs = saliency, count, objects.boxes, objects.scores, coarse
    (subject,) = counted_subject(np, *(np.asarray(x, np.float32)[None] for x in inputs))
    return Selection(subject, objects, claims)


def likeliest(outputs: Arrays) -> Selection | None:
    """The one subject that the map offers, whatever the count. None if it offers none."""
    none = outputs["scores"][0] if "scores" in outputs else np.float32(0)
    subject = likeliest_subject(np, outputs["saliency"], none)
    if not subject.any():
        return None
    return Selection(subject, Objects(extent(np, subject)[None], outputs["saliency"].max()[None]))


def proposals_from_map(saliency: np.ndarray) -> np.ndarray:
    """[n, 5] proposals, best first: the map's blobs, scored by the saliency that each box holds."""
    peak = float(saliency.max())
    if peak <= 0:
        return np.zeros((0, 5), np.float32)
    boxes = blobs(saliency >= peak / 2, min_share=0.02)[:MAX_BOXES]
    pixels = np.rint(boxes * np.tile(saliency.shape[::-1], 2)).astype(int)
    parts = [saliency[top:bottom, left:right] for left, top, right, bottom in pixels]
    mass = np.array([part.sum() for part in parts])
    scores = np.array([part.max() for part in parts]) * np.sqrt(mass / mass.max())
    return np.column_stack([boxes, scores])[np.argsort(-scores, kind="stable")].astype(np.float32)
