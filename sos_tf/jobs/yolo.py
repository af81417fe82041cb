"""Predictions as a YOLO data set: data.yaml, classes.txt, images/ and labels/."""

import hashlib
from pathlib import Path

import numpy as np

from sos_tf.core.errors import TakenError
from sos_tf.core.files import write_whole
from sos_tf.jobs.polygons import joined, object_polygons
from sos_tf.jobs.rows import CATEGORY
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import File, as_file
from sos_tf.saving.folder import PhotoResults
from sos_tf.saving.marks import read_mark
from sos_tf.saving.output import Output, claim

KINDS = ("yolo", "yolo_boxes")
_DESCRIPTION = {
    "data.yaml": f"train: images\nval: images\nnc: 1\nnames:\n  0: {CATEGORY}\n",
    "classes.txt": f"{CATEGORY}\n",  # Label Studio goes by this one.
}


def describe(folder: Path, overwrite: bool) -> None:
    """Writes the files that make `folder` a data set, or neither if another is in the way."""
    outputs = {
        claim(folder / name, ["yolo"], overwrite=overwrite): text.encode()
        for name, text in _DESCRIPTION.items()
    }
    new = {x: text for x, text in outputs.items() if _content(x.path) != text}
    for output in new:
        output.check()
    for output, text in new.items():
        output.write(text)


def label_text(prediction: Prediction, kind: str) -> str:
    """A line for each object: its polygon, or for "yolo_boxes" its box's centre and size."""
    if kind == "yolo":
        rows = [joined(parts) for parts in object_polygons(prediction)]
    else:
        boxes = [np.reshape(box[:4], (2, 2)) for box in prediction.boxes or ()]
        rows = [np.divide([(a + b) / 2, b - a], prediction.photo.size) for a, b in boxes]
    return "".join(f"0 {' '.join(f'{x:.6f}' for x in row.flat)}\n" for row in rows)


def save(prediction: Prediction, kind: str, results: PhotoResults) -> str:
    """Writes a photo's label file and its copy in images/, and returns the label file's path.

    A label file has no room for a mark, so the copy's mark holds its digest.
    """
    text, copy = label_text(prediction, kind).encode(), None
    label = results.path_in("labels", ".txt")
    if not results.lies_in("images"):
        suffix, content = _upright_copy(prediction)
        copy = results.output(results.path_in("images", suffix), _kind(text))
        copy.check()
    if (earlier := _content(label)) not in (None, text) and not results.overwrite:
        _check_unchanged(label, earlier or b"", copy)
    write_whole(label, text)
    if copy:
        copy.write(content)
    return str(label)


def _check_unchanged(label: Path, content: bytes, copy: Output | None) -> None:
    if not (copy and (mark := read_mark(copy.path)) and mark.kind == _kind(content)):
        raise TakenError(f"{label} holds other labels. Write elsewhere, or pass --overwrite.")


def _upright_copy(prediction: Prediction) -> File:
    """Tools differ on EXIF orientation and on formats, but not on this."""
    photo = prediction.photo
    if (jpeg := photo.plain_jpeg) and jpeg.endswith(b"\xff\xd9"):
        return File(".jpg", jpeg)
    return as_file(photo.rgb(), photo)


def _kind(label: bytes) -> str:
    return f"yolo-{hashlib.sha256(label).hexdigest()[:16]}"


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
